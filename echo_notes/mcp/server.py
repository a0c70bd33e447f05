"""The tools over stdio, through the official SDK."""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from echo_notes.core.errors import relative_message
from echo_notes.core.resources import packaged_text
from echo_notes.mcp.tools import Tools
from echo_notes.search.api import Recall


def serve(vault: Path | None) -> None:
    build_server(vault).run("stdio")


def build_server(vault: Path | None) -> MCPServer:
    recall, one_at_a_time = Recall(vault, include_private=False), Lock()

    def guarded(tool: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(tool)
        def call(**arguments: Any) -> Any:
            with one_at_a_time:
                try:
                    return tool(**arguments)
                except Exception as error:
                    raise ToolError(relative_message(error, recall.vault.root)) from None

        return call

    instructions = packaged_text(__package__, "instructions.md")
    server = MCPServer(
        "echo-notes", instructions=instructions, version=version("echo-notes"), log_level="WARNING"
    )
    for name, tool in inspect.getmembers(Tools(recall), inspect.ismethod):
        if not name.startswith("_"):
            hints = ToolAnnotations(
                read_only_hint=name != "propose_memory",
                destructive_hint=False,
                open_world_hint=False,
            )
            server.add_tool(guarded(tool), annotations=hints)
    return server
