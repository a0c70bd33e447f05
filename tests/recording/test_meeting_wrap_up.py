"""After a meeting: names, summary, roll-up, Edit with AI and forgetting."""

import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.forgetting.forget import forget
from echo_notes.minutes.titles import plain_title
from echo_notes.recording.meeting import context, editing
from echo_notes.recording.meeting.instructions import context_files
from echo_notes.recording.meeting.pages import WORDS, add_to_chat
from echo_notes.recording.meeting.record import MeetingStore, SpeakerName
from echo_notes.recording.meeting.wrap_up import WrapUp
from echo_notes.speech.corrections import given_names
from echo_notes.vault.blocks import escape
from echo_notes.vault.citations import Moment, moment_link
from echo_notes.vault.links import second_link
from tests.support.assistant import models_with, new_meeting
from tests.support.chat_server import ChatServer
from tests.support.loopback import KEY
from tests.support.memory import edit
from tests.support.minute_taker import scripted
from tests.support.notes import files_holding, saved_transcript, snapshot, write
from tests.support.stages import analysed

CONTEXT = "Meetings/Apollo/context.md"
JUNE, JULY = (f"We decided to launch the quokka in {month}." for month in ("June", "July"))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_CHAT__API_KEY", KEY)
    with ChatServer() as own:
        yield own


def closed(vault, *lines, path="first.vtt", models=None, **fields):
    file, meeting = saved_transcript(vault, *lines, path=path), new_meeting(vault, **fields)
    closing = WrapUp(meeting, file, models or models_with())
    for _ in range(2):  # as after a retry
        closing.note_recording()
        closing.settle_names()
        closing.write_summary()
        closing.roll_up()
    return meeting, file


def test_without_a_model_it_is_named_summed_up_and_rolled_up(vault):
    own = "\ufeff# Apollo\r\nMy own line."
    write(vault, CONTEXT, own)
    # The second hearing has numbered the voice that the user named differently.
    names = {"Participant 1": SpeakerName(name="Carla", is_locked=True, spans=((20, 26),))}
    lines = "You: Welcome.", "Participant 1: Hi, I'm Ben.", f"Participant 2: I'm Dora. {JUNE}"
    meeting, file = closed(vault, *lines, names=names, attendees=("Ben Okri",), title="A/B: plan")
    assert list(file.read().speakers.values()) == ["You", "Ben Okri", "Carla"]
    assert given_names(file.raw(), file.read()) == {"Carla"}
    assert meeting.folder == "Meetings/Apollo/A B plan-20260601"
    assert (
        "quokka in June. — Carla [[first/first.transcript#^t2"
        in meeting.file("summary.md").read_text()
    )
    text = vault.path(CONTEXT).read_bytes().decode()
    assert text.startswith(own) and "\n" not in text.replace("\r\n", "")
    assert context.PEOPLE.read(text) == "- Ben Okri\n- Carla"
    assert context.ROLLING.read(text).split("### Decisions")[1].count("June") == 1


def test_the_digest_sums_up_and_edits_made_during_the_roll_up_survive(vault, server, monkeypatch):
    closed(vault, f"Ana: {JUNE}", "Ana: We decided to hire two testers for the beta.")
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    writer = scripted(decisions=f"{JULY}\nThe office moves to Mars.", title="Quokka/launch in July")
    with ChatServer(answer=writer) as reader:
        analysed(saved_transcript(vault, f"Ben: {JULY}", path="second.vtt"), **reader.settings())

    def answer(instructions, material):
        text = vault.path(CONTEXT).read_text().replace("two testers", "three testers")
        vault.path(CONTEXT).write_text(f"Typed meanwhile.\n{text}")
        return {"outdated": [*map(int, json.loads(material)["earlier"]), 99]}

    server.answer = answer
    models = models_with(chat=server.settings())
    meeting, file = closed(vault, f"Ben: {JULY}", path="second.vtt", models=models)
    assert meeting.folder == "Meetings/Apollo/Quokka launch in July-20260601"
    summary = meeting.file("summary.md").read_text()
    assert "July. — Ben" in summary and "Mars" not in summary and len(server.requests) == 1
    assert file.properties()["title"] == "Quokka/launch in July"
    text = vault.path(CONTEXT).read_text()
    assert all(own in text for own in ("Typed meanwhile.", "three testers", "July", "- Ana\n- Ben"))
    assert "June" not in text and "Mars" not in text


