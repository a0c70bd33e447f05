"""The state folder and the start of a detached process."""

import json

import pytest

from echo_notes.core.errors import UsageError
from echo_notes.recording.meeting.control import AssistantState
from echo_notes.recording.process import start_process

CHILD = """
from echo_notes.core.errors import UsageError
from echo_notes.recording.process import run_detached

def main(reply, how):
    print("noise")
    if how == "fail":
        raise UsageError("Wrong.")
    if how == "reply":
        reply(answer=42)

run_detached(main)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "child.py").write_text(CHILD)
    return lambda how: start_process("child", [how], tmp_path / "log", PYTHONPATH=str(tmp_path))


def test_the_reply_is_apart_from_what_the_process_prints(start):
    assert start("reply") == {"answer": 42}


def test_an_error_before_the_reply_is_raised_in_the_command(start):
    with pytest.raises(UsageError, match="Wrong"):
        start("fail")


def test_a_process_may_end_without_a_reply(start):
    assert start("end") is None


def test_a_process_is_alive_while_it_holds_its_lock():
    (state := AssistantState(id="a1", vault_folder="Meetings/A")).save()
    with state.owner:
        assert state.is_alive
    assert not state.is_alive


def test_the_assistants_file_names_its_meeting_folder(home):
    (state := AssistantState(id="a1", vault_folder="Meetings/A")).save()
    assert json.loads((home / "meetings/a1/running.json").read_text())["folder"] == "Meetings/A"
    assert AssistantState.read_all() == [state]


def test_a_key_cannot_lead_out_of_its_parent_folder(home):
    assert AssistantState.folder_of("../engine").parent == home / "meetings"


def test_a_late_pause_does_not_undo_a_stop(monkeypatch):
    monkeypatch.setattr("echo_notes.recording.process.run_capture", lambda *_: {})
    (state := AssistantState(id="a1", vault_folder="A")).start_capture("record", state.folder)
    heard = [
        state.send(command) or state.command for command in ("pause", "record", "stop", "pause")
    ]
    assert heard == ["pause", "record", "stop", "stop"]
