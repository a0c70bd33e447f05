"""What a `process` run shows in Prefect: its stages, their edges, its log and its failures."""

import signal
from collections import Counter

import pytest

from echo_notes.core.errors import EchoNotesError
from tests.support.chat_server import ChatServer
from tests.support.command import LIMIT_S, wait_for
from tests.support.engine import log_of, runs_of, tasks_of
from tests.support.loopback import error
from tests.support.meeting import SIX_CHUNKS, long_talk, six_sentences
from tests.support.memory import new_memory
from tests.support.notes import files_holding, vtt, write
from tests.support.speech import join, speak, write_audio
from tests.support.speech_server import SpeechServer
from tests.support.systems import posix_only

EDGES = {
    ("plan chunks", "transcribe chunk"),
    ("transcribe chunk", "find speakers"),
    ("find speakers", "assemble"),
    ("assemble", "link note"),
    ("link note", "plan stretches"),
    ("plan stretches", "read stretch"),
    ("read stretch", "synthesise"),
    ("synthesise", "write minutes"),
    ("synthesise", "extract memory"),
    ("write minutes", "index"),
}
STAGES = {stage for edge in EDGES for stage in edge}
STEPS = {
    "find speakers": "echo_notes.speech.transcription.Transcription.find_speakers",
    "assemble": "echo_notes.speech.transcription.Transcription.assemble",
    "link note": "tasks.transcription.link_from_note",
    "read stretch": "echo_notes.minutes.digest.plan.DigestPlan.do",
    "synthesise": "echo_notes.minutes.digest.plan.DigestPlan.synthesise",
    "write minutes": "echo_notes.minutes.plan.MinutesPlan.write",
    "extract memory": "echo_notes.memory.extract.plan.Extraction.store",
}


@pytest.fixture
def providers(cli, vault, monkeypatch):
    """A recording of two chunks, in a vault with memory and a provider for speech and minutes."""
    new_memory(vault)
    write_audio(vault.path("call.flac"), join(speak("Good morning."), speak("Hello."), pause_s=1))
    with SpeechServer() as speech, ChatServer() as chat:
        for name, value in (speech.environment(chunk_s=2) | chat.environment()).items():
            monkeypatch.setenv(name, value)
        yield speech, chat


def stage_of(task):
    return next(stage for stage in STAGES if task["name"].startswith(stage))


def finished_tasks(run_id):
    def all_once_recorded():
        tasks = tasks_of(run_id)
        is_whole = all(task["state_type"] == "COMPLETED" for task in tasks)
        return is_whole and set(map(stage_of, tasks)) == STAGES and tasks

    return wait_for(all_once_recorded)


def test_the_graph_has_every_stage_with_its_edges_and_a_line_in_the_log(cli, providers):
    [outcome] = cli.json("process", "call.flac")
    tasks = finished_tasks(outcome["run_id"])
    stages = {task["id"]: stage_of(task) for task in tasks}
    edges = {
        (stages[upstream["id"]], stage_of(task))
        for task in tasks
        for inputs in task["task_inputs"].values()
        for upstream in inputs
    }
    assert edges >= EDGES

    def stages_in_the_log():
        own = (line for line in log_of(outcome["run_id"]) if " state " not in line["message"])
        return {stages.get(line["task_run_id"]) for line in own}

    wait_for(lambda: stages_in_the_log() >= STAGES)


@pytest.mark.parametrize("stage", STEPS)
def test_a_retry_redoes_nothing_before_the_stage_that_failed(cli, providers, monkeypatch, stage):
    def fail(*_):
        raise EchoNotesError(f"The stage {stage} is broken.")

    with monkeypatch.context() as broken:
        broken.setattr(STEPS[stage], fail)
        [failed] = cli.json("process", "call.flac", status=1)
    assert f"The stage {stage} is broken." in failed["error"]
    [retried] = cli.json("tasks", "retry", failed["run_id"])
    assert retried["analyses"] and retried["candidates"]
    for server in providers:
        assert set(Counter(server.finished()).values()) == {1}
    assert retried["transcription"] == ("reused" if failed["transcription"] else "written")


def test_each_failed_stage_is_reported_and_the_first_is_blamed(cli, vault):
    new_memory(vault)
    write(vault, "call.vtt", vtt(*long_talk(1)))
    with ChatServer() as minutes, ChatServer("ollama") as memory:
        minutes.fault = lambda request: error(401, "no")
        memory.fault = lambda request: error(404, "no such model")
        cli.run(
            "process",
            "call.vtt",
            status=1,
            env=minutes.environment() | memory.environment("memory"),
        )
    [run] = cli.json("tasks", "--vault", vault.root)
    assert (run["stage"], run["provider"]) == ("analysis", minutes.provider)
    first, second = run["error"].split(" Memory: ")
    assert first.startswith("Minutes: ") and "refused the key" in first and "ollama" in second


def test_an_unexpected_error_logs_its_frames_but_no_content(cli, vault, home, monkeypatch):
    def broken_step(plan, template):
        raise KeyError(plan.file.read().utterances[0].text)

    monkeypatch.setattr(STEPS["write minutes"], broken_step)
    write(vault, "call.vtt", vtt("Ana: We decided to buy a wombat."))
    [failed] = cli.json("process", "call.vtt", status=1)
    assert "Unexpected KeyError" in failed["error"]
    wait_for(lambda: "in broken_step" in str(log_of(failed["run_id"])))
    assert not files_holding(home / "engine", "buy a wombat")


@posix_only("Ctrl-C for one process")
def test_ctrl_c_cancels_the_run_and_says_how_to_go_on(cli, vault):
    with SpeechServer() as speech:
        speech.fault = lambda request: request.number == 3 and speech.stall()
        env = speech.environment(**SIX_CHUNKS)
        command = cli.start("transcribe", six_sentences(vault), env=env)
        wait_for(lambda: len(speech.requests) == 3)
        command.send_signal(signal.SIGINT)
        said = command.communicate(timeout=LIMIT_S)[1]
        [run] = runs_of(vault)
        assert run["state_type"] == "CANCELLED" and f"tasks retry {run['id'][:8]}`" in said
        cli.run("tasks", "retry", run["id"][:8], env=env)
    assert len(speech.finished()) == 6


def test_a_forced_retry_reads_again_although_memory_has_read_meanwhile(cli, vault):
    new_memory(vault)
    write(vault, "call.vtt", vtt(*long_talk(1)))
    with ChatServer() as minutes, ChatServer("ollama") as memory:
        env = minutes.environment() | memory.environment("memory")
        cli.run("process", "call.vtt", env=env)
        once, minutes.fault = len(minutes.finished()), lambda request: error(401, "no")
        [failed] = cli.json("process", "call.vtt", "--force", status=1, env=env)
        minutes.fault = lambda request: None
        cli.run("tasks", "retry", failed["run_id"], env=env)
    assert failed["memory"] == "written" and len(minutes.finished()) == 2 * once
