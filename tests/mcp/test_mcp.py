"""The official client against the server."""

import asyncio
import json
import os

from mcp import Client, StdioServerParameters

from echo_notes.mcp.server import build_server
from echo_notes.mcp.tools import MOST_CHARACTERS
from tests.support.fork_server import PROGRAM
from tests.support.memory import POSTGRES, PRIYA, Fact, approved, meeting, new_memory, page
from tests.support.notes import saved_transcript, write
from tests.support.stages import analysed
from tests.support.systems import symlink

SECRET = Fact("Atlas", "decision (pets)", "We decided to store zebrafish with the invoices")


def session(server, steps):
    """`steps(call)` may call tools; then every reply, and the names of the tools offered."""
    replies = {}

    async def run():
        async with Client(server) as client:

            async def call(name, /, fails=False, **arguments):
                result = await client.call_tool(name, arguments)
                replies.setdefault(name, []).append(text := result.content[0].text)
                assert bool(result.is_error) == fails, text
                return text if fails or name == "context_package" else json.loads(text)

            await steps(call)
            return {tool.name for tool in (await client.list_tools()).tools}

    return replies, asyncio.run(run())


def test_every_tool_works_and_none_gives_away_what_is_private(vault, tmp_path):
    memory = new_memory(vault)
    analysed(open_file := meeting(vault, "2026-03-02", POSTGRES, PRIYA._replace(speaker="Chen")))
    analysed(secret_file := meeting(vault, "2026-03-09", SECRET))
    approved(memory, POSTGRES), approved(memory, SECRET)
    write(vault, "Plans.md", "Borealis starts in the autumn.")
    (outside := tmp_path / "x.transcript.md").write_bytes(secret_file.file.read_bytes())
    symlink(vault.path("link.transcript.md"), outside)

    async def steps(call):
        assert len((await call("list_meetings"))["items"]) == 2
        write(vault, "Diary.md", "My zebrafish. ![[Weekly 2026-03-09.vtt]] #echo-notes-private")
        [listed] = (await call("list_meetings"))["items"]
        assert listed["path"] == open_file.path and listed["speakers"] == ["Ben", "Chen", "Zoe"]
        hits = (await call("search", query="Where are the invoices and pets?"))["items"]
        assert hits[0]["kind"] == "memory" and hits[0]["start_s"] == 0
        turns = await call("read_transcript", path=open_file.path, start_s=9, end_s=15)
        assert [turn["text"] for turn in turns["items"]] == [PRIYA.value]
        for path in secret_file.path, "../x.transcript.md", str(outside), "link.transcript.md":
            assert "no such file" in await call("read_transcript", fails=True, path=path)
        assert [own["value"] for own in (await call("current_memory"))["items"]] == [POSTGRES.value]
        assert "Postgres" in await call("context_package", project="Atlas")
        assert "Postgres" in str(await call("brief", name="Atlas"))
        claim = {"subject": "Borealis", "predicate": "start", "value": "In the autumn"}
        for source in [
            {"path": open_file.path, "quote": "priya heads security"},
            {"path": "Plans.md", "quote": "starts in the autumn", "predicate": "season"},
            {"predicate": "guess"},
        ] * 2:
            assert (await call("propose_memory", **claim | source))["status"] == "pending"
        await call("propose_memory", fails=True, **claim, path="Plans.md", quote="never said this")
        await call("propose_memory", fails=True, **claim, path=secret_file.path, quote=SECRET.value)
        assert "autumn" not in str(await call("current_memory"))

    replies, tools = session(build_server(vault.root), steps)
    assert replies.keys() == tools and len(tools) == 7
    assert "zebrafish" not in str(replies).lower()
    proposed = [(e.predicate, e.start_s) for e in memory.entries("pending", ["Borealis"])]
    assert sorted(proposed) == [("guess", None), ("season", None), ("start", 10)]
    assert page(vault, "inbox").read_text().count("**Borealis") == 3


def test_the_installed_server_gives_a_long_transcript_in_pages(vault):
    lines = [f"{'AB'[number % 2]}: {number} {'word ' * 150}" for number in range(90)]
    file, turns = saved_transcript(vault, *lines), []

    async def steps(call):
        offset = 0
        while offset is not None:
            reply = await call("read_transcript", path=file.path, offset=offset)
            offset = reply["next_offset"]
            turns.extend(int(turn["text"].split()[0]) for turn in reply["items"])

    installed = StdioServerParameters(
        command=PROGRAM, args=["mcp", "--vault", str(vault.root)], env=dict(os.environ)
    )
    replies, _ = session(installed, steps)
    assert turns == list(range(90))
    assert max(map(len, replies["read_transcript"])) < 1.2 * MOST_CHARACTERS
