"""`dictate` through the real command, PulseAudio and a display."""

import os
import subprocess
from contextlib import contextmanager, suppress
from importlib.util import find_spec

import mss
import numpy as np
import pytest

from echo_notes.audio.decode import probe
from echo_notes.core.locks import is_held
from echo_notes.core.system import end_tree
from echo_notes.recording.dictation.control import Dictation, status
from tests.support.chat_server import ChatServer
from tests.support.command import Command, wait_for
from tests.support.notes import files_holding, write
from tests.support.pulse import Pulse
from tests.support.speech import hiss, speak, write_audio
from tests.support.speech_server import SpeechServer, seconds_of

SAID = "I need to send the budget on Tuesday, no wait, Wednesday."


@pytest.fixture
def command(vault, monkeypatch):
    """Dictation needs no engine."""
    monkeypatch.delenv("DISPLAY", raising=False)
    yield Command(vault.root)
    for dictation in Dictation.read_all():
        if is_held(dictation.owner):
            with suppress(ProcessLookupError):
                end_tree(dictation.pid)


@contextmanager
def display():
    started = ["Xvfb", "-displayfd", "1", "-screen", "0", "640x200x24", "-nolisten", "tcp"]
    with subprocess.Popen(started, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            name = f":{int(server.stdout.readline())}"
            with mss.MSS(display=name) as screen:
                yield name, lambda: np.array(screen.grab(screen.monitors[0]))[..., 2].max() > 0
        finally:
            server.terminate()


def notifications(folder):
    """The environment for a desktop that writes them to a file."""
    program = folder / "notify-send"
    program.write_text(f'#!/bin/sh\necho "$3" >> "{folder}/notified"\n')
    program.chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "ECHO_NOTES_LIVE__NOTIFY": "true"}


def answer(instructions, material):
    if "wikilinks" in instructions:
        return {"type": "task", "tags": ["finance"], "wikilinks": ["budget"]}
    return {"title": "Send the budget", "content": "I need to send the budget on Wednesday."}


def test_from_the_hotkey_to_a_linked_note(command, vault, home, tmp_path):
    write(vault, "Money/Budget.md", "")
    speech, tones = write_audio(tmp_path / "speech.wav", speak(SAID)), tmp_path / "tones.raw"
    with Pulse() as pulse, ChatServer(answer=answer) as model, display() as (name, shows_sign):
        env = pulse.environment | model.environment("chat") | notifications(tmp_path)
        monitor = ["parec", "-d", "call.monitor", "--format=float32le", "--latency-msec=50"]
        with tones.open("wb") as heard:
            listening = subprocess.Popen(monitor, stdout=heard, env=os.environ | env)

        def sounds():
            loud = np.flatnonzero(np.abs(np.fromfile(tones, "<f4")) > 0.05)
            return int((np.diff(loud, prepend=-(10**6)) > 50_000).sum())

        assert not shows_sign()
        assert command.json("dictate", env=env | {"DISPLAY": name})["state"] == "recording"
        if find_spec("_tkinter"):
            wait_for(shows_sign)
        wait_for(lambda: sounds() == 1)
        pulse.play(speech, "room").wait()
        assert status().state == "recording"
        result = command.json("dictate")
        wait_for(lambda: sounds() == 2 and not shows_sign())
    listening.wait()

    assert "Tuesday" in model.finished()[0] and result["links"] == ["Money/Budget.md"]
    expected = "> [!todo]\n> - [ ] I need to send the [[Budget|budget]] on Wednesday.\n"
    note = vault.path(result["note"]).read_text()
    assert expected in note and "Tuesday" in note and f"![[{result['audio']}]]" in note
    wait_for(lambda: "Send the budget" in (tmp_path / "notified").read_text())
    assert not list(home.rglob("*.webm")) and not (home / "engine").exists()


def test_a_limit_a_cancel_and_a_crash_with_ollama_and_no_display(command, vault, home, tmp_path):
    speech = write_audio(tmp_path / "speech.wav", speak(SAID))
    with Pulse() as pulse, SpeechServer("ollama-chat") as ollama:
        env, ollama.words = pulse.environment | ollama.environment(), lambda request: SAID
        command.run("dictate", env=env)
        wait_for(lambda: ollama.requests)
        assert ollama.requests[0].json["messages"] == []  # loaded before the user has finished
        assert command.json("dictate", "--cancel")["state"] == "cancelled"
        assert not list(home.rglob("*.webm"))

        command.run("dictate", env=env)
        pulse.play(speech, "room").wait()
        crashed = Dictation.read_all()[-1]
        end_tree(crashed.pid)
        wait_for(lambda: "cut short" in (status().error or ""))

        assert "interrupted dictation" in command.run("dictate", "--limit", 1, env=env).stderr
        wait_for(
            lambda: [each.result.state for each in Dictation.read_all()] == ["written", "empty"]
        )
    heard = [request for request in ollama.requests if request.json["messages"]]
    assert seconds_of(heard[-1]) > 2.5
    assert len(files_holding(vault.root, "budget on Wednesday")) == 1


def test_a_file_needs_no_key_and_a_failed_model_keeps_it(command, vault, tmp_path):
    speech = write_audio(tmp_path / "memo.m4a", speak(SAID))
    with ChatServer(answer=answer) as model:
        env = model.environment("chat", api_key="wrong")
        failed = command.json("dictate", "--source", speech, env=env, status=1)
    assert "Tuesday" in vault.path(failed["note"]).read_text()
    assert probe(vault.path(failed["audio"])).duration_s > 2

    result = command.json("dictate", "--source", failed["audio"])
    assert (result["type"], result["text"]) == ("task", "I need to send the budget on Wednesday.")
    assert vault.path(result["note"]).read_text().count("Tuesday") == 1, "As spoken, and once."


def test_bad_input_writes_nothing(command, vault, tmp_path):
    noise = write_audio(tmp_path / "hiss.wav", hiss(3))
    assert "No speech" in command.run("dictate", "--source", noise).stdout
    assert "No such file" in command.run("dictate", "--source", "gone.wav", status=2).stderr
    assert "microphone" in command.run("dictate", status=1).stderr.lower()
    assert status().state == "idle" and not vault.files
