import pytest

from echo_notes.core.errors import UsageError
from echo_notes.memory.pages.page import CONTEXT_BLOCK
from echo_notes.vault.privacy import is_private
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
    views,
)
from tests.support.notes import snapshot, write

BOREALIS = Fact("Borealis", "budget", "The budget is 9,000 euros")


@pytest.fixture
def memory(vault):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    meeting(vault, "2026-04-06", BOREALIS, MYSQL)
    memory.approve(*(entry_for(memory, fact).id for fact in (POSTGRES, PRIYA, BOREALIS)))
    return memory


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, [BOREALIS, PRIYA, POSTGRES]),
        ({"projects": [" ＡＴＬＡＳ"]}, [POSTGRES]),
        ({"projects": ["Atlas"], "people": ["priya"]}, [PRIYA, POSTGRES]),
        ({"since": "2026-04-06"}, [BOREALIS]),
        ({"until": "2026年3月2日", "people": ["Priya"]}, [PRIYA]),
        ({"people": ["Nobody"]}, []),
    ],
)
def test_filters_and_order(vault, memory, filters, expected):
    made = memory.context(**filters)
    text = vault.path(made.path).read_text()
    listed = [line.partition("**: ")[2] for line in text.splitlines() if "**: " in line]
    assert listed == [fact.value for fact in expected]
    assert (made.included, made.omitted) == (len(expected), 0)


def test_the_budget_covers_the_whole_block_and_counts_what_is_left_out(vault, memory):
    made = memory.context(budget=1000)
    start, end = CONTEXT_BLOCK.span(text := vault.path(made.path).read_text())
    assert end - start <= 1000
    assert made.included and made.omitted and made.included + made.omitted == 3
    assert f"Omitted by budget: {made.omitted}" in text


def test_a_preview_writes_nothing(vault, memory):
    tick(page(vault, "inbox"), "MySQL ^")
    before = snapshot(vault.root)
    made = memory.context(preview=True)
    assert made.path is None and "Postgres" in made.text
    assert snapshot(vault.root) == before


@pytest.mark.parametrize(
    "wrong", [{"budget": 10}, {"since": "soon"}, {"since": "2026-05-01", "until": "2026-01-01"}]
)
def test_wrong_filters_are_refused(memory, wrong):
    with pytest.raises(UsageError):
        memory.context(**wrong)


@pytest.mark.parametrize("flagged_later", [False, True])
def test_what_is_private_stays_private_and_infects_nothing(vault, memory, flagged_later):
    secret = Fact("Atlas", "risk", "The auditor has doubts")
    diary = "#echo-notes-private\n![[Weekly 2026-05-04.vtt]]\n"
    write(vault, "Diary.md", "" if flagged_later else diary)
    meeting(vault, "2026-05-04", secret, PRIYA)
    approved(memory, secret)
    write(vault, "Diary.md", diary)
    public = memory.context()
    assert (public.included, public.omitted_private) == (3, 1)
    assert "auditor" not in public.text and "2026-05-04" not in public.text
    assert not is_private(vault.path(public.path).read_text())
    assert is_private(vault.path(memory.context(include_private=True).path).read_text())
    assert all(is_private(views(vault)[path]) for path in showing(vault, "auditor"))
    assert not any(
        is_private(views(vault)[path]) for path in showing(vault, "Projects/Borealis")[:1]
    )
    assert not entry_for(memory, POSTGRES).private
    assert is_private(vault.path(entry_for(memory, secret).candidate).read_text()) != flagged_later
