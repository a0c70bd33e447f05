"""The tools of the MCP servers that the home settings name."""

import asyncio
import atexit
import logging
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import warn
from echo_notes.core.proxies import proxy_url, with_proxy_named
from echo_notes.core.settings.features import ConversationSettings, ToolServer
from echo_notes.core.strings import fingerprint
from echo_notes.models.llm.messages import Tool

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from mcp import Client

MOST_TOOLS = 128
LONGEST_RESULT = 20_000
_LONGEST_DESCRIPTION = 1_000
_FIT_FOR_A_MODEL = re.compile(r"[\w-]{1,64}", re.ASCII)


class ServedTool(NamedTuple):
    server: str
    name: str
    description: str
    parameters: dict[str, Any]
    only_reads: bool
    """So it says, and its server is trusted."""

    @property
    def for_model(self) -> Tool:
        name = f"{self.server}__{self.name}"
        if not _FIT_FOR_A_MODEL.fullmatch(name):
            name = f"{re.sub(r'[^A-Za-z0-9-]', '_', name)[:55]}_{fingerprint(name)[:8]}"
        return Tool(name, self.description, self.parameters)


class _Connection(NamedTuple):
    server: ToolServer
    portal: "BlockingPortal"
    client: "Client"
    closing: ExitStack


# A server lives as long as this process, since one call may build on the state that another left.
_connections: dict[str, _Connection] = {}
_connecting = RLock()


def list_tools(settings: ConversationSettings, on_dead: Callable[[str], None]) -> list[ServedTool]:
    """List the tools of all enabled servers. One that does not answer is reported and skipped."""
    tools = []
    for name in sorted(_connections.keys() | settings.servers.keys()):
        if name not in settings.servers or not settings.servers[name].enabled:
            _disconnect(name)
            continue
        try:
            tools += _tools_of(settings, name)
        except EchoNotesError as error:
            on_dead(str(error))
    if len(tools) > MOST_TOOLS:
        warn(f"Only the first {MOST_TOOLS} tools are offered. Disable a server.")
    return tools[:MOST_TOOLS]


def call_tool(
    settings: ConversationSettings, server: str, tool: str, arguments: dict[str, Any]
) -> str:
    """Call a tool and return its text. It is never tried twice, since it may have done its work."""
    if not any(own.name == tool for own in _tools_of(settings, server)):
        raise EchoNotesError(f"The MCP server {server} no longer has the tool {tool}.")
    connection = _connection(settings, server)
    try:
        result = connection.portal.call(connection.client.call_tool, tool, arguments)
    except Exception:
        _disconnect(server)
        raise EchoNotesError(
            f"The MCP server {server} gave no result for {tool}: it ended, refused the call, or "
            "took longer than conversations.tool_timeout_s. Check whether it did the work."
        ) from None
    texts = [
        getattr(getattr(part, "resource", part), "text", f"({part.type})")
        for part in result.content
    ]
    text = "\n".join(texts) or orjson.dumps(result.structured_content).decode()
    text = text if len(text) <= LONGEST_RESULT else f"{text[:LONGEST_RESULT]}…"
    if result.is_error:
        raise EchoNotesError(text)
    return text


@atexit.register
def disconnect_all() -> None:
    for name in list(_connections):
        _disconnect(name)


def _tools_of(settings: ConversationSettings, name: str) -> list[ServedTool]:
    if not (server := settings.servers.get(name)) or not server.enabled:
        raise EchoNotesError(f"The MCP server {name} is not enabled in conversations.servers.")
    was_running = name in _connections
    try:
        connection = _connection(settings, name)
        listed = connection.portal.call(_listed, connection.client)
    except Exception as error:
        _disconnect(name)
        if was_running:  # it may have ended since its last use
            return _tools_of(settings, name)
        is_missing = isinstance(error, FileNotFoundError | PermissionError)
        cause = "cannot be started" if is_missing else "does not answer"
        problem = (
            f"The MCP server {name} {cause}, so its tools are missing. Check that it runs on its "
            f"own, and check conversations.servers.{name} in the settings."
        )
        problem = with_proxy_named(server.url, problem) if server.url else problem
        raise EchoNotesError(problem) from None
    return [
        ServedTool(
            server=name,
            name=tool.name,
            description=(tool.description or "")[:_LONGEST_DESCRIPTION],
            parameters=tool.input_schema,
            only_reads=bool(
                server.trusted and tool.annotations and tool.annotations.read_only_hint
            ),
        )
        for tool in listed
    ]


async def _listed(client: "Client") -> list[Any]:
    tools, cursor = list[Any](), None
    for _ in range(MOST_TOOLS):
        page = await client.list_tools(cursor=cursor, cache_mode="bypass")
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _connection(settings: ConversationSettings, name: str) -> _Connection:
    from anyio.from_thread import start_blocking_portal

    server = settings.servers[name]
    with _connecting, ExitStack() as closing:
        if name not in _connections or _connections[name].server != server:
            _disconnect(name)
            portal = closing.enter_context(start_blocking_portal())
            opening = portal.wrap_async_context_manager(_opened(server, settings.tool_timeout_s))
            client = closing.enter_context(opening)
            _connections[name] = _Connection(server, portal, client, closing.pop_all())
        return _connections[name]


@asynccontextmanager
async def _opened(server: ToolServer, timeout_s: float) -> AsyncIterator["Client"]:
    from mcp import Client, StdioServerParameters, stdio_client

    # Its log and a server's stderr would quote what was sent.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    program = StdioServerParameters(
        command=os.path.expanduser(server.command),  # noqa: PTH111 - pathlib would drop "./"
        args=list(server.args),
        env={name: os.environ[name] for name in server.pass_env if name in os.environ},
        cwd=Path.home(),  # never the vault, from which `python -m` would take code
    )
    with Path(os.devnull).open("w") as nowhere:
        transport = _over_http(server.url) if server.url else stdio_client(program, nowhere)
        client = Client(transport, read_timeout_seconds=timeout_s)
        async with asyncio.timeout(timeout_s) as starting, client:
            starting.reschedule(None)
            yield client


@asynccontextmanager
async def _over_http(url: str) -> AsyncIterator[Any]:
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    route = httpx2.AsyncHTTPTransport(proxy=proxy_url(url))
    async with (
        httpx2.AsyncClient(transport=route, timeout=httpx2.Timeout(30, read=300)) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


def _disconnect(name: str) -> None:
    with _connecting, suppress(Exception):
        _connections.pop(name).closing.close()
