import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.core.strings import one_line
from echo_notes.core.wording import wording
from echo_notes.memory.pages.inbox_marks import read_marks
from echo_notes.vault.blocks import escape
from tests.support.memory import (
    MYSQL,
    POSTGRES,
    PRIYA,
    approved,
    edit,
    entry_for,
    meeting,
    new_memory,
    page,
    showing,
    tick,
)


@pytest.fixture
def memory(vault):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    return memory


@pytest.fixture
def inbox(vault, memory):
    return page(vault, "inbox")


def statuses(memory):
    return [entry.status for entry in memory.entries()]


def test_ticks_corrections_and_notes_are_applied(vault, memory, inbox):
    link = "[[Weekly 2026-03-02/Weekly 2026-03-02.transcript#^t0|00:10]]"
    assert f"“Priya heads security” — Ben {link}" in inbox.read_text()
    edit(inbox, "in Postgres ^", "in Postgres 17 ^")
    tick(inbox, "Postgres 17")
    tick(inbox, "Priya heads", "Reject")
    edit(inbox, "[x] Reject", "[x] Reject\n    - She left.")
    first, second = memory.entries()
    assert (first.status, first.value) == ("approved", "We store the invoices in Postgres 17")
    assert (second.status, second.note) == ("rejected", "She left.")
    assert showing(vault, "Postgres 17")
    assert "Nothing is waiting" in inbox.read_text() and "She left" not in inbox.read_text()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("[x]", "[X]").replace("    - ", "\t- "),
        lambda text: text.replace("- [", "* [").replace("\n", "  \n"),
        lambda text: text.replace("Postgres ^", "Postgres ✅ 2026-03-04 ^"),
        lambda text: text.replace("- [x]", "  - [✓]"),
        lambda text: text.replace("Postgres ^", "Postgres\n  ^"),
        lambda text: text.replace("**: We", "**：We"),
        lambda text: text.replace("\n", "\r"),
    ],
    ids=["windows", "capitals-tabs", "stars-spaces", "tasks", "indented", "enter", "colon", "cr"],
)
def test_the_page_as_editors_save_it(memory, inbox, saved):
    tick(inbox, "Postgres")
    inbox.write_bytes(saved(inbox.read_text()).encode())
    first, second = memory.entries()
    assert (first.status, first.value, first.note) == ("approved", POSTGRES.value, "")
    assert second.status == "pending"
    assert inbox.read_bytes().decode().rstrip().endswith("<!-- echo-memory-inbox:end -->")


def test_a_chinese_inbox(vault):
    memory = new_memory(vault, "zh")
    meeting(vault, "2026-03-02", POSTGRES._replace(value="发票存放在一号库"), PRIYA)
    inbox = vault.path("Echo Memory/00 待审核.md")
    edit(inbox, "：发票存放在一号库 ^", "：发票存放在二号库^")
    tick(inbox, "二号库")
    tick(inbox, "Priya heads", "拒绝")
    assert statuses(memory) == ["approved", "rejected"]
    assert "05 聚合/时间线.md" in showing(vault, "二号库")


def test_unfinished_work_survives_a_rewrite_and_approves_nothing(vault, memory, inbox, home):
    edit(inbox, "in Postgres ^", "in Oracle ^")
    edit(inbox, "    - [ ] Reject", "    - [ ] Reject\n    - ask Ben first")
    edit(inbox, "ticks in.\n", "ticks in.\nmy own line\n")
    shutil.rmtree(home / "memory")
    meeting(vault, "2026-03-09", MYSQL)
    assert statuses(memory) == ["pending"] * 3
    assert all(words in inbox.read_text() for words in ("Oracle ^", "ask Ben first", "my own line"))
    tick(inbox, "Oracle")
    entry = entry_for(memory, POSTGRES)
    assert (entry.value, entry.note) == ("We store the invoices in Oracle", "ask Ben first")


def test_a_draft_is_kept_when_its_candidate_is_decided_elsewhere(memory, inbox):
    edit(inbox, "in Postgres ^", "in Oracle ^")
    approved(memory, POSTGRES)
    assert "in Oracle" in inbox.read_text().partition("inbox:end")[2]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("[ ] Reject", "[x] Reject", "both"),
        ("- [x] **", "- [?] **", "decides nothing"),
        ("[ ] Reject", "[>] Reject", "decides nothing"),
        ("**Atlas ·", "**Borealis ·", "Only the text after the colon"),
        (f": {POSTGRES.value} ^", ": ^", "empty"),
    ],
)
def test_an_unclear_tick_decides_nothing_and_says_why(memory, inbox, old, new, problem):
    tick(inbox, "Postgres")
    edit(inbox, old, new)
    memory.rebuild()
    assert statuses(memory) == ["pending", "pending"]
    assert problem in inbox.read_text() and new in inbox.read_text()


def test_whatever_is_typed_in_the_block_is_kept_once(memory, inbox):
    typed = ["## My questions", "> ask Bob", "#followup call the lawyer", "“Only for now”, he said"]
    edit(inbox, "\n## ", "\n" + "\n".join(typed[:3]) + "\n## ")
    edit(inbox, "[ ] Reject", f"[ ] Reject\n    - {typed[3]}")
    for _ in range(2):
        memory.rebuild()
        assert [inbox.read_text().count(line) for line in typed] == [1] * 4


