"""Failures, kills, retries and cancellation, through the command and the real engine."""

import base64
import pickle
from collections import Counter

import orjson
import psutil
import pytest

from tests.support.browser import prefect_ui
from tests.support.chat_server import ChatServer
from tests.support.command import LIMIT_S, wait_for
from tests.support.engine import api, await_state, runs_of, tasks_of
from tests.support.faults.disks import SizeLimit
from tests.support.loopback import KEY, Response, error
from tests.support.meeting import SIX_CHUNKS, long_talk, six_sentences
from tests.support.notes import files_holding, saved_transcript, vtt, write
from tests.support.speech_server import SpeechServer
from tests.support.stages import lines_of
from tests.support.systems import linux_only

TRANSCRIPT = "call/call.transcript.md"


@pytest.fixture
def speech():
    with SpeechServer() as server:
        yield server


def refuse_third(request):
    return request.number == 3 and error(401, f"Bad key {KEY} for quokka")


def assert_each_chunk_paid_once(server, vault):
    assert list(Counter(server.finished()).values()) == [1] * 6
    text = vault.path(TRANSCRIPT).read_text()
    assert "status: done" in text and all(name in text for name in server.finished())


def test_a_retry_sends_no_finished_chunk_again(cli, vault, home, speech):
    speech.fault, env = refuse_third, speech.environment(**SIX_CHUNKS)
    failed = cli.run("process", six_sentences(vault), status=1, env=env)
    assert "refused the key" in failed.stderr and len(speech.requests) == 3

    [run] = cli.json("tasks", "--vault", vault.root)
    assert (run["state"], run["stage"], run["model"]) == ("failed", "transcription", speech.model)
    assert run["error"].startswith("call.flac: siliconflow refused the key")
    cli.run("tasks", "retry", run["id"][:8], env=env)
    assert_each_chunk_paid_once(speech, vault)
    [run] = cli.json("tasks", "--vault", vault.root)
    assert (run["state"], run["output"], run["error"]) == ("completed", TRANSCRIPT, None)
    assert "completed" in cli.run("tasks", "retry", run["id"], status=2).stderr

    wait_for(lambda: [task["state_name"] for task in tasks_of(run["id"])].count("Cached") == 2)
    assert api("POST", "/artifacts/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})
    for secret in KEY, "quokka":
        assert not files_holding(home, secret, but="index") and secret not in failed.stderr


def test_a_killed_command_is_marked_crashed_and_resumes(cli, vault, speech):
    speech.fault = lambda request: request.number == 3 and speech.stall()
    env = speech.environment(**SIX_CHUNKS)
    command = cli.start("transcribe", six_sentences(vault), env=env)
    wait_for(lambda: len(speech.requests) == 3)
    command.kill()
    cli.run("transcribe", "call.flac", env=env)
    assert_each_chunk_paid_once(speech, vault)
    assert [run["state_type"] for run in runs_of(vault)] == ["CRASHED", "COMPLETED"]


@linux_only("limits on a file's size")
def test_an_engine_that_cannot_write_points_to_the_disk(cli, vault, speech):
    engine, disk = [psutil.Process(cli.json("engine", "start")["pid"])], SizeLimit()
    speech.fault = lambda request: request.number == 3 and disk.fill(engine)
    env = speech.environment(**SIX_CHUNKS)
    try:
        for moment in "during the run", "before it":
            failed = cli.run("transcribe", six_sentences(vault), status=1, env=env)
            assert "the disk has room" in failed.stderr, moment
    finally:
        disk.free(engine)
    cli.run("transcribe", "call.flac", env=env)
    assert_each_chunk_paid_once(speech, vault)


def test_analysis_resumes_after_a_failure_and_after_a_kill(cli, vault, home):
    file = saved_transcript(vault, *long_talk(12))
    with ChatServer() as chat:
        env = chat.environment(chunk_characters=1000, workers=1)
        # Two requests read a stretch, so each fault comes at the start of one.
        chat.fault = lambda request: refuse_third(request) or (request.number == 6 and chat.stall())
        cli.run("analyze", file.path, status=1, env=env)
        assert file.properties()["analysis_status"] == "analysis_failed"
        command = cli.start("analyze", file.path, env=env)
        wait_for(lambda: len(chat.requests) == 6)
        command.kill()
        cli.run("analyze", file.path, env=env)
        assert len(chat.finished()) > 6 and set(Counter(chat.finished()).values()) == {1}
    assert len(lines_of(file, "Decisions")) == 12
    assert file.properties()["analysis_status"] == "analysis_done"
    assert not files_holding(home, "quokka", but="index")


def test_a_busy_provider_is_waited_for_within_one_run(cli, vault, speech):
    busy = {2: error(429, "slow down", retry_after="1"), 4: Response(b"<html></html>", 503)}
    speech.fault = lambda request: busy.get(request.number)
    cli.run("transcribe", six_sentences(vault), env=speech.environment(**SIX_CHUNKS))
    assert_each_chunk_paid_once(speech, vault)
    assert len(speech.requests) == 8


def test_a_damaged_or_pickled_checkpoint_is_redone_and_never_run(cli, vault, home, speech):
    class Trap:
        def __reduce__(self):
            return open, (str(vault.path("unpickled")), "w")

    speech.fault = lambda request: request.number == 4 and error(401, "no")
    env = speech.environment(**SIX_CHUNKS)
    cli.run("transcribe", six_sentences(vault), status=1, env=env)
    cut_off, pickled, _ = (home / "checkpoints").rglob("*.json")
    cut_off.write_bytes(cut_off.read_bytes()[:50])
    record = orjson.loads(pickled.read_bytes())
    record["metadata"]["serializer"] = {"type": "pickle", "picklelib": "cloudpickle"}
    record["result"] = base64.b64encode(pickle.dumps(Trap())).decode()
    pickled.write_bytes(orjson.dumps(record))
    assert cli.run("transcribe", "call.flac", env=env).stderr.count("is damaged") == 2
    assert len(speech.finished()) == 8 and not vault.path("unpickled").exists()


def test_changed_settings_use_no_old_checkpoint(cli, vault, speech):
    speech.fault, env = refuse_third, speech.environment(**SIX_CHUNKS)
    cli.run("transcribe", six_sentences(vault), status=1, env=env)
    cli.run("transcribe", "call.flac", "--language", "en", env=env)
    assert len(speech.finished()) == 8


def test_two_commands_on_one_recording_do_the_work_once(cli, vault, speech):
    def wait_for_the_other(request):
        wait_for(lambda: [run["state_type"] for run in runs_of(vault)].count("RUNNING") == 2)

    speech.fault = lambda request: request.number == 1 and wait_for_the_other(request)
    path, env = six_sentences(vault), speech.environment(**SIX_CHUNKS)
    both = [cli.start("process", path, env=env) for _ in range(2)]
    said = sorted(command.communicate(timeout=LIMIT_S)[0] for command in both)
    assert "transcript reused" in said[0] and "transcript written" in said[1]
    assert_each_chunk_paid_once(speech, vault)


def test_cancel_stops_a_command_and_keeps_its_chunks(cli, vault, home, speech):
    speech.fault = lambda request: request.number == 3 and speech.stall()
    command = cli.start("transcribe", six_sentences(vault), env=speech.environment(**SIX_CHUNKS))
    wait_for(lambda: len(speech.requests) == 3)
    assert cli.json("tasks", "cancel", runs_of(vault)[0]["id"])["state"] == "cancelled"
    assert "Cancelled" in command.communicate(timeout=LIMIT_S)[1] and command.returncode == 1
    assert len(list((home / "checkpoints").rglob("*.json"))) == 2


def test_a_block_chooses_the_provider_and_an_upload_needs_a_yes(cli, vault):
    write(vault, "a.vtt", vtt("Ana: We decided to leave."))
    with ChatServer("ollama") as chat:
        cli.run("blocks", "save", "analysis", "mine", env=chat.environment())
        assert ("mine", "ollama") in [(own["name"], own["provider"]) for own in cli.json("blocks")]
        env = {"ECHO_NOTES_PRIVACY__CONFIRM_UPLOADS": "true"}
        assert "--yes" in cli.run("process", "a.vtt", "--block", "mine", status=1, env=env).stderr
        assert not chat.requests
        cli.run("process", "a.vtt", "--block", "mine", "--yes", env=env)
    assert 'analysis_provider: "ollama"' in vault.path("a/a.transcript.md").read_text()


def test_the_link_from_tasks_leads_to_retry_and_cancel_in_the_prefect_ui(cli, vault):
    with SpeechServer("ollama") as speech:
        speech.fault = lambda r: refuse_third(r) or (r.number == 5 and speech.stall())
        cli.run("process", six_sentences(vault), status=1, env=speech.environment(**SIX_CHUNKS))
        [run] = cli.json("tasks", "--vault", vault.root)
        password = cli.json("engine", "open")["password"]
        with prefect_ui(run["url"], password) as page:

            def press(action):
                page.get_by_role("button", name="Open menu").first.click()
                page.get_by_role("menuitem", name=action).click()
                page.get_by_role("alertdialog").get_by_role("button").last.click()

            page.get_by_text("process call.flac").first.wait_for()
            press("Retry")
            wait_for(lambda: len(speech.requests) == 5)
            page.reload()
            press("Cancel")
            await_state(run["id"], "CANCELLED")
        cli.run("tasks", "retry", run["id"])
    assert_each_chunk_paid_once(speech, vault)
