"""Names, entries typed by hand, and taking back what was decided."""

import pytest

from echo_notes.core.errors import UsageError
from tests.support.memory import (
    MYSQL,
    POSTGRES,
    PRIYA,
    Fact,
    approved,
    entry_for,
    meeting,
    new_memory,
    page,
    showing,
    tick,
)
from tests.support.notes import saved_transcript, write
from tests.support.stages import analysed


@pytest.fixture
def memory(vault):
    return new_memory(vault)


def alike(memory):
    return {own.name: own.may_be for own in memory.names() if own.may_be}


def statuses(memory):
    return [row["status"] for row in memory.relations()]


def test_a_first_name_is_joined_to_a_full_name_only_by_the_user(vault, memory):
    chinese = [Fact(name, "角色", f"{name}负责测试", "person") for name in ("小王", "王伟")]
    meeting(vault, "2026-03-02", PRIYA, *chinese)
    lines = (
        "Priya Nair: I will write the plan by Friday.",
        "Priya Shah: I will send the quote to Acme by Tuesday.",
    )
    analysed(saved_transcript(vault, *lines))
    approved(memory, PRIYA)
    assert alike(memory) == {"Priya": ["Priya Nair", "Priya Shah"], "小王": ["王伟"]}
    memory.keep_apart("王伟", "小王")
    memory.alias("Priya Nair", "Priya")
    assert alike(memory) == {} and entry_for(memory, PRIYA).subject == "Priya Nair"
    write(vault, "People/Priya Nair.md", "Met at the fair.")
    memory.alias("P. Shah", "Priya Shah")  # who only owns an action
    assert "### P. Shah" in page(vault, "actions").read_text()
    assert len(showing(vault, "Your note: [[People/Priya Nair|Priya Nair]]")) == 1
    memory.unalias("Priya")
    assert entry_for(memory, PRIYA).subject == "Priya" and "Priya" not in alike(memory)
    memory.alias("Priya", "Ana")
    assert entry_for(memory, PRIYA).subject_type == "user"


def test_subject_and_kind_can_be_changed_and_the_package_stays(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    before = entry_for(memory, POSTGRES)
    package = vault.path(before.candidate).read_bytes()
    assert memory.edit(before.id, "Acme", "organization").status == "pending"
    memory.approve(before.id)
    entry = memory.edit(before.id, kind="fact")
    assert (entry.subject, entry.predicate, entry.status) == ("Acme", "fact (database)", "approved")
    assert any("Organizations/Acme" in path for path in showing(vault, "Postgres"))
    assert vault.path(before.candidate).read_bytes() == package
    with pytest.raises(UsageError, match="Give a name"):
        memory.edit(before.id, " ")


def test_a_pair_comes_back_when_its_answer_is_undone(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", MYSQL)
    new, old = approved(memory, MYSQL), approved(memory, POSTGRES)
    memory.revoke(memory.relate(new, "supersedes", old))
    assert [pair.later.id for pair in memory.up_next().other_pairs] == [new]
    memory.dismiss(new, old)
    assert statuses(memory) == ["revoked", "dismissed"] and not memory.up_next().other_pairs
    assert [pair.type for pair in memory.answered_pairs()] == ["unrelated"]
    memory.undismiss(old, new)
    tick(page(vault, "inbox"), "Later:", "The later one replaces")
    assert statuses(memory) == ["active"]


def test_any_entry_can_be_the_one_that_is_replaced(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES, MYSQL, PRIYA)
    old, new, other = (approved(memory, fact) for fact in (POSTGRES, MYSQL, PRIYA))
    assert [entry.id for entry in memory.replaceable(new)] == [old, other]
    assert [entry.id for entry in memory.replaceable(new, "SECURITY priya")] == [other]
    memory.relate(new, "supersedes", old)
    memory.relate(new, "supersedes", other)
    assert [entry.id for entry in memory.entries() if entry.is_shown] == [new]


def test_what_is_added_by_hand_is_approved_and_dated(vault, memory):
    meeting(vault, "2026-03-02", POSTGRES)
    text = "We store [[them]] in MySQL"
    entry = memory.add(text, date="2026-04-01", replaces=approved(memory, POSTGRES))
    assert (entry.subject, entry.predicate, entry.value) == ("Atlas", POSTGRES.predicate, text)
    assert showing(vault, "in MySQL") and not showing(vault, "[[them]]")
    then, now = (memory.context(until=day, preview=True).text for day in ("2026-03-31", None))
    assert "Postgres" in then and "MySQL" not in then and "supersede" not in then
    assert "MySQL" in now and "Postgres" not in now
    own = memory.add("我喜欢简短的报告", kind="偏好")
    assert (own.subject_type, own.category) == ("user", "writing-collaboration")
    for wrong in {"text": " "}, {"text": "x", "date": "soon"}, {"text": "x", "replaces": "zzzz"}:
        with pytest.raises(UsageError):
            memory.add(**wrong)
    assert len(memory.entries("all")) == 3


def test_entries_that_were_added_by_hand_are_suggested_as_related(vault):
    memory = new_memory(vault)
    for day, said in ("3 September", "2026-03-02"), ("9 October", "2026-03-09"):
        memory.add(f"The launch is on {day}", "Atlas", kind="launch date", date=said)
    assert [own["type"] for own in memory.relations()] == ["supersedes"]