TYPED = [
    "{} ^a1b2c3",
    "Earlier: {}",
    "Also said: {}",
    "{} “so”",
    "“{}” — Ben, 2026",
    "Unrelated {}",
]
typed_lines = st.tuples(st.integers(0, 99), st.sampled_from(["", "- ", "    - "]))


@settings(max_examples=12)
@given(st.lists(typed_lines, min_size=len(TYPED), max_size=len(TYPED)))
def test_no_line_that_is_typed_anywhere_in_the_block_is_lost(vault, memory, inbox, places):
    if "MySQL" not in inbox.read_text():
        meeting(vault, "2026-03-09", MYSQL)
    clean = inbox.read_text()
    lines = clean.split("\n")
    first, last = (at for at, line in enumerate(lines) if "echo-memory-inbox" in line)
    for number, ((at, bullet), typed) in enumerate(zip(places, TYPED, strict=True)):
        lines.insert(first + 1 + at % (last - first), bullet + typed.format(f"mine{number}"))
    inbox.write_text("\n".join(lines))
    for _ in range(2):
        memory.rebuild()
        text = inbox.read_text()
        assert [text.count(f"mine{number}") for number in range(len(TYPED))] == [1] * len(TYPED)
    inbox.write_text(clean)


def test_a_note_on_a_dismissed_pair_is_kept(vault, memory, inbox):
    meeting(vault, "2026-03-09", MYSQL)
    edit(inbox, "[ ] Unrelated", "[x] Unrelated\n    - two different systems")
    memory.rebuild()
    assert "two different systems" in inbox.read_text().partition("inbox:end")[2]


def test_a_relation_that_a_correction_ends_is_asked_again(vault, memory, inbox):
    meeting(vault, "2026-03-09", MYSQL)
    memory.relate(new := approved(memory, MYSQL), "supersedes", approved(memory, POSTGRES))
    events = []
    with listening(events.append):
        memory.correct(new, "We store the invoices in MySQL 8")
    assert showing(vault, "Postgres") and any("memory relate" in str(event) for event in events)
    tick(inbox, "Later:", "The later one replaces")
    memory.entries()
    assert not showing(vault, "Postgres") and "Later:" not in inbox.read_text()


@pytest.mark.parametrize("lost", ["relations", "review"])
def test_a_store_that_has_gone_is_reported_until_a_rebuild(vault, memory, lost):
    meeting(vault, "2026-03-09", MYSQL)
    memory.relate(approved(memory, MYSQL), "supersedes", approved(memory, POSTGRES))
    relations = page(vault, "systemDir") / "echo-memory-relations.json"
    review = vault.path(entry_for(memory, MYSQL).review)
    for file in [relations, relations.with_suffix(".md")] if lost == "relations" else [review]:
        file.unlink()
    with pytest.raises(EchoNotesError, match="is missing"):
        memory.context(preview=True)
    assert not showing(vault, "Postgres")
    memory.rebuild()
    assert showing(vault, "Postgres")


def test_a_tick_counts_once(memory, inbox):
    entry = entry_for(memory, POSTGRES)
    tick(inbox, "Postgres")
    old_copy = inbox.read_text()
    memory.reset(entry.id)
    assert statuses(memory)[0] == "pending"
    memory.reject(entry.id)
    inbox.write_text(old_copy)
    assert statuses(memory)[0] == "rejected"


def test_a_tick_waits_for_its_damaged_sidecar(vault, memory, inbox):
    sidecar = vault.path(entry_for(memory, POSTGRES).review)
    whole = sidecar.read_text()
    tick(inbox, "Postgres")
    sidecar.write_text("")
    with pytest.raises(Exception, match="damaged"):
        memory.rebuild()
    sidecar.write_text(whole)
    assert statuses(memory) == ["approved", "pending"]
    assert "Priya heads security ^" in inbox.read_text()


def test_a_suggested_relation_needs_the_tick_and_both_approvals(vault, memory, inbox):
    meeting(vault, "2026-03-09", MYSQL)
    assert [(row["status"], row["type"]) for row in memory.relations()] == [
        ("suggested", "supersedes")
    ]
    tick(inbox, "Later:", "The later one replaces")
    approved(memory, POSTGRES)
    assert showing(vault, "Postgres") and "[x] The later one replaces" in inbox.read_text()
    approved(memory, MYSQL)
    assert showing(vault, "MySQL") and not showing(vault, "Postgres")
    assert "Later:" not in inbox.read_text()


def test_an_unrelated_pair_is_not_suggested_again(vault, memory, inbox):
    meeting(vault, "2026-03-09", MYSQL)
    approved(memory, POSTGRES), approved(memory, MYSQL)
    assert showing(vault, "Postgres")
    tick(inbox, "Later:", "Unrelated")
    memory.rebuild()
    assert [row["status"] for row in memory.relations()] == ["dismissed"]
    assert "Later:" not in inbox.read_text()


@settings(max_examples=200)
@given(*[st.text("ab 中^*[]\\:：-#>x“<!\n", min_size=1).map(one_line).filter(bool)] * 2)
def test_any_text_is_read_back_as_it_was_written(label, value):
    entry_id = "abc1" * 6
    item = f"- [x] **{escape(label)}**: {escape(value)} ^{entry_id}\n    - “{escape(value)}”"
    (marks,), strays = read_marks(item, wording("memory", "en"))
    assert (marks.id, marks.label, marks.value) == (entry_id, escape(label), value) and marks.keep
    assert not marks.notes and not strays