def test_a_private_meeting_stays_out_of_the_context(vault):
    write(vault, "Diary.md", "#echo-notes-private\n![[first.vtt]]")
    meeting, _ = closed(vault, f"Ana: {JUNE}")
    assert "echo_memory_private: true" in meeting.file("summary.md").read_text()
    assert not vault.path(CONTEXT).exists()


def test_a_meeting_that_is_flagged_later_is_left_out_of_what_the_assistant_reads(vault):
    later, file = closed(vault, f"Ana: {JULY}", path="second.vtt")
    assert "July" in context_files(later, 9_000, may_be_private=False)["about_the_project"]
    file.file.write_text(f"{file.file.read_text()}\n#echo-notes-private\n")
    assert "July" not in context_files(later, 9_000, may_be_private=False)["about_the_project"]


def test_an_edit_sends_nothing_of_a_meeting_that_was_flagged_later(vault, server):
    meeting, _ = closed(vault, f"Ana: {JUNE}")
    write(vault, "Diary.md", "#echo-notes-private\n![[first.vtt]]")
    server.answer = lambda *_: {"edits": [{"old": "", "new": "Due in May."}]}
    models = models_with(chat=server.settings())
    propose = partial(editing.propose, meeting.store, models.settings, models.gate)
    with pytest.raises(EchoNotesError, match="is private"):
        propose(meeting.path("summary.md"), "Shorter.")
    assert "+Due in May." in propose(CONTEXT, "It is due in May.").diff
    assert [b"quokka" in request.body for request in server.requests] == [False]


@pytest.mark.parametrize(
    ("said", "title"),
    [
        ("Today we need to settle the launch date, and then lunch.", "Launch date"),
        ("The purpose of this call is to review the Q3 budget.", "Q3 budget"),
        ("今天我们主要讨论一下下个季度的预算，大家先说说。", "下个季度的预算"),
        ("The roof leaks. Ask the landlord about the roof. Pay the landlord.", "Landlord and roof"),
    ],
)
def test_without_a_model_the_title_is_what_was_announced_or_said_most(vault, said, title):
    assert plain_title(saved_transcript(vault, f"Ana: {said}").read()) == title


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.text("a中 —#<!->[\\\n", min_size=1).filter(str.split), max_size=9), max_size=5
    )
)
def test_the_rolling_summary_is_bounded_and_each_meeting_can_be_taken_out(meetings):
    text = f"Mine.\n\n{context.ROLLING.write('', 'Left by Echolect.')}"
    for number, said in enumerate(meetings):
        new = {"questions": [f"{escape(own)} — Ana 00:01" for own in said]}
        text = context.rolled_up(text, f"m{number}", new, (), WORDS["en"])
        assert context.rolled_up(text, f"m{number}", new, (), WORDS["en"]) == text
        assert len(context.replaceable_lines(text)) <= context.MOST_LINES["questions"]
    for number in range(len(meetings)):
        text = context.without_meeting(text, f"m{number}", ())
    assert text.startswith("Mine.") and "Left by Echolect." in text and "Ana 00:01" not in text


