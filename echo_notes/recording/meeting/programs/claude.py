"""`claude -p`, kept running, with its `stream-json` input and output."""

import base64
import re
from typing import Any

import orjson

from echo_notes.recording.meeting.dialogue import Hear, Reach
from echo_notes.recording.meeting.programs.claude_account import (
    account_environment,
    account_settings,
)
from echo_notes.recording.meeting.programs.process import Process

_READING = "Read", "Grep", "Glob"
_ACTING = re.compile(r"Bash|PowerShell|Write|\w*Edit|WebFetch|Task|Agent|Skill|mcp__.*")
# It would attach the file that follows such a sign.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")


class Claude:
    def __init__(
        self, command: str, model: str, instructions: str, reach: Reach, timeout_s: float
    ) -> None:
        self._tools = [*(_READING if reach.code else ()), *["WebSearch"] * reach.web]
        account = orjson.dumps(account_settings())
        self._process = Process("Claude", "claude auth login", timeout_s)
        # In a file, since every user of the machine can see a command line.
        (prompt := self._process.folder / "instructions.md").write_text(instructions, "utf-8")
        # It may hold a key, so it has a name that the model may not read.
        (settings := self._process.folder / ".env.settings.json").write_bytes(account)
        arguments = [
            *("-p", "--verbose", "--include-partial-messages", f"--model={model}"),
            *("--input-format", "stream-json", "--output-format", "stream-json"),
            *("--system-prompt-file", str(prompt), "--no-session-persistence"),
            # --allowedTools only spares a question; --tools removes the others. Reading is not
            # allowed by name, so that it is refused outside the folders.
            *("--tools", ",".join(self._tools), "--permission-mode", "dontAsk"),
            *("--setting-sources=", "--settings", str(settings)),
            *("--strict-mcp-config", "--disable-slash-commands"),
            *(("--allowedTools", "WebSearch") if reach.web else ()),
            *(("--add-dir", str(reach.code)) if reach.code else ()),
            *(("--disallowedTools", "Read(//**/.env*)") if reach.code else ()),
        ]
        self._process.start(command, arguments, account_environment())
        self.used_bytes = 0

    def say(self, text: str, hear: Hear, image: bytes | None = None) -> str:
        content: list[dict[str, Any]] = [{"type": "text", "text": _MENTION.sub("＠", text)}]
        if image:
            data = base64.b64encode(image).decode()
            source = {"type": "base64", "media_type": "image/png", "data": data}
            content.insert(0, {"type": "image", "source": source})
        self._process.send({"type": "user", "message": {"role": "user", "content": content}})
        has_streamed = False
        while (event := self._process.receive()).get("type") != "result":
            self._require_reading(event)
            delta = event.get("event", {}).get("delta", {})
            if event.get("type") == "stream_event" and delta.get("type") == "text_delta":
                has_streamed = True
                hear(delta["text"])
            elif event.get("type") == "user":  # what a tool has read
                self.used_bytes += len(str(event.get("message")).encode())
        # When it is signed out, the subtype is still "success".
        if event.get("is_error") or not (reply := str(event.get("result") or "")):
            raise self._process.failure(f"{event.get('result')} {event.get('errors')}")
        if not has_streamed:
            hear(reply)
        self.used_bytes += len(text.encode()) + len(reply.encode())
        return reply

    def close(self) -> None:
        self._process.close()

    def _require_reading(self, event: dict[str, Any]) -> None:
        """It lists its tools before the model acts, so a version that ignores a flag is caught."""
        if event.get("subtype") == "init" and any(map(_ACTING.fullmatch, event.get("tools", ()))):
            raise self._process.overstepped()
