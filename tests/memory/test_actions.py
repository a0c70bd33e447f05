import re

import pytest

from echo_notes.vault.finding import transcripts_of
from echo_notes.vault.transcript_file import TranscriptFile
from tests.support.chat_server import ChatServer
from tests.support.loopback import KEY
from tests.support.memory import edit, extracted, new_memory, page, showing, tick
from tests.support.minute_taker import scripted
from tests.support.notes import saved_transcript
from tests.support.stages import analysed

QUOTE, PLAN = (
    "I'll send the quote to Acme by Friday.",
    "I will write the migration plan by Tuesday.",
)


@pytest.fixture
def memory(vault):
    return new_memory(vault)


@pytest.fixture
def file(vault, memory):
    file = saved_transcript(vault, f"Chen: {PLAN}", f"Ben: {QUOTE}")
    analysed(file)
    extracted(file)
    return file


def boxes(file):
    lines = file.read_text().splitlines()
    return {
        word: [line[3] == "x" for line in lines if line.startswith("- [") and word in line.lower()]
        for word in ("quote", "migration")
    }


def test_actions_are_listed_by_owner_with_date_and_citation(vault, file):
    text = page(vault, "actions").read_text()
    assert text.index("### Ben") < text.index("send the quote") < text.index("### Chen")
    assert (
        "- [ ] 2026-06-01 · " in text and "Ben [[meeting/meeting.transcript#^t10000|00:10]]" in text
    )


@pytest.mark.parametrize("in_minutes", [False, True])
def test_a_tick_closes_the_action_everywhere_and_can_be_taken_back(vault, memory, file, in_minutes):
    analysed(file, "project-manager-minutes")
    memory.approve(*(entry.id for entry in memory.entries()))
    actions = page(vault, "actions")
    for mark in "x ":
        tick(file.file if in_minutes else actions, "send the quote", mark=mark)
        memory.entries()
        assert boxes(actions) == {"quote": [mark == "x"], "migration": [False]}
        assert boxes(file.file) == {"quote": [mark == "x"] * 2, "migration": [False] * 2}
        assert bool(showing(vault, "by Friday (done)")) == (mark == "x")


@pytest.mark.parametrize("in_minutes", [False, True])
def test_a_tick_survives_an_analysis_in_other_words(vault, memory, file, monkeypatch, in_minutes):
    tick(file.file if in_minutes else page(vault, "actions"), "send the quote")
    tasks = "- Ben will send Acme our quote.\n- Chen will write a plan for the migration."
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    with ChatServer(answer=scripted(actions=tasks)) as server:
        analysed(file, **server.settings())
    memory.rebuild()
    assert "Write a plan for the migration" in page(vault, "actions").read_text()
    assert boxes(page(vault, "actions")) == {"quote": [True], "migration": [False]}
    assert boxes(file.file) == {"quote": [True], "migration": [False]}
    assert not list(file.file.parent.glob("*.backup-*")), "A tick is no edit of the minutes."


def test_the_users_own_lines_and_marks_stay_on_the_page(vault, memory, file):
    tick(actions := page(vault, "actions"), "send the quote", mark="/")
    edit(actions, "-open\n", "-open\n    - sent to Jo\n- [ ] my own task\n")
    edit(actions, "migration plan", "short plan")
    for _ in range(2):
        memory.rebuild()
        text = actions.read_text()
        assert "- [/] " in text and "-open\n    - sent to Jo\n" in text and "-done" not in text
        assert text.count("my own task") == text.count("short plan") == 1


@pytest.mark.parametrize("name", ["Elsewhere/Kickoff.transcript.md", "Kickoff notes.md"])
def test_a_renamed_transcript_keeps_its_actions_ticks_and_times(vault, memory, file, name):
    tick(file.file, "send the quote")
    memory.entries()
    heard = file.raw()
    vault.path("Elsewhere").mkdir()
    file.file.rename(vault.path(name))
    memory.rebuild()
    assert boxes(page(vault, "actions")) == {"quote": [True], "migration": [False]}
    assert TranscriptFile(vault, name).raw() == heard
    vault.clear_listing()
    assert transcripts_of(vault, heard.transcript.recording_id) == [name]
    assert {entry.transcript for entry in memory.entries()} == {name}


def test_an_action_reworded_in_the_minutes_is_still_closed(vault, memory, file):
    file.file.write_text(
        re.sub(r"\[ \] .*send the quote", "[x] Mail a quote", file.file.read_text())
    )
    memory.entries()
    assert boxes(page(vault, "actions")) == {"quote": [True], "migration": [False]}