def test_forgetting_reaches_the_meeting_its_project_and_later_chats(vault, home):
    meeting, file = closed(vault, f"Ana: {JUNE}", "Ben: Good.")
    add_to_chat(meeting, "answer", "", "The quokka is fine.")
    later, _ = closed(vault, "Ben: We decided to hire a tester.", path="second.vtt")
    add_to_chat(later, "answer", "", "A quokka.", second_link(vault, "first.vtt", "chat.md", 0))
    add_to_chat(later, "answer", "", "A tester.")
    write(vault, meeting.path("screenshot-1.png"), b"quokka")
    forget(vault, models_with().settings, file.path, audio=True, confirm=True)
    assert not files_holding(vault.root, "quokka") and not vault.path(meeting.folder).exists()
    assert context.PEOPLE.read(text := vault.path(CONTEXT).read_text()) == "- Ben"
    assert "hire a tester" in text and "A tester." in later.file("chat.md").read_text()


@pytest.fixture
def propose(vault, server):
    """Has the model propose one replacement in the project's context file."""
    store, models = MeetingStore(vault, "Meetings"), models_with(chat=server.settings())
    write(vault, CONTEXT, "Due in\r\nMay.\r\n\r\n<!-- PEOPLE:START -->\r\nOwner: Ana\r\n")

    def propose(old, new, path=CONTEXT):
        server.answer = lambda *_: {"edits": [{"old": old, "new": new}]}
        return editing.propose(store, models.settings, models.gate, path, "It is June.")

    return propose


def test_an_edit_that_misses_or_harms_the_note_is_refused(vault, propose):
    before = snapshot(vault.root)
    for old, new in ("April", "June"), ("<!-- PEOPLE:START -->", ""), ("May", "![](http://a.b/c)"):
        with pytest.raises(EchoNotesError, match="nothing was written"):
            propose(old, new)
    assert snapshot(vault.root) == before


def test_only_summaries_and_context_files_are_edited(propose):
    with pytest.raises(UsageError, match="Give a summary"):
        propose("a", "b", "Other.md")


def test_an_edit_is_shown_first_and_keeps_what_changed_meanwhile(vault, propose):
    file, before = vault.path(CONTEXT), snapshot(vault.root)
    assert {"-May.", "+June."} <= set(propose("in\nMay", "in\nJune").diff)
    assert snapshot(vault.root) == before
    file.write_bytes(file.read_bytes().replace(b"Ana", b"Ben"))
    editing.apply(MeetingStore(vault, "Meetings"), CONTEXT)
    assert file.read_bytes().startswith(b"Due in\r\nJune.\r\n") and b"Ben" in file.read_bytes()


def test_an_edit_is_refused_if_its_passage_changed_after_the_preview(vault, propose):
    propose("May", "July")
    edit(vault.path(CONTEXT), "May", "August")
    with pytest.raises(EchoNotesError, match="changed after the preview"):
        editing.apply(MeetingStore(vault, "Meetings"), CONTEXT)


def test_a_private_context_file_is_not_sent_for_an_edit(vault, propose):
    edit(vault.path(CONTEXT), "May", "August #echo-notes-private ")
    with pytest.raises(EchoNotesError, match="is private"):
        propose("August", "May")


def test_projects_are_found_in_any_case_and_stay_in_their_folder(vault):
    store = new_meeting(vault, "Apollo 阿波罗").store
    assert store.project_named(" apollo 阿波罗 ") == "Apollo 阿波罗"
    assert store.project_named("general") is None
    for name in "../up", ".hidden", "a/b", "???":
        with pytest.raises(UsageError):
            store.project_named(name)


def test_forgetting_reaches_a_chat_that_cites_a_deleted_transcript(vault, home):
    _, file = closed(vault, f"Ana: {JUNE}", "Ben: Good.")
    later, _ = closed(vault, "Ben: We decided to hire a tester.", path="second.vtt")
    link = moment_link(vault, later.path("chat.md"), Moment(file.path, "t0", "first.vtt", 0))
    add_to_chat(later, "answer", "", "A quokka.", link)
    file.file.unlink()
    forget(vault, models_with().settings, "first.vtt", audio=True, confirm=True)
    assert "#^t0" in link and not files_holding(vault.root, "quokka")
