"""The page is the truth about the minutes, also when they are written again."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.automation.watcher import EditSync
from echo_notes.core.settings import Settings
from echo_notes.core.strings import one_line
from echo_notes.minutes.line_parsing import read_statement
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.minutes.revision import follow_corrections
from echo_notes.search.api import Recall
from echo_notes.vault.blocks import escape
from tests.support import obsidian
from tests.support.chat_server import ChatServer
from tests.support.loopback import KEY
from tests.support.memory import edit, extracted, new_memory, page, tick
from tests.support.minute_taker import scripted
from tests.support.notes import saved_transcript
from tests.support.stages import analysed

TALK = (
    "Ana: We decided to spend 15 thousand dollars on the launch.",
    "Ben: I will send the quote to Akme by Friday.",
    "Chen: I will write the migration plan by Tuesday.",
    "Ana: We decided to paint the shed green.",
)
REWORDING = scripted(
    topics="Subject: Launch\nConclusion: The launch gets 15 thousand dollars.",
    decisions="- The launch will get 15 thousand dollars.\n- The shed will be painted green.",
    actions="- Ben will send Akme the quote.\n- Chen will write a plan for the migration.",
)


@pytest.fixture
def file(vault):
    analysed(file := saved_transcript(vault, *TALK))
    return file


def shown(file, kind):
    return ShownMinutes.read(file).lines(kind)["work-minutes"]


def texts(file, kind):
    return [line.text for line in shown(file, kind)]


def correct(file, old, new):
    """In the transcript, which stands below the minutes."""
    above, said, below = file.file.read_text().rpartition(old)
    assert said
    file.file.write_text(above + new + below)


def by_a_model(file, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    with ChatServer(answer=REWORDING) as server:
        analysed(file, force=True, **server.settings())


@pytest.mark.parametrize("has_json", [True, False])
def test_new_minutes_keep_what_was_added_reworded_deleted_and_ticked(file, monkeypatch, has_json):
    edit(file.file, "15 thousand", "50 thousand")
    edit(file.file, "### Risks\n\n", "### Risks\n\n- The paint may run out.\n    - Ask Dana.\n\n")
    edit(file.file, "\n### Open", "\n### My view\n\nIt went well.\n\n### Open")
    file.file.write_text(re.sub(r"- We decided to paint.*\n", "", file.file.read_text()))
    tick(file.file, "I will send the quote")
    for _ in range(2):
        if not has_json:
            for json in file.file.parent.glob("*.json"):
                json.unlink()
        by_a_model(file, monkeypatch)
        assert texts(file, "decisions") == [
            "We decided to spend 50 thousand dollars on the launch."
        ]
        assert texts(file, "actions") == [TALK[1][5:], "Write a plan for the migration."]
        text = file.file.read_text()
        assert "- [x] I will send" in text and "#### Launch" in text
        assert (
            "### Risks\n\n- The paint may run out.\n    - Ask Dana.\n\n### My view\n\nIt w" in text
        )
        assert text.count("Nothing was found") == text.count("written by") == 1
    assert not list(file.file.parent.glob("*.backup-*"))


def test_a_linted_page_is_not_an_edited_one(file, monkeypatch):
    before = file.read()
    obsidian.lint(file.vault)
    assert file.read() == before
    by_a_model(file, monkeypatch)
    assert texts(file, "actions") == ["Send Akme the quote.", "Write a plan for the migration."]
    assert file.file.read_text().count("People") == 1


def test_a_tick_on_a_reworded_action_outlasts_a_task_below_it(file):
    memory = new_memory(file.vault)
    edit(file.file, f"- [ ] {TALK[2][6:]}", "- [x] Draft how we move")
    edit(file.file, "\n\n### Risks", "\n- [ ] Book a room (Owner: Ana) 📅 2026-06-09\n\n### Risks")
    memory.entries()
    actions = page(file.vault, "actions").read_text()
    assert "- [x] 2026-06-01 · Draft how we move" in actions and "migration" not in actions
    assert actions.index("### Ana") < actions.index("Book a room")
    (point,) = Recall(file.vault.root).brief("Ana").actions
    assert (point.text, point.owner, point.due) == ("Book a room", "Ana", "2026-06-09")


@pytest.mark.parametrize("has_model", [False, True])
def test_a_correction_in_the_transcript_reaches_its_lines(file, monkeypatch, has_model):
    if has_model:
        by_a_model(file, monkeypatch)
    memory = new_memory(file.vault)
    extracted(file)
    correct(file, "15 thousand", "50 thousand")
    correct(file, "Akme by Friday", "Acme by Thursday")
    points = Recall(file.vault.root).brief("Ana").decisions
    assert "50 thousand" in points[0].text and "50 thousand" in points[0].quote
    action = shown(file, "actions")[0]
    assert "Acme" in action.text and action.deadline == "by Thursday, 2026-06-04"
    assert not re.search("15 thousand|Akme|Unverified", file.file.read_text())
    assert not any("15 thousand" in entry.value for entry in memory.entries())
    correct(file, "50 thousand", "15 thousand")
    follow_corrections(file)
    assert "15 thousand" in texts(file, "decisions")[0]


def test_a_correction_that_does_not_fit_a_line_marks_it(file, monkeypatch):
    by_a_model(file, monkeypatch)
    correct(file, "decided to paint", "decided not to paint")
    follow_corrections(file)
    assert [line.doubts for line in shown(file, "decisions")] == [(), ("corrected",)]


def test_watch_follows_a_correction_once_the_typing_has_stopped(file):
    correct(file, "green", "blue")
    patient = EditSync(file.vault, Settings(automation={"settle_s": 3600}))
    patient.follow()
    assert patient.is_waiting and "green" in texts(file, "decisions")[1]
    EditSync(file.vault, Settings(automation={"settle_s": 0})).follow()
    assert "blue" in texts(file, "decisions")[1]


def test_what_is_approved_is_the_value_that_followed_the_page(file):
    memory = new_memory(file.vault)
    extracted(file)
    edit(file.file, "15 thousand", "50 thousand")
    (entry,) = [own for own in memory.entries() if "thousand" in own.value]
    assert "50 thousand" in memory.approve(entry.id)[0].value
    memory.correct(entry.id, "The launch gets 60 thousand dollars.", note="Checked")
    again = memory.reset(entry.id)[0]
    assert (again.status, again.note) == ("pending", "Checked") and "60 thousand" in again.value


WORDS = st.text("ab Z9*_[]<>%#^|\\`—:;,.好", min_size=1).map(one_line).filter(str.strip)


@given(WORDS, st.sampled_from([None, "Ana", "Li, Bo"]), st.sampled_from([None, "by Friday"]))
def test_a_line_reads_back_as_it_was_written(text, owner, due):
    details = "; ".join(f"{key}: {own}" for key, own in (("Owner", owner), ("Due", due)) if own)
    line = f"{escape(text)}{details and f' ({details})'} — Ben [[#^t10|00:10]], [00:20](#^t20)"
    statement = read_statement(line)
    assert (statement.text, statement.owner, statement.due) == (text, owner, due)
    assert statement.cited == (("t10", 10), ("t20", 20))


@pytest.mark.parametrize("has_json", [True, False])
def test_a_correction_reaches_a_reworded_line_and_a_second_computer(file, has_json):
    if has_json:
        edit(file.file, "We decided to spend 15 thousand dollars on the", "Pay 15 thousand for the")
    for json in [] if has_json else file.file.parent.glob("*.json"):
        json.unlink()
    edit(file.file, "- We decided to paint the shed", "- We decided to paint 2 sheds")
    correct(file, "15 thousand", "50 thousand")
    correct(file, "Akme", "Acme")
    first, second = Recall(file.vault.root).brief("Ana").decisions
    assert "50 thousand" in first.text and "2 sheds" in second.text and not second.unverified
    assert "Acme" in texts(file, "actions")[0]
    analysed(file, force=True)
    assert len(texts(file, "decisions")) == len(texts(file, "actions")) == 2


def test_the_users_headings_and_free_text_are_not_misread(file):
    edit(file.file, "### Decisions", "## Decisions\n\n| a | b |\n|---|---|\n| 1 | 2 |")
    edit(file.file, "### Actions\n\n", "### To do\n\n- [ ] Book a room.\n")
    edit(file.file, "I will send the quote", "Mail the offer")
    edit(
        file.file,
        "<!-- echo-notes-analysis-item:end",
        "\nIt went well.\n<!-- echo-notes-analysis-item:end",
    )
    for _ in range(2):
        counts = [len(texts(file, kind)) for kind in ("decisions", "actions", "questions")]
        assert counts == [2, 3, 0]
        analysed(file, force=True)
    assert all(own in file.file.read_text() for own in ("It went well.", "| 1 | 2 |", "### To do"))


def test_a_new_deadline_keeps_the_notes_on_the_actions_page_and_adds_none(file):
    memory, actions = new_memory(file.vault), page(file.vault, "actions")
    actions.write_text(
        re.sub(r"(?m)^- .*the quote.*", r"\g<0>\n    - Ask Dana.", actions.read_text())
    )
    edit(file.file, "Due: by Friday, 2026-06-05", "Due: 2026-07-01")
    memory.entries()
    assert re.search(r"2026-07-01.*\n    - Ask Dana", actions.read_text())
    assert "2026-06-05" not in actions.read_text()
