"""`claude -p`, kept running, with its `stream-json` input and output."""

import os
import re
from pathlib import Path
from typing import Any

import orjson

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.writer import read_text
from echo_notes.engine.state import HELD_PREFIX, inherited_environment
from echo_notes.recording.meeting.dialogue import OnText
from echo_notes.recording.meeting.programs.base import Program

_READING = "Read", "Grep", "Glob"
_ACTING = re.compile(r"Bash|PowerShell|Write|\w*Edit|WebFetch|Task|Agent|Skill|mcp__.*")
_ACCOUNT = re.compile(r"env|apiKeyHelper|(aws|gcp)AuthRefresh|awsCredentialExport|forceLogin.*")
# It would attach the file that follows such a sign.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")


class Claude(Program):
    NAME, SIGN_IN = "Claude", "claude auth login"

    def _prepare(self) -> tuple[list[str], dict[str, str]]:
        access, account = self._access, orjson.dumps(_account_settings())
        tools = [*(_READING if access.code else ()), *(["WebSearch"] if access.web else ())]
        # In a file, since every user of the machine can see a command line.
        (prompt := self.folder / "instructions.md").write_text(self._instructions, "utf-8")
        # It may hold a key, so it has a name that the model may not read.
        (settings := self.folder / ".env.settings.json").write_bytes(account)
        arguments = [
            *("-p", "--verbose", "--include-partial-messages", f"--model={self._model}"),
            *("--input-format", "stream-json", "--output-format", "stream-json"),
            *("--system-prompt-file", str(prompt), "--no-session-persistence"),
            # --allowedTools only spares a question; --tools removes the others. Reading is not
            # allowed by name, so that it is refused outside the folders.
            *("--tools", ",".join(tools), "--permission-mode", "dontAsk"),
            *("--setting-sources=", "--settings", str(settings)),
            *("--strict-mcp-config", "--disable-slash-commands"),
            *(("--allowedTools", "WebSearch") if access.web else ()),
            *(("--add-dir", str(access.code)) if access.code else ()),
            *(("--disallowedTools", "Read(//**/.env*)") if access.code else ()),
        ]
        return arguments, _account_environment()

    def _exchange(self, text: str, on_text: OnText, image_base64: str) -> str:
        content: list[dict[str, Any]] = [{"type": "text", "text": _MENTION.sub("＠", text)}]
        if image_base64:
            source = {"type": "base64", "media_type": "image/png", "data": image_base64}
            content.insert(0, {"type": "image", "source": source})
        self.send({"type": "user", "message": {"role": "user", "content": content}})
        while (event := self.receive()).get("type") != "result":
            self._require_reading(event)
            delta = event.get("event", {}).get("delta", {})
            if event.get("type") == "stream_event" and delta.get("type") == "text_delta":
                on_text(delta["text"])
            elif event.get("type") == "user":  # what a tool has read
                self.used_bytes += len(str(event.get("message")).encode())
        # When it is signed out, the subtype is still "success".
        if event.get("is_error") or not (reply := str(event.get("result") or "")):
            raise self.failure(f"{event.get('result')} {event.get('errors')}")
        return reply

    def _require_reading(self, event: dict[str, Any]) -> None:
        """Raise if the tools that it lists at its start can act, as when it ignores a flag."""
        if event.get("subtype") == "init" and any(map(_ACTING.fullmatch, event.get("tools", ()))):
            raise self.overstepped()


def _account_environment() -> dict[str, str]:
    """The user's Claude variables, but not a key alone: that is often for other programs."""
    found = {
        name.removeprefix(HELD_PREFIX): value
        for name, value in inherited_environment().items()
        if name.startswith(HELD_PREFIX)
    }
    return {} if found.keys() <= {"ANTHROPIC_API_KEY"} else found


def _account_settings() -> dict[str, Any]:
    """The part of the user's settings that says where Claude sends to, and as whom.

    Without it a meeting would bypass their gateway. The rest, such as hooks, would let Claude act.
    """
    file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
    try:
        found = orjson.loads(read_text(file).removeprefix("\ufeff")) if file.exists() else {}
        return {key: value for key, value in found.items() if _ACCOUNT.fullmatch(key)}
    except (orjson.JSONDecodeError, AttributeError):
        raise EchoNotesError(
            f"{file} cannot be read, so it is unknown where Claude would send the meeting. Mend it."
        ) from None
