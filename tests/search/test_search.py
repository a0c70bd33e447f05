"""The index and `search`, with the real multilingual encoder."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from echo_notes.core.progress import listening
from echo_notes.core.settings.loading import load_settings
from echo_notes.models.gate import Gate
from echo_notes.search.api import Recall
from echo_notes.search.store import index_file, index_folder, use_counts, vectors_lock, with_index
from tests.support.command import Command, wait_for
from tests.support.embedding_server import EmbeddingServer
from tests.support.memory import MYSQL, POSTGRES, PRIYA, approved, meeting, new_memory
from tests.support.notes import saved_transcript, snapshot, vtt, write
from tests.support.stages import index_vault
from tests.support.systems import symlink

PRIVATE = "---\necho_notes_private: true\n---\n"


@pytest.fixture
def notes(vault):
    write(vault, "Home/2026-01-10 Garden.md", "The roses need water. #garden/roses\n\nBuy a hose.")
    write(vault, "Work/2026-02-03 周会.md", "我们的預算只有五万元。\n\n新同事下周入职。")
    saved_transcript(vault, "Ana: Good morning.", "Ben Li: The launch moves to September.")


def indexed(vault, afresh=False):
    settings = load_settings()
    return index_vault(vault, settings, Gate(settings.privacy), afresh)


def texts(vault, query, **filters):
    return [hit.plain for hit in Recall(vault.root).search(query, **filters)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("预算", "預算"),
        ("預算", "預算"),
        ("How much money do we have?", "預算"),
        ("发布推迟到什么时候？", "September"),
        ("bought hoses", "hose"),
        ('"roses" AND (water OR -*', "roses"),
    ],
)
def test_words_and_meanings_are_found_in_both_languages(vault, notes, query, best):
    assert best in texts(vault, query)[0]


def test_filters(vault, notes):
    query = "roses launch 预算 morning"
    assert texts(vault, query, speakers=["BEN"]) == ["The launch moves to September."]
    assert "roses" in texts(vault, query, tags=["#Garden"])[0]
    for filters in {"folders": ["work/"]}, {"since": "2026-02", "until": "2026-02"}:
        assert all(not text.isascii() for text in texts(vault, query, **filters) or [""])
    assert {h.kind for h in Recall(vault.root).search(query, kinds=["Transcripts"])} == {
        "transcript"
    }
    assert "roses" in texts(vault, f"{query} as of January 2026")[0]


def test_a_name_and_a_date_in_the_question_choose_among_equals(vault):
    for day in "2026-01-05", "2026-03-05", "2026-05-05":
        write(vault, f"{day}.md", "Ana: The price is high.\n\nBen: The price is high.")
    best = Recall(vault.root).search("What did Ben say about the price in March 2026?")[0]
    assert (best.date, best.speaker) == ("2026-03-05", "Ben")


def test_only_changes_are_read_and_a_move_keeps_its_vectors(vault, notes):
    before = snapshot(vault.root)
    assert (indexed(vault).embedded, indexed(vault).changed) == (6, 0)
    assert texts(vault, "roses") and snapshot(vault.root) == before
    vault.path("Home").rename(vault.path("House"))
    vault.path("Work/2026-02-03 周会.md").unlink()
    write(vault, "New.md", "Tulips.")
    done = indexed(vault)
    assert (done.changed, done.embedded, done.passages) == (4, 1, 5)
    assert Recall(vault.root).search("roses")[0].path.startswith("House/")
    assert all(text.isascii() for text in texts(vault, "预算"))


def test_keywords_work_while_vectors_are_being_made(vault, notes):
    lock = vectors_lock(vault)
    with ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(lock.acquire).result()
        done = Command(vault.root).run("search", "roses", "--json")
        other_thread.submit(lock.release).result()
    assert "roses" in json.loads(done.stdout)[0]["text"] and "keywords alone" in done.stderr


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_index_is_rebuilt(vault, notes, kept):
    indexed(vault)
    whole = index_file(vault).read_bytes()
    index_file(vault).write_bytes(whole[: int(len(whole) * kept)].ljust(len(whole), b"?"))
    said = []
    with listening(said.append):
        assert "roses" in texts(vault, "roses")[0]
    assert "damaged" in said[0].text


def test_only_approved_memory_is_a_memory_and_its_pages_are_no_notes(vault):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    meeting(vault, "2026-03-09", MYSQL)
    memory.relate(approved(memory, MYSQL), "supersedes", approved(memory, POSTGRES))
    memory.context()
    hits = Recall(vault.root).search("Postgres MySQL Priya security invoices", limit=100)
    kept = [(hit.quote, hit.superseded_on) for hit in hits if hit.path.startswith("Echo Memory")]
    assert kept == [(MYSQL.value, None), (POSTGRES.value, "2026-03-09")]
    best = Recall(vault.root).search("Where do we store the invoices?")[0]
    assert (
        best.kind == "memory"
        and "MySQL" in vault.path(best.path).read_text().split("\n")[best.line - 1]
    )


def test_a_provider_gets_nothing_private_and_another_model_starts_over(vault, notes, monkeypatch):
    write(vault, "Secret.md", f"{PRIVATE}Zebrafish. ![[secret.vtt]]")
    saved_transcript(vault, "Ana: More zebrafish.", path="secret.vtt")
    assert indexed(vault).embedded == 8
    with EmbeddingServer() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        assert indexed(vault).embedded == 6 and indexed(vault).embedded == 0
        assert "zebrafish" not in " ".join(server.texts()).lower()
        assert "September" in texts(vault, "septembre")[0] and len(texts(vault, "zebrafish")) >= 2
    assert with_index(vault, lambda index: index.get("model")).endswith(server.model)


@pytest.mark.parametrize("mishap", ["audio moved", "other encoding", "blank first line"])
def test_a_private_notes_recording_stays_withheld(vault, mishap):
    file = saved_transcript(vault, "Ana: More zebrafish.", path="Calls/secret.vtt")
    text = f"{PRIVATE}Café ![[secret.vtt]]"
    if mishap == "audio moved":
        vault.path("Calls/secret.vtt").rename(vault.path("secret.vtt"))
    write(vault, "P.md", text.encode("utf-16") if mishap == "other encoding" else f"\n{text}")
    assert texts(vault, "zebrafish") and file.is_private()
    assert Recall(vault.root, include_private=False).search("zebrafish") == []


def test_a_name_and_a_month_alone_find_what_was_said(vault):
    write(vault, "2026-05-11.md", "Ben: Prices are up.\n\nAna: Indeed.")
    write(vault, "db.backup-plan 2026-12-01.md", "Ana: Ben may say what Ben did.\n\nChen: Yes.")
    assert texts(vault, "what did Ben say in May 2026")[:2] == ["Prices are up.", "Indeed."]
    assert texts(vault, "backup plan")[0].startswith("Ben may")


def test_a_killed_index_resumes_and_sends_nothing_twice(cli, vault):
    write(vault, "Many.md", "\n\n".join(f"Paragraph {number}." for number in range(45)))
    with EmbeddingServer() as server:
        server.fault = lambda request: request.number == 3 and server.stall()
        process = cli.start("index", env=server.environment())
        wait_for(lambda: len(server.requests) == 3)
        process.kill()
        assert cli.json("index", env=server.environment())["embedded"] == 25
        assert len(server.texts()) == len(set(server.texts())) == 45


def test_the_commands_with_bad_files_in_the_vault(cli, vault, tmp_path):
    write(vault, "Old.md", "Keep the receipts.")
    write(vault, "call.vtt", vtt("Ana: We decided to hire a designer."))
    cli.run("process", "call.vtt")
    paths = with_index(vault, lambda index: index.column("SELECT path FROM files"))
    assert paths == ["call/call.transcript.md"]
    write(vault, "binary.md", b"\0\1")
    write(vault, "gbk.md", "预算".encode("gbk"))
    write(vault, "huge.md", b"a " * 6_000_000)
    (outside := tmp_path / "outside.md").write_text("Zebrafish.")
    for name, target in ("out.md", outside), ("self.md", "self.md"), ("loop", "."):
        symlink(vault.path(name), target)
    done = cli.run("index", "--json")
    skipped = json.loads(done.stdout)["skipped"]
    assert len(skipped) == 6 and all(f"{name} is not searched" in done.stderr for name in skipped)
    lines = cli.run("search", "--stdin", "--json", input="receipts\n\n-designer?\r\nzebrafish\n")
    receipts, nothing, designer, fish = map(json.loads, lines.stdout.splitlines())
    assert {key: receipts[0][key] for key in ("path", "line", "text")} == {
        "path": "Old.md",
        "line": 1,
        "text": "Keep the receipts.",
    }
    assert nothing == [] and "designer" in designer[0]["text"] and "ebrafish" not in str(fish)
    assert "no option --limt" in cli.run("search", "a", "--limt", "3", status=2).stderr


def test_an_index_of_the_last_release_hands_on_its_use_counts(vault):
    write(vault, "Idea.md", "---\nid: a1\namem: true\n---\nBees dance.")
    with closing(sqlite3.connect(former := index_folder() / f"{vault.id}.v3.sqlite")) as db, db:
        for table in "uses", "vectors", "facts":
            db.execute(f"CREATE TABLE {table} (key PRIMARY KEY, value)")
        db.execute("INSERT INTO uses VALUES ('a1', 7)")
    Recall(vault.root).meetings()
    assert use_counts(vault) == {"Idea.md": 7} and not former.exists()
