"""A model compares a meeting with the rest of its project."""

import pytest

from echo_notes import Projects
from echo_notes.vault.details import MINUTES_TITLE, change_details, set_project
from tests.support.chat_server import ChatServer
from tests.support.command import Command
from tests.support.memory import edit, extracted, new_memory, page
from tests.support.minute_taker import take_minutes
from tests.support.notes import saved_transcript
from tests.support.stages import analysed

STRIPE = "We decided to take card payments through Stripe."
ADYEN = "We decided that Adyen is our payment provider."
LUNCH = "We decided to have lunch on the roof."


def compared(instructions, material):
    if material.startswith("Earlier:"):
        return "Changed" if "Stripe" in material and "Adyen" in material else "Unrelated"
    if material.startswith("Task:"):
        return "Done" if "sent" in material else "Postponed" if "slips" in material else "Open"
    return take_minutes(instructions, material)


@pytest.fixture
def model():
    with ChatServer("ollama", compared) as server:
        yield server


def held(vault, model, project, day, *said, is_filed=True):
    lines = [f"Ben: {text}" for text in (*said, f"That was {project} on {day}.")]
    file = saved_transcript(vault, *lines, path=f"{project} {day}.vtt", recorded_at=day)
    if is_filed:
        set_project(file, project)
    analysed(file)
    extracted(file, **model.settings())
    return file


def suggestions(memory):
    said = {entry.id: (entry.subject, entry.quote) for entry in memory.entries("all")}
    return [(said[own["source"]], own["type"], said[own["target"]]) for own in memory.relations()]


@pytest.mark.parametrize("order", [1, -1])
def test_a_change_is_found_by_meaning_within_its_project_in_any_order(vault, model, order):
    memory = new_memory(vault)
    meetings = [
        ("Atlas", "2026-03-02", STRIPE, LUNCH),
        ("Borealis", "2026-03-05", STRIPE),
        ("Atlas", "2026-03-09", ADYEN),
    ]
    files = [held(vault, model, *own) for own in meetings[::order]]
    assert suggestions(memory) == [(("Atlas", ADYEN), "supersedes", ("Atlas", STRIPE))]
    assert "Later" in page(vault, "inbox").read_text()
    asked = len(model.requests)
    extracted(files[0], **model.settings())
    assert len(model.requests) == asked


def test_a_provider_is_not_shown_a_meeting_that_it_has_not_read(vault, model):
    new_memory(vault)
    kept = saved_transcript(vault, f"Ben: {STRIPE}", path="a.vtt", recorded_at="2026-03-02")
    set_project(kept, "Atlas")
    extracted(kept, provider="builtin")
    held(vault, model, "Atlas", "2026-03-09", ADYEN)
    assert model.finished() and not any("Stripe" in text for text in model.finished())


def test_a_later_meeting_suggests_that_a_task_is_done_or_moved(vault, model):
    new_memory(vault)
    tasks = ["send the signed contract to Acme", "write the migration plan", "book the venue"]
    promises = (f"I will {own} by Friday." for own in tasks)
    first = held(vault, model, "Atlas weekly", "2026-03-02", *promises, is_filed=False)
    change_details(first, title="Contracts")
    edit(first.file, "\ntitle:", f"\n{MINUTES_TITLE}: Contracts\ntitle:")
    later = [
        "I sent the signed contract to Acme.",
        "The migration plan slips, I will write it by 20 March.",
        "The venue is hard to book.",
    ]
    held(vault, model, "Atlas design review", "2026-03-09", *later, is_filed=False)
    projects = Projects(vault.root)
    done, moved = projects.actions().updates
    assert [(own.state, own.said.quote) for own in (done, moved)] == [
        ("done", later[0]),
        ("moved", later[1]),
    ]
    assert "[x]" not in first.file.read_text()
    projects.answer(done.id)
    assert done.id not in Command(vault.root).run("actions", "--accept", moved.id).stdout
    left = [own for own in projects.actions().actions if own.transcript == first.path]
    assert [own.due_date for own in left] == ["2026-03-06", "2026-03-20"]
    assert not projects.actions().updates
