"""The user's details, notes and edits in the minutes."""

import pytest

from echo_notes import EchoNotesError, Editor, Recall, export
from echo_notes.core.settings.features import CalendarSettings
from echo_notes.minutes.my_notes import read_points
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.search.library import LibraryQuery
from echo_notes.vault.details import name_meeting
from tests.support.chat_server import ChatServer
from tests.support.loopback import KEY
from tests.support.memory import edit
from tests.support.minute_taker import scripted
from tests.support.notes import saved_transcript, write
from tests.support.stages import analysed, transcribed

TALK = (
    "Ana: We decided to move the launch to September.",
    "Ben: I will send the press kit by Friday.",
    "Ana: The hosting bill has grown to 400 euros a month.",
    "Ana: We decided to paint the shed green.",
    "Ben: The logo might look better in blue.",
)
WRITER = scripted(
    topics="Subject: Launch\nConclusion: The launch moves to September.",
    decisions="- The launch moves to September.\n- The logo will be blue.",
    title="September launch",
    other="- Hosting costs 400 euros a month.\n- Hosting moves to Mars.",
)


@pytest.fixture
def file(vault):
    analysed(file := saved_transcript(vault, *TALK))
    return file


def by_model(file, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    with ChatServer(answer=WRITER) as server:
        analysed(file, **server.settings())


def section(file, heading):
    return [line.text for line in Editor(file.file).lines() if line.section == heading]


def line(file, words):
    return next(line for line in Editor(file.file).lines() if words in line.text)


def test_details_show_in_the_minutes_the_library_and_an_export(file):
    Editor(file.file).details("Q3 <b>launch</b>", "2026-06-08", ["Ng, Priya", "Ben"], "Atlas")
    page = file.file.read_text()
    assert "## Q3 \\<b>launch\\</b>\n\n**Date**: 8 June 2026 · **People**: Ng, Priya, Ben\n" in page
    assert "by Friday, 2026-06-12" in page
    [row] = Recall(file.vault.root).library(LibraryQuery("q3", "Ng, Priya", project="Atlas")).shown
    assert (row.title, row.date) == ("Q3 <b>launch</b>", "2026-06-08")
    assert export(file.file, "txt", part="minutes").startswith("Q3 <b>launch</b>\n\nDate: 8 June")


def test_a_title_typed_in_obsidian_reaches_the_minutes(file):
    edit(file.file, "type: audio", "title: Shed talk\ntype: audio")
    assert Recall(file.vault.root).meetings()[0].title == "Shed talk"
    assert "## Shed talk\n" in file.file.read_text()


def test_the_users_title_outranks_that_of_the_minutes(vault, monkeypatch):
    note = write(vault, "Note.md", "![[meeting.vtt]]\n")
    by_model(file := saved_transcript(vault, *TALK, note="Note.md"), monkeypatch)
    assert file.properties()["title"] == "September launch"
    note.write_text("---\ntitle: Board\n---\n![[meeting.vtt]]\n")
    name_meeting(file, CalendarSettings())
    analysed(file, force=True)
    assert file.title == "Board"
    assert Editor(file.file).details(title="").title == "September launch"


def test_notes_are_those_under_the_link_up_to_the_end_of_its_section(vault):
    text = (
        "Diary\n## Call\n![[meeting.vtt]]\n"
        "- hosting [[Costs|bill]] %%private%%\n  - ~~no~~ **why**\n"
        "- [x] book room\n### Later\n![[photo.png]]\n## Evening\nDinner with Sam\n"
    )
    write(vault, "Note.md", text)
    points = read_points(saved_transcript(vault, *TALK, note="Note.md"))
    assert points == [
        ("hosting bill", False, False),
        ("why", False, False),
        ("book room", True, True),
    ]


def test_notes_lead_in_the_users_words_and_their_boxes_join_the_actions(file):
    notes = "hosting bill??\nlaunch\nzebra *crossing*\n- [ ] send press kit\n- [x] book room"
    Editor(file.file).notes(notes)
    assert analysed(file) == "written" and analysed(file) == "reused"
    minutes = export(file.file, "md")
    assert minutes.partition("\n## ")[2].startswith(
        "My notes\n\n- **hosting bill??**: “The hosting bill has grown to 400 euros a month.” — Ana"
        " 00:20\n- **launch**: We decided to move the launch to September. — Ana 00:00\n"
        "- **zebra crossing**\n"
    )
    assert (
        "- [ ] **My note**: send press kit (Owner: Ben; Due: by Friday, 2026-06-05) — Ben"
        in minutes
    )
    assert "- [x] **My note**: book room\n" in minutes and "I will send" not in minutes


def test_a_model_fills_a_point_out_only_with_what_was_said(file, monkeypatch):
    Editor(file.file).notes("hosting bill")
    by_model(file, monkeypatch)
    assert section(file, "My notes") == ["Hosting costs 400 euros a month."]


def test_edited_lines_keep_their_citations_and_outlast_new_minutes(file):
    editor = Editor(file.file)
    edit(
        file.file,
        "Friday, 2026-06-05) — Ben [[#^t10000|00:10]]",
        "Friday, 2026-06-05) — Ben [[#^t10000|00:10]] %%ask%%",
    )
    editor.change_line(line(file, "press kit").id, "Send the [[kit]].", "Ana", "Wednesday")
    editor.add_line("action", "Check the bill.", quote="grown to 400 euros")
    editor.move_line(line(file, "shed").id, "up")
    editor.add_line("Risks", "Rain.")
    editor.move_line(line(file, "Rain").id, "Open questions")
    for _ in range(2):
        page = file.file.read_text()
        assert (
            "Send the \\[\\[kit\\]\\]. (Owner: Ana; Due: Wednesday, 2026-06-03) — Ben "
            "[[#^t10000|00:10]] %%ask%%\n" in page
        )
        assert "- [ ] Check the bill. — Ana [[#^t20000|00:20]]\n" in page
        assert "### Risks\n\nNothing was found.\n\n### Open questions\n\n- Rain.\n" in page
        assert ["shed" in text for text in section(file, "Decisions")] == [True, False]
        analysed(file, force=True)
    editor.delete_line(gone := line(file, "shed").id)
    analysed(file, force=True)
    assert len(section(file, "Decisions")) == 1
    with pytest.raises(EchoNotesError, match="changed meanwhile"):
        editor.delete_line(gone)


def test_a_possible_line_is_accepted_and_a_topic_moves_with_its_heading(file, monkeypatch):
    by_model(file, monkeypatch)
    possible = line(file, "logo")
    assert possible.is_possible and "logo" not in export(file.file, "md")
    editor = Editor(file.file)
    editor.accept_line(possible.id)
    [topic] = [own for own in editor.lines() if own.section == "Topics"]
    editor.move_line(topic.id, "Risks")
    minutes = export(file.file, "md")
    assert "- The logo will be blue. — Ben 00:40\n" in minutes and "## Topics" not in minutes
    assert "## Risks\n\n- **Launch**: The launch" in minutes
    assert "[!possible]" not in file.file.read_text()


def test_one_templates_minutes_are_removed(file):
    analysed(file, "engineering-minutes")
    editor = Editor(file.file)
    editor.remove_minutes("Work minutes")
    assert file.properties()["analysis_done_template_ids"] == ["engineering-minutes"]
    editor.remove_minutes("engineering-minutes")
    assert "analysis" not in file.file.read_text() and len(file.read().utterances) == len(TALK)


@pytest.mark.parametrize("shown", ["00:20", "00:19"])  # earlier releases wrote the second
def test_a_citation_shows_the_time_of_its_turn(vault, shown):
    write(vault, "a.vtt", f"WEBVTT\n\n00:00:19.600 --> 00:00:24.000\n<v Ben>{TALK[1][5:]}\n")
    analysed(file := transcribed(vault, "a.vtt").file)
    assert "(00:20-00:24)" in file.file.read_text()
    assert "|00:19]]" not in file.file.read_text()
    assert {hit.start_s for hit in Recall(vault.root).search("press kit")} == {19.6}
    edit(file.file, "|00:20]]", f"|{shown}]]")
    editor = Editor(file.file)
    editor.change_line(line(file, "press kit").id, "Post the parcel.")
    (action,) = ShownMinutes.read(file).lines("actions").popitem()[1]
    assert (action.text, action.evidence[0].start_s) == ("Post the parcel.", 19.6)
