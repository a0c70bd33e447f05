"""The commands and flows, as a user runs them."""

import os
import subprocess

import pytest

from echo_notes.engine.launch import Launcher
from tests.support.chat_server import ChatServer
from tests.support.command import Command
from tests.support.fork_server import PROGRAM
from tests.support.loopback import error
from tests.support.meeting import long_talk
from tests.support.memory import MYSQL, POSTGRES, PRIYA, meeting, new_memory, page, showing, tick
from tests.support.minute_taker import stretches_read
from tests.support.notes import files_holding, saved_transcript, vtt, write

KEYS = {"id", "status", "subject", "predicate", "value", "quote", "speaker", "start_s"}


def test_from_a_recording_to_memory_and_to_forgetting(cli, vault, home):
    vault.register()
    lines = ["Ben: We decided to use Zebrafish for the billing database."]
    write(vault, "2026-03-02 Atlas.vtt", vtt(*lines))
    with Launcher() as launcher:
        assert "error" not in launcher.run("apply_inbox", "apply", {"vault": vault.id})
        assert not vault.path("Echo Memory").exists()
        cli.run("memory", "init", "--name", "Ana", "--role", "Lead", "--goal", "Ship")
        (outcome,) = cli.json("process", "2026-03-02 Atlas.vtt")
        assert (outcome["memory"], outcome["candidates"]) == ("written", 1)
        (entry,) = cli.json("memory", "list")
        assert entry.keys() > KEYS
        assert (entry["transcript"], entry["observed_at"]) == (outcome["transcript"], "2026-03-02")
        tick(page(vault, "inbox"), "Zebrafish")
        launcher.run("apply_inbox", "apply", {"vault": vault.id})
        assert showing(vault, "Zebrafish")
        assert "--yes" in cli.run("forget", outcome["transcript"]).stderr
        assert showing(vault, "Zebrafish")
        assert cli.json("forget", outcome["transcript"], "--yes")["removed"]
        automatic = {"vault": vault.id, "source": "2026-03-02 Atlas.vtt", "background": True}
        assert "forgotten" in launcher.run("process", "process", automatic)["error"]
    assert files_holding(vault.root, "Zebrafish") == [vault.path("2026-03-02 Atlas.vtt")]
    assert files_holding(home, "Zebrafish") == []


def test_a_failed_extraction_goes_on_from_its_finished_stretches(cli, vault, home):
    memory = new_memory(vault)
    saved_transcript(vault, *long_talk(6))
    with ChatServer() as server:
        env = server.environment("memory", chunk_characters=1000, workers=1)
        # The third request is the first about the second stretch.
        server.fault = lambda request: error(403, "No") if request.number == 3 else None
        cli.run("memory", "extract", env=env, status=1)
        assert memory.entries() == []
        (outcome,) = cli.json("memory", "extract", env=env)
        assert len(stretches_read(server)) == len(set(stretches_read(server))) > 2
        assert outcome["candidates"] == 6
    log = "".join(file.read_text() for file in sorted(page(vault, "logsDir").iterdir()))
    assert log.index("started") < log.index("failed") < log.index("retried")
    assert not any((home / "checkpoints").iterdir())


def test_review_commands_need_no_prefect_and_no_terminal(vault):
    new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    meeting(vault, "2026-03-09", MYSQL)
    command, imports = Command(vault.root), {"PYTHONPROFILEIMPORTTIME": "1"}
    old, other, new = (entry["id"] for entry in command.json("memory", "review"))
    at_once = [command.start("memory", "approve", entry_id) for entry_id in (old, other)]
    assert [process.wait() for process in at_once] == [0, 0]
    for arguments in (
        ("memory", "correct", new, "MariaDB it is"),
        ("memory", "relate", new, "supersedes", old),
        ("forget", "Weekly 2026-03-02.vtt"),
        ("memory", "context", "--preview"),
    ):
        done = command.run(*arguments, env=imports)
        assert "echo_notes.memory" in done.stderr and "prefect" not in done.stderr
    assert "MariaDB" in done.stdout and "security" in done.stdout and "Postgres" not in done.stdout
    assert command.json("memory", "open", "timeline")["url"].endswith("%2FTimeline.md")
    assert "No candidate" in command.run("memory", "reject", "zzzzzz", status=2).stderr
    next(page(vault, "candidatesDir").glob("*.review.md")).write_text("")
    assert "damaged" in command.run("memory", "list", "--json", status=1).stderr


def test_review_in_a_terminal(vault):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES, PRIYA, MYSQL, POSTGRES._replace(value="Left for later"))
    keyboard, terminal = pytest.importorskip("pty", exc_type=ImportError).openpty()
    os.write(keyboard, b"a\nwhat\nr\nc\nMariaDB\nq\n")
    command = [PROGRAM, "memory", "review"]
    subprocess.run(command, cwd=vault.root, stdin=terminal, stderr=terminal, check=True, timeout=60)
    for descriptor in keyboard, terminal:
        os.close(descriptor)
    entries = memory.entries()
    assert [entry.status for entry in entries] == ["approved", "rejected", "approved", "pending"]
    assert entries[2].value == "MariaDB"


def test_relations_are_listed_in_words_and_a_project_is_renamed(cli, vault):
    new_memory(vault)
    assert "No relation" in cli.run("memory", "relate").stderr
    meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", MYSQL)
    cli.run("projects", "rename", "Atlas", "Titan")
    listed = cli.run("memory", "relate").stdout
    assert listed.startswith("suggested: ") and f"2026-03-09  Titan: {MYSQL.value}" in listed
    assert POSTGRES.value in listed
