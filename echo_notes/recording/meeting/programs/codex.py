"""`codex app-server`, spoken to in its JSON-RPC. It gets no access to any file."""

from importlib.metadata import version
from itertools import chain, count
from typing import Any

from echo_notes.recording.meeting.dialogue import OnText
from echo_notes.recording.meeting.programs.base import Program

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


class Codex(Program):
    NAME, SIGN_IN = "Codex", "codex login"

    def _prepare(self) -> tuple[list[str], dict[str, str]]:
        self._numbers, self._thread, self._early = count(1), "", list[dict[str, Any]]()
        return ["app-server", *(part for name in _FEATURES_OFF for part in ("--disable", name))], {}

    def _exchange(self, text: str, on_text: OnText, image_base64: str) -> str:
        self._thread = self._thread or self._open_thread()
        parts: list[dict[str, Any]] = [{"type": "text", "text": text, "text_elements": []}]
        if image_base64:
            parts.append({"type": "image", "url": f"data:image/png;base64,{image_base64}"})
        self._call("turn/start", threadId=self._thread, input=parts)
        reply = ""
        events = chain(self._early, iter(self._receive, None))
        while (event := next(events)).get("method") != "turn/completed":
            method, params = event.get("method"), event.get("params") or {}
            item = params.get("item") or {}
            if item.get("type") in _ACTING:
                raise self.overstepped()
            if method == "item/agentMessage/delta":
                on_text(params["delta"])
            elif method == "item/completed":
                reply = item["text"] if item.get("type") == "agentMessage" else reply
            elif method == "turn/failed" or (method == "error" and not params.get("willRetry")):
                raise self.failure(str(params.get("error")))
        turn = event["params"]["turn"]
        if turn.get("status") != "completed" or not reply:
            raise self.failure(str(turn.get("error")))
        return reply

    def _open_thread(self) -> str:
        client = {"name": "echo_notes", "title": "Echo Notes", "version": version("echo-notes")}
        self._call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self.send({"method": "initialized"})
        account = self._call("account/read", refreshToken=False)
        if account.get("requiresOpenaiAuth") and not account.get("account"):
            raise self.signed_out()
        # MCP servers run outside the sandbox. Tables of settings merge, so each is named.
        servers = self._call("config/read", includeLayers=False)["config"].get("mcp_servers") or {}
        started = self._call(
            "thread/start",
            model=self._model or None,
            cwd=str(self.folder),
            sandbox="read-only",
            approvalPolicy="never",
            ephemeral=True,
            baseInstructions=self._instructions,
            # Its read-only sandbox can read all of the user's files. Without an environment, none.
            environments=[],
            config=_SETTINGS
            | {"web_search": "live" if self._access.web else "disabled"}
            | {"mcp_servers": {name: {"enabled": False} for name in servers}},
        )
        has_no_files = started["thread"].get("environments") == []
        if not has_no_files or (started.get("sandbox") or {}).get("type") != "readOnly":
            raise self.overstepped()
        return str(started["thread"]["id"])

    def _call(self, method: str, **parameters: object) -> dict[str, Any]:
        number, self._early = next(self._numbers), []
        self.send({"id": number, "method": method, "params": parameters})
        while "method" in (message := self._receive()) or message.get("id") != number:
            self._early.append(message)
        if "error" in message:
            raise self.failure(str(message["error"]))
        return dict(message["result"])

    def _receive(self) -> dict[str, Any]:
        message = self.receive()
        if "method" in message and "id" in message:  # it asks for an approval
            raise self.overstepped()
        return message
