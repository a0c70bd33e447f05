import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import listening
from echo_notes.core.settings.loading import save_setting
from echo_notes.memory.api import Memory
from echo_notes.memory.pages import views as views_module
from tests.support.memory import (
    MYSQL,
    POSTGRES,
    PRIYA,
    Fact,
    approved,
    edit,
    entry_for,
    meeting,
    new_memory,
    page,
    showing,
    views,
)
from tests.support.notes import snapshot, write


@pytest.fixture
def memory(vault):
    return new_memory(vault)


def data_in(file):
    text = file.read_text()
    return json.loads(text[text.index("```json") + 7 : text.rindex("```")])


def test_only_what_is_approved_reaches_the_views_with_all_four_links(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    assert showing(vault, "Postgres") == []
    entry = entry_for(memory, POSTGRES)
    memory.approve(entry.id[:6].upper())
    pages = showing(vault, "Postgres")
    assert [path.split("/")[0][:2] for path in pages] == ["01", "03", "05", "05", "05"]
    for path in pages:
        for link in entry.transcript, entry.candidate, entry.review:
            assert f"[[{link.removesuffix('.md')}|" in views(vault)[path]
        assert "2026-03-02.transcript#^t0|00:00]]" in views(vault)[path]
    assert showing(vault, "security") == []
    assert "Projects/Atlas" in page(vault, "home").read_text()


def test_history_only_grows_and_the_package_never_changes(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    entry = entry_for(memory, POSTGRES)
    package, sidecar = vault.path(entry.candidate).read_bytes(), vault.path(entry.review)
    edit(sidecar, "## Manual Notes\n", "## Manual Notes\nAsk Ben.\n")
    memory.approve(entry.id)
    memory.approve(entry.id)
    assert memory.correct(entry.id, "Postgres 17", note="version").value == "Postgres 17"
    assert showing(vault, ": Postgres 17")
    memory.reject(entry.id)
    assert showing(vault, "Postgres") == []
    assert memory.reset(entry.id)[0].value == "Postgres 17"
    history = data_in(sidecar)["reviews"][entry.id]["history"]
    assert [e["type"] for e in history] == ["created", "approved", "corrected", "rejected", "reset"]
    assert "Ask Ben." in sidecar.read_text()
    assert vault.path(entry.candidate).read_bytes() == package


def test_one_wrong_id_decides_nothing(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    entry = entry_for(memory, POSTGRES)
    with pytest.raises(UsageError, match="No candidate has this id"):
        memory.approve(entry.id, "zzzzzz")
    with pytest.raises(UsageError, match="empty"):
        memory.correct(entry.id, "  ")
    assert entry_for(memory, POSTGRES).status == "pending"


def test_text_outside_our_block_stays_byte_for_byte(vault, memory):
    meeting(vault, "2026-03-02", PRIYA)
    entry_id = approved(memory, PRIYA)
    (profile,) = page(vault, "peopleDir").iterdir()
    above, below = "\ufeff# Priya\r\nMet at the fair.\r\n\r\n", "\r\nBirthday in May."
    block = profile.read_text().partition("<!--")[2].rstrip().replace("\n", "\r\n")
    profile.write_bytes(f"{above}<!--{block}{below}".encode())
    memory.reject(entry_id)
    text = profile.read_bytes().decode()
    assert text.startswith(above) and text.endswith(below) and "security" not in text


def test_the_user_gets_soul_and_category_pages(vault, memory):
    habit = Fact("", "preference", "I prefer short memos", "person", "Ana", "writing-collaboration")
    meeting(vault, "2026-03-02", habit)
    approved(memory, habit)
    assert [path for path in showing(vault, "short memos") if path.startswith("04")] == [
        "04 User/06 Writing and Collaboration Preferences.md",
        "04 User/SOUL.md",
    ]


def test_views_can_wait_for_a_rebuild(vault, memory):
    save_setting("memory.rebuild", "on-request")
    meeting(vault, "2026-03-02", POSTGRES)
    approved(Memory(vault.root), POSTGRES)
    assert showing(vault, "Postgres") == []
    assert "Postgres" not in page(vault, "inbox").read_text()
    Memory(vault.root).rebuild()
    assert showing(vault, "Postgres")


def test_a_rebuild_with_nothing_new_writes_nothing(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    approved(memory, POSTGRES)
    before = snapshot(vault.root)
    memory.rebuild()
    assert snapshot(vault.root) == before


def test_markers_in_speech_and_corrections_stay_text(vault, memory):
    hostile = "Say ``` and }} [[Secret]] %% #tag | then stop"
    fact = Fact("../Atlas/../..", "a **bold** one", hostile)
    meeting(vault, "2026-03-02", fact)
    ends = "<!-- echo-memory:managed:end --> <!-- echo-memory-review-data:end -->"
    memory.correct(entry_for(memory, fact).id, ends, note=ends)
    memory.rebuild()
    (profile,) = page(vault, "projectsDir").iterdir()
    assert profile.read_text().count("<!-- echo-memory:managed:end -->") == 1
    assert showing(vault, "[[Secret]]") == []
    assert entry_for(memory, fact).value == ends


def test_a_repeat_adds_evidence_and_no_review_work(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    approved(memory, POSTGRES)
    meeting(vault, "2026-03-09", POSTGRES._replace(value="we store invoices in postgres."))
    (entry,) = memory.entries()
    assert [said.day for said in entry.also_said] == ["2026-03-09"]
    assert "Also said: 2026-03-09" in page(vault, "timelineAggregation").read_text()
    assert "[ ]" not in page(vault, "inbox").read_text()


def test_said_again_after_it_was_superseded_it_is_news(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", MYSQL)
    memory.relate(approved(memory, MYSQL), "supersedes", approved(memory, POSTGRES))
    meeting(vault, "2026-03-05", POSTGRES)
    meeting(vault, "2026-03-16", POSTGRES)
    assert entry_for(memory, POSTGRES, "2026-03-05").status == "repeat"
    assert entry_for(memory, POSTGRES, "2026-03-16").status == "pending"


def test_the_order_of_import_does_not_change_the_timeline(vault, tmp_path):
    meetings = [("2026-03-02", POSTGRES), ("2026-03-09", MYSQL, PRIYA), ("2026-03-16", PRIYA)]
    other = type(vault)(tmp_path / "other", vault.notes)
    other.root.mkdir()
    for place, order in (vault, meetings), (other, meetings[::-1]):
        memory = new_memory(place)
        for day, *facts in order:
            meeting(place, day, *facts)
        memory.approve(*(entry.id for entry in memory.entries("pending")))
    assert views(vault) == views(other)
    timeline = page(vault, "timelineAggregation").read_text()
    assert timeline.index("Postgres") < timeline.index("MySQL") < timeline.index("security")


@pytest.mark.parametrize(
    ("type", "hides"),
    [("supersedes", True), ("invalidates", True), ("conflicts", False), ("supplements", False)],
)
def test_relations_and_their_revocation(vault, memory, type, hides):
    meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", MYSQL)
    relation = memory.relate(approved(memory, MYSQL), type, approved(memory, POSTGRES))
    assert bool(showing(vault, "Postgres")) != hides
    assert ("Postgres" in memory.context(preview=True).text) != hides
    assert showing(vault, relation)
    memory.revoke(relation)
    assert showing(vault, "Postgres") and not showing(vault, relation)
    assert [row["status"] for row in memory.relations()] == ["revoked", "suggested"]


def test_a_relation_lapses_when_an_end_changes(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", MYSQL)
    new, old = approved(memory, MYSQL), approved(memory, POSTGRES)
    memory.relate(new, "supersedes", old)
    memory.correct(new, "We store them in MariaDB")
    assert showing(vault, "Postgres")
    assert [row["status"] for row in memory.relations()] == ["inactive", "suggested"]
    memory.relate(new, "supersedes", old)
    assert not showing(vault, "Postgres")


def test_relations_that_make_no_sense_are_refused(vault, memory):
    sqlite = POSTGRES._replace(value="We store the invoices in SQLite")
    meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", MYSQL, PRIYA)
    meeting(vault, "2026-03-16", sqlite)
    first, second = approved(memory, POSTGRES), approved(memory, MYSQL)
    with pytest.raises(UsageError, match="Approve it"):
        memory.relate(entry_for(memory, sqlite).id, "supersedes", second)
    with pytest.raises(UsageError, match="related to itself"):
        memory.relate(first, "conflicts", first)
    memory.relate(second, "supersedes", first)
    with pytest.raises(UsageError, match="related already"):
        memory.relate(first, "conflicts", second)
    memory.relate(third := approved(memory, sqlite), "supersedes", second)
    with pytest.raises(UsageError, match="circle"):
        memory.relate(first, "supersedes", third)


def test_aliases_join_spellings_and_can_be_parted(vault, memory):
    other = Fact("Pria", "location", "Pria works from Pune", "person")
    meeting(vault, "2026-03-02", PRIYA, other)
    approved(memory, PRIYA), approved(memory, other)
    memory.alias("Priya", "PRIA")
    (profile,) = page(vault, "peopleDir").iterdir()
    assert "Pune" in profile.read_text() and "security" in profile.read_text()
    assert memory.context(people=["pria"], preview=True).included == 2
    memory.unalias("Pria")
    assert len(list(page(vault, "peopleDir").iterdir())) == 2


def test_an_unnamed_speaker_is_someone_else_in_each_recording_until_named(vault, memory):
    habit = Fact("", "preference", "I prefer short memos", "person", "Speaker 1")
    first = meeting(vault, "2026-03-02", habit)
    meeting(vault, "2026-03-09", habit)
    memory.approve(*(entry.id for entry in memory.entries("pending")))
    assert len(list(page(vault, "peopleDir").iterdir())) == 2
    edit(first.file, "**Speaker 1", "**Chen")
    entry = entry_for(memory, habit, "2026-03-02")
    assert (entry.subject, entry.speaker, entry.status) == ("Chen", "Chen", "approved")


def test_memory_follows_a_moved_transcript_and_a_mended_date(vault, memory):
    file = meeting(vault, "2026-03-02", POSTGRES)
    approved(memory, POSTGRES)
    edit(file.file, "recorded_at: 2026-03-02", "recorded_at: 2025-01-01")
    file.file.parent.rename(vault.path("Archive"))
    entry = entry_for(memory, POSTGRES)
    assert (entry.day, entry.transcript.split("/")[0]) == ("2025-01-01", "Archive")


def test_a_long_aggregation_is_divided_by_month_and_joined_again(vault, memory, monkeypatch):
    monkeypatch.setattr(views_module, "ENTRIES_A_PAGE", 1)
    meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-04-02", MYSQL)
    approved(memory, POSTGRES)
    latest = approved(memory, MYSQL)
    assert "05 Aggregations/Timeline 2026-04.md" in showing(vault, "MySQL")
    memory.reject(latest)
    assert not any("Timeline 2026" in path for path in views(vault))
    assert "05 Aggregations/Timeline.md" in showing(vault, "Postgres")


def test_reviews_at_once_all_survive(vault, memory):
    meeting(vault, "2026-03-02", *(Fact("Atlas", f"fact {n}", f"Rule {n} holds") for n in range(6)))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda entry: Memory(vault.root).approve(entry.id), memory.entries()))
    assert [entry.status for entry in memory.entries()] == ["approved"] * 6


@pytest.mark.parametrize("keeps_cache", [True, False])
@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[: len(text) // 2],
        lambda text: text.replace('"status": "approved"', '"status": "rejected"', 1),
        lambda text: text.replace('"schemaVersion": 1', '"schemaVersion": 9'),
    ],
    ids=["empty", "cut", "inconsistent", "newer"],
)
def test_a_damaged_sidecar_is_reported_and_kept(vault, memory, home, damage, keeps_cache):
    meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", PRIYA)
    entry, other = entry_for(memory, POSTGRES), entry_for(memory, PRIYA)
    memory.approve(entry.id)
    pages, sidecar = showing(vault, "Postgres"), vault.path(entry.review)
    sidecar.write_text(damaged := damage(sidecar.read_text()))
    if not keeps_cache:
        shutil.rmtree(home / "memory")
    for call in memory.rebuild, memory.entries, lambda: memory.reject(entry.id):
        with pytest.raises(EchoNotesError, match=r"review\.md"):
            call()
    problems = []
    assert Memory(vault.root, problems.append).approve(other.id)[0].status == "approved"
    assert entry.review in problems[0] and showing(vault, "security")
    assert sidecar.read_text() == damaged
    assert showing(vault, "Postgres") == pages


@pytest.mark.parametrize("name", ["echo-memory", "echo-memory-relations", "echo-memory-aliases"])
@pytest.mark.parametrize("content", ["", "{", "{}", '{"schemaVersion": 7, "version": 7}'])
def test_a_damaged_system_file_stops_every_write(vault, memory, name, content):
    meeting(vault, "2026-03-02", POSTGRES)
    entry = entry_for(memory, POSTGRES)
    write(vault, f"Echo Memory/99 System/{name}.json", content)
    before = snapshot(vault.root)
    for call in memory.rebuild, lambda: memory.approve(entry.id), lambda: memory.init("Bo"):
        with pytest.raises(EchoNotesError, match=rf"{name}\.json: (This file is damaged|A newer)"):
            call()
    assert snapshot(vault.root) == before


def test_a_lost_manifest_is_not_taken_for_no_memory(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    (manifest := page(vault, "manifest")).unlink()
    manifest.with_suffix(".md").unlink()
    with pytest.raises(EchoNotesError, match="manifest of this workspace is missing"):
        memory.init("Bo")


@pytest.mark.parametrize(
    "suffix",
    [".sync-conflict-20260302-101500-ABCDEFG", " (Ana's conflicted copy 2026-03-02)", " 2"],
)
def test_sync_conflict_copies_are_shown_and_not_counted(vault, memory, suffix):
    meeting(vault, "2026-03-02", POSTGRES)
    entry = entry_for(memory, POSTGRES)
    for path in entry.candidate, entry.review:
        shutil.copy(vault.path(path), vault.path(f"{path.removesuffix('.md')}{suffix}.md"))
    notices = []
    with listening(lambda progress: notices.append(progress.text)):
        memory.approve(entry.id)
    assert sum(suffix in notice for notice in notices) == 2
    assert page(vault, "inbox").read_text().count(suffix + ".md") == 2
    assert len(memory.entries("all")) == 1
