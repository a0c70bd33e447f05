"""A meeting through the command, PulseAudio, the real engine and Chromium."""

import json
from threading import Event

import psutil
import pytest
from playwright.sync_api import expect

from echo_notes.core.locks import is_held
from echo_notes.recording.capture.session import Session
from echo_notes.recording.meeting.control import AssistantState, current
from tests.support.assistant import Program
from tests.support.browser import App, button
from tests.support.chat_server import ChatServer
from tests.support.command import wait_for
from tests.support.engine import runs_of
from tests.support.live_servers import DeepgramServer, sentence
from tests.support.notes import files_holding, write
from tests.support.pulse import Pulse
from tests.support.speech import espeak, write_audio

REPLIES = {
    "You sit beside": "We ship <b>in June</b>, as planned.",
    "You look into": "Rivals ship in May.",
    "You keep the notes": json.dumps({"summary": ["Items are shipping."], "names": []}),
    "You find out who": json.dumps({"names": []}),
    "You edit": json.dumps({"edits": [{"old": "# Ship item", "new": "# The plan"}]}),
}
pytestmark = pytest.mark.usefixtures("no_recording_outlives_its_test")


def await_speakers():
    wait_for(lambda: len(current().status()["speakers"]) == 3)


def test_a_call_outlasts_its_program_and_a_failed_step_is_retried(cli, vault, home, tmp_path):
    program = Program(tmp_path, "claude", REPLIES)
    program.behave("signed-out")
    assert "No meeting is running" in cli.run("meeting", "answer", status=1).stderr
    with Pulse() as pulse, DeepgramServer() as server:
        env = pulse.environment | server.environment()
        env |= program.environment(summary_interval_s=0)
        started = cli.json("meeting", "start", "Apollo", env=env)
        pulse.play(write_audio(tmp_path / "theirs.wav", espeak("When?", "en")), "call").wait()
        await_speakers()
        assert "claude auth login" in wait_for(lambda: current().status()["assistant_error"])
        program.behave("well")
        assert "in June" in cli.run("meeting", "answer").stdout
        assert "Participant 1: We agreed" in program.logged("text")[-1]["text"]
        assert "Participant 1 is Ana" in cli.run("meeting", "name", "1", "Ana").stdout

        psutil.Process(program.logged("text")[-1]["pid"]).parent().kill()
        wait_for(lambda: not is_held(AssistantState.read(current().meeting.id).owner))
        assert "in June" in cli.json("meeting", "ask", "And", "then?", env=env)["text"]
        assert "Ana: We agreed" in program.logged("text")[-1]["text"]
        program.behave("crashed")
        [outcome] = cli.json("meeting", "stop", status=1)
    assert len(server.streams) == 2 and "crashed" in outcome["error"]
    assert "### Decisions" in vault.path(started["transcript"]).read_text()

    program.behave("well")
    cli.run("tasks", "retry", outcome["run_id"], env=env)
    [listed] = cli.json("meeting", "list", "apollo")
    assert listed["folder"].startswith("Meetings/Apollo/Ship item-")
    assert listed["people"] == ["Ana"] and [r["state_type"] for r in runs_of(vault)] == [
        "COMPLETED"
    ]
    assert vault.path(f"{listed['folder']}/chat.md").read_text().count("in June") == 2
    context = vault.path("Meetings/Apollo/context.md").read_text()
    assert sentence(1) in context and "- Ana" in context
    assert not any(files_holding(home / own, "ship item") for own in ("meetings", "checkpoints"))
    assert not any(psutil.pid_exists(own["pid"]) for own in program.logged("arguments")[-3:])


def test_the_window_streams_and_a_summary_is_edited_after_a_preview(cli, vault):
    write(vault, "Meetings/Apollo/context.md", "We build a rocket.\n")
    may_go_on = Event()
    with Pulse() as pulse, DeepgramServer() as live, ChatServer() as model:
        model.answer = lambda told, _: next(v for k, v in REPLIES.items() if told.startswith(k))
        env = pulse.environment | live.environment() | model.environment("chat")
        app = App(cli, env=env | {"ECHO_NOTES_MEETING__SUMMARY_INTERVAL_S": "1"})
        with app.page("/meeting") as page:
            page.get_by_label("Project", exact=True).fill("apollo")
            button(page, "Start the meeting").click()
            button(page, "Open the small window").wait_for()
            await_speakers()
            wait_for(lambda: current().status()["assistant"] == "ready")
            page.goto("/meeting/window")
            model.before_piece = lambda number: number < 3 or may_go_on.wait()
            button(page, "Suggest").click()
            expect(page.locator("#streaming")).to_contain_text("We")
            expect(page.locator(".replies article")).to_have_count(0)
            may_go_on.set()
            expect(page.locator(".replies article")).to_contain_text("We ship <b>in June</b>")
            expect(page.locator("#streaming")).to_be_hidden()
            page.get_by_label("Type a question").fill("When do rivals ship?")
            button(page, "Research").click()
            expect(page.locator(".replies article").first).to_contain_text("Rivals ship in May.")
            expect(page.locator("aside")).to_contain_text("Items are shipping.")
            page.get_by_label("Participant 2").fill("Ben")
            page.keyboard.press("Enter")
            expect(page.locator("aside")).to_contain_text("Set by you")
            button(page, "Stop").click()
            button(page, "Yes").click()
            expect(page.locator("main")).to_contain_text("No meeting is running")
            wait_for(lambda: not is_held(Session.read_all()[-1].owner))
            assert Session.read_all()[-1].status().state == "done"

            page.goto("/meeting")
            page.get_by_role("link", name="Ship item").click()
            page.get_by_label("What should change?").fill("A shorter title")
            button(page, "Preview").click()
            expect(page.locator("ins")).to_have_text("# The plan")
            [summary] = vault.root.glob("Meetings/Apollo/*/summary.md")
            assert "# Ship item" in summary.read_text() and "Ben" in summary.read_text()
            button(page, "Write it").click()
            expect(page.locator("article")).to_contain_text("The plan")
    assert "# The plan" in summary.read_text()
    assert any(b"We build a rocket." in request.body for request in model.requests)
