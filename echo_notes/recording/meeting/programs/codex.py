"""`codex app-server`, spoken to in its JSON-RPC. It gets no access to any file."""

import base64
from importlib.metadata import version
from itertools import count
from typing import Any

from echo_notes.recording.meeting.dialogue import Hear, Reach
from echo_notes.recording.meeting.programs.process import Process

# These read files, act outside its sandbox, or keep what was said. It refuses a name that it does
# not know.
_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "view_image", "apps", "plugins", "hooks", "multi_agent"),
    *("memories", "browser_use", "computer_use"),
)
_SETTINGS = {
    **{"project_doc_max_bytes": 0, "history": {"persistence": "none"}, "notify": []},
    **{"analytics": {"enabled": False}, "agents": {"enabled": False}},
}
_ACTING = {
    *("commandExecution", "imageView", "fileChange"),
    *("mcpToolCall", "dynamicToolCall", "collabAgentToolCall"),
}


class Codex:
    def __init__(
        self, command: str, model: str, instructions: str, reach: Reach, timeout_s: float
    ) -> None:
        self._process = Process("Codex", "codex login", timeout_s)
        self._model, self._instructions, self._reach = model, instructions, reach
        self._numbers, self._thread = count(1), ""
        self._early: list[dict[str, Any]] = []
        self.used_bytes = 0
        switches = (part for name in _FEATURES_OFF for part in ("--disable", name))
        self._process.start(command, ["app-server", *switches], {})

    def say(self, text: str, hear: Hear, image: bytes | None = None) -> str:
        self._thread = self._thread or self._open_thread()
        parts: list[dict[str, Any]] = [{"type": "text", "text": text, "text_elements": []}]
        if image:
            url = f"data:image/png;base64,{base64.b64encode(image).decode()}"
            parts.append({"type": "image", "url": url})
        self._call("turn/start", threadId=self._thread, input=parts)
        reply, has_streamed = "", False
        while (event := self._next()).get("method") != "turn/completed":
            method, told = event.get("method"), event.get("params") or {}
            item = told.get("item") or {}
            if item.get("type") in _ACTING:
                raise self._process.overstepped()
            if method == "item/agentMessage/delta":
                has_streamed = True
                hear(told["delta"])
            elif method == "item/completed":
                reply = item["text"] if item.get("type") == "agentMessage" else reply
            elif method == "turn/failed" or (method == "error" and not told.get("willRetry")):
                raise self._process.failure(str(told.get("error")))
        turn = event["params"]["turn"]
        if turn.get("status") != "completed" or not reply:
            raise self._process.failure(str(turn.get("error")))
        if not has_streamed:
            hear(reply)
        self.used_bytes += len(text.encode()) + len(reply.encode())
        return reply

    def close(self) -> None:
        self._process.close()

    def _open_thread(self) -> str:
        client = {"name": "echo_notes", "title": "Echo Notes", "version": version("echo-notes")}
        self._call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self._process.send({"method": "initialized"})
        account = self._call("account/read", refreshToken=False)
        if account.get("requiresOpenaiAuth") and not account.get("account"):
            raise self._process.signed_out()
        # MCP servers run outside the sandbox. Tables of settings merge, so each is named.
        servers = self._call("config/read", includeLayers=False)["config"].get("mcp_servers") or {}
        started = self._call(
            "thread/start",
            model=self._model or None,
            cwd=str(self._process.folder),
            sandbox="read-only",
            approvalPolicy="never",
            ephemeral=True,
            baseInstructions=self._instructions,
            # Its read-only sandbox can read all of the user's files. Without an environment, none.
            environments=[],
            config=_SETTINGS
            | {"web_search": "live" if self._reach.web else "disabled"}
            | {"mcp_servers": {name: {"enabled": False} for name in servers}},
        )
        has_no_files = started["thread"].get("environments") == []
        if not has_no_files or (started.get("sandbox") or {}).get("type") != "readOnly":
            raise self._process.overstepped()
        return str(started["thread"]["id"])

    def _call(self, method: str, **parameters: object) -> dict[str, Any]:
        number, self._early = next(self._numbers), []
        self._process.send({"id": number, "method": method, "params": parameters})
        while "method" in (message := self._receive()) or message.get("id") != number:
            self._early.append(message)
        if "error" in message:
            raise self._process.failure(str(message["error"]))
        return dict(message["result"])

    def _next(self) -> dict[str, Any]:
        return self._early.pop(0) if self._early else self._receive()

    def _receive(self) -> dict[str, Any]:
        message = self._process.receive()
        if "method" in message and "id" in message:  # it asks for an approval
            raise self._process.overstepped()
        return message
