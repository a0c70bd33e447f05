"""Live capture through the command, the capture process and the real engine."""

import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import soundfile

from echo_notes.audio.decode import Decoding, probe
from echo_notes.recording.capture.control import describe, latest
from echo_notes.recording.capture.session import Session
from tests.support.command import Command, wait_for
from tests.support.engine import runs_of
from tests.support.live_servers import AgentPlanServer, DeepgramServer, sentence
from tests.support.loopback import KEY
from tests.support.memory import edit, new_memory
from tests.support.notes import files_holding, write
from tests.support.pulse import Pulse
from tests.support.speech import RATE, echo_of, join, silence, speak, write_audio

DECISION = "We decided to move the launch to the second week of June."
pytestmark = pytest.mark.usefixtures("no_recording_outlives_its_test")


def status():
    return describe(latest())


def await_text(vault, text):
    wait_for(lambda: text in vault.path(status()["transcript"]).read_text())


def decoded(file, channel=None):
    return np.concatenate(list(Decoding(probe(file), channel)))


def likeness(recorded, played):
    """The correlation of `played` with the place in `recorded` that fits it best."""
    size = len(recorded) + len(played)
    fits = np.fft.irfft(np.fft.rfft(recorded, size) * np.fft.rfft(played, size).conj(), size)
    found = np.pad(recorded, (0, len(played)))[fits.argmax() :][: len(played)]
    return found @ played / (np.linalg.norm(found) * np.linalg.norm(played) + 1e-9)


def turns(cli, outcome):
    return cli.json("export", outcome["transcript"])["utterances"]


def test_from_the_microphone_through_agentplan_to_minutes_and_memory(cli, vault, home, tmp_path):
    new_memory(vault)
    note = write(vault, "Standup.md", "\ufeff# Standup\r\nMy own line")
    speech = write_audio(tmp_path / "speech.wav", speak(DECISION))
    with Pulse() as pulse, AgentPlanServer() as server:
        env = pulse.environment | server.environment()
        started = cli.json("live", "toggle", "standup", env=env)
        audio, transcript = vault.path(started["audio"]), vault.path(started["transcript"])
        assert audio.stat().st_size and "status: transcribing" in transcript.read_text()
        assert note.read_bytes().startswith(b"\xef\xbb\xbf# Standup\r\nMy own line\r\n\r\n![[")
        assert note.read_text().count("[[") == 2

        wait_for(lambda: status()["recogniser"] == "listening")
        playing = pulse.play(speech, "room")
        wait_for(lambda: status()["level_db"] > -40)
        await_text(vault, "> we agreed perhaps")
        assert "Already recording" in cli.run("live", "start", status=1, env=env).stderr
        assert "Level: microphone" in cli.run("live", "status").stdout
        assert cli.json("live", "open")["url"].startswith("obsidian://open?path=%2F")
        await_text(vault, sentence(2))
        edit(transcript, "ship item 1.", "ship the zebra.")
        note = note.rename(vault.path("Renamed.md"))
        playing.wait()
        time.sleep(0.5)

        assert cli.json("live", "pause")["state"] == "paused"
        wait_for(lambda: server.completed == 1)
        paused_at_s = status()["elapsed_s"]
        assert len(server.streams[0]) / 2 / RATE == pytest.approx(paused_at_s, abs=0.15)
        assert cli.json("live", "resume")["elapsed_s"] < paused_at_s + 1
        wait_for(lambda: status()["confirmed_s"] > paused_at_s + 0.5)
        [outcome] = cli.json("live", "toggle", env=env)

    sent = np.frombuffer(b"".join(server.streams), "<i2") / 32767
    assert likeness(sent, speak(DECISION)) > 0.9 and likeness(decoded(audio), speak(DECISION)) > 0.8
    assert probe(audio).duration_s == pytest.approx(len(sent) / RATE, abs=0.1)
    first, second, *_ = turns(cli, outcome)
    assert (first["speaker"], second["speaker"]) == ("Speaker 1", "Speaker 2")
    assert (second["start_s"], second["text"]) == (1, sentence(2))
    assert (outcome["note"], outcome["memory"]) == ("Renamed.md", "written")
    text = transcript.read_text()
    assert "ship the zebra." in text.split("### Decisions")[1].split("###")[0]
    assert "perhaps" not in text and "Realtime" not in text and note.read_text().count("[[") == 2
    assert [run["state_type"] for run in runs_of(vault)] == ["COMPLETED"]
    assert not files_holding(home, KEY) and not files_holding(home / "live", "ship item")


def test_two_inputs_are_two_channels_and_outlast_the_sound_server(cli, vault, tmp_path):
    mine, theirs = speak("Can you hear me?", "john"), speak("Yes, loud and clear.")
    with Pulse() as pulse, DeepgramServer() as server:
        cli.run("blocks", "save", "live", "cloud", env=server.environment())
        env = pulse.environment | {"ECHO_NOTES_LIVE__API_KEY": KEY}
        assert "call.monitor (system audio)" in cli.run("live", "devices", env=env).stdout
        wrong = env | {"ECHO_NOTES_LIVE__MICROPHONE": "monitor"}
        assert "fits call.monitor" in cli.run("live", "start", status=2, env=wrong).stderr
        env |= {"ECHO_NOTES_LIVE__SYSTEM_AUDIO": "default"}
        audio = vault.path(cli.json("live", "start", "--block", "cloud", env=env)["audio"])
        pulse.play(write_audio(tmp_path / "mine.wav", mine), "room").wait()
        time.sleep(0.5)
        pulse.stop()
        await_text(vault, "The microphone has vanished")
        pulse.start()
        wait_for(lambda: "vanished" not in str(status()["warnings"]))
        pulse.play(write_audio(tmp_path / "theirs.wav", theirs), "call").wait()
        [outcome] = cli.json("live", "stop")
    left, right = decoded(audio, 0), decoded(audio, 1)
    assert likeness(left, mine) > 0.8 and likeness(right, theirs) > 0.8
    assert likeness(left, theirs) < 0.5 and likeness(right, mine) < 0.5
    speakers = {turn["speaker"] for turn in turns(cli, outcome)}
    assert speakers == {"You", "Participant 1", "Participant 2"}


def test_the_local_recogniser_hears_a_call_without_its_echo(cli, vault, tmp_path):
    reply = speak("No, thank you.", "john")
    system = join(silence(0.5), speak(DECISION), silence(3))
    microphone = echo_of(system, 0.1, 0.7)
    microphone[-2 * RATE :][: len(reply)] += reply
    soundfile.write(call := tmp_path / "call.wav", np.column_stack([microphone, system]), RATE)
    env = {"ECHO_NOTES_LIVE__SYSTEM_AUDIO": "default", "ECHO_NOTES_LIVE__LANGUAGE": "en"}
    cli.run("live", "start", "--source", call, env=env)
    outcome = wait_for(lambda: status()["outcome"])  # it stops at the file's end
    theirs, mine = turns(cli, outcome)
    assert theirs["speaker"] == "Participant 1" and "second week of June" in theirs["text"]
    assert mine["speaker"] == "You" and "thank you" in mine["text"] and "June" not in mine["text"]
    assert outcome["analyses"] == {"work-minutes": "written"}


def test_a_dropped_connection_is_made_again_and_the_local_model_fills_the_gap(cli, vault, tmp_path):
    source = write_audio(tmp_path / "call.wav", join(silence(1.3), speak(DECISION), silence(60)))
    write(vault, "Echo Notes/Glossary.md", "- Shipitem\n")

    def drop_once(socket, heard_s):
        if len(server.streams) == 1 and heard_s > 1.1:
            server.sentence_s = 99 if heard_s < 5.6 else 1  # it confirms nothing more
            return heard_s >= 5.6 and (socket.close(1011), True)
        return False

    with AgentPlanServer() as server:
        server.fault = drop_once
        cli.run("live", "start", "--source", source, env=server.environment())
        await_text(vault, "broke. Connecting again.")
        await_text(vault, "Shipitem 2.")
        assert status()["recogniser"] == "listening" and not status()["warnings"]
        [outcome] = cli.json("live", "stop")
    said = [turn["text"] for turn in turns(cli, outcome)]
    assert said[0] == said[2] == "We agreed to Shipitem 1." and "week of June" in said[1]
    assert outcome["analyses"] and len(server.streams) == 2


def test_a_stalled_provider_and_then_a_kill_cost_no_audio_and_no_text(cli, vault, tmp_path):
    source = write_audio(tmp_path / "talk.wav", join(*[speak(DECISION)] * 20))
    with AgentPlanServer() as server:
        started = cli.json(
            "live", "start", "New note", "--source", source, env=server.environment()
        )
        server.fault = lambda socket, heard_s: heard_s > 2.5 and server.closing.wait()
        await_text(vault, sentence(2))
        wait_for(lambda: status()["elapsed_s"] > server.heard_s + 2)
        recorded_s = status()["elapsed_s"]
        psutil.Process(started["pid"]).kill()
        wait_for(lambda: not status()["recording"])
    audio = vault.path(started["audio"])
    assert len(decoded(audio)) / RATE > recorded_s - 0.5 and probe(audio).duration_s is None
    assert "Recovered Recordings/" in cli.run("config").stderr
    assert probe(audio).duration_s > recorded_s - 0.5
    outcome = wait_for(lambda: status()["outcome"])
    said = [turn["text"] for turn in turns(cli, outcome)]
    assert said[:2] == [sentence(1), sentence(2)] and "June" in said[2] and outcome["analyses"]
    assert vault.path("New note.md").read_text().count("[[") == 2


def test_a_refused_key_is_named_and_the_recording_goes_on(vault, tmp_path):
    cli, source = Command(vault.root), write_audio(tmp_path / "quiet.wav", silence(100))
    with AgentPlanServer() as server:
        env = server.environment(key="")
        assert "no live key" in cli.run("live", "start", status=2, env=env).stderr
        env = server.environment(key="wrong") | {"ECHO_NOTES_PRIVACY__CONFIRM_UPLOADS": "true"}
        assert "--yes" in cli.run("live", "start", status=1, env=env).stderr
        cli.run("live", "start", "--source", source, "--yes", env=env)
        await_text(vault, "refused the key")
    said = cli.run("live", "status").stdout
    assert said.startswith("Recording: ") and "keys set live volcengine-agentplan" in said
    assert KEY not in said and server.streams == []
    assert "live stop" in cli.run("forget", status()["audio"], "--yes", status=1).stderr


def test_a_private_note_is_recorded_without_the_provider(vault, tmp_path):
    cli, source = Command(vault.root), write_audio(tmp_path / "quiet.wav", silence(100))
    vault.path("Diary.md").write_text("#echo-notes-private\n")
    with AgentPlanServer() as server:
        said = cli.run("live", "start", "Diary", "--source", source, env=server.environment())
        wait_for(lambda: status()["elapsed_s"] > 0.5)
    assert "Diary.md is private" in said.stderr and server.streams == []
    assert Session.read_all()[-1].settings["live"]["provider"] == "local"


def test_a_start_that_cannot_record_says_why_and_leaves_nothing(vault, tmp_path):
    cli = Command(vault.root)
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    (tmp_path / "text.wav").write_text("No audio.")
    no_portaudio = {"PYTHONPATH": str(tmp_path)}
    (tmp_path / "alsa.conf").write_text("pcm.none { type hw card 99 }")
    no_cards = {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}
    for arguments, env, exit_status, cause in [
        (["stop"], {}, 1, "Nothing is being recorded"),
        (["start"], {"ECHO_NOTES_LIVE__MODEL": "tiyn"}, 2, "no speech model"),
        (["start", "Note"], no_portaudio, 1, "install libportaudio2"),
        (["start", "Note"], no_cards, 1, "No microphone was found"),
        (["start", "--source", tmp_path / "text.wav"], {}, 1, "Not audio"),
        (["start", tmp_path / "text.wav"], {"ECHO_NOTES_VAULT": str(vault.root)}, 2, "--source"),
    ]:
        assert cause in cli.run("live", *arguments, status=exit_status, env=env).stderr
    assert not vault.files and not Session.read_all()
    assert "Only `live` needs it" in cli.run("doctor", env=no_portaudio).stdout


def test_the_capture_process_never_imports_prefect():
    code = "import sys, live.__main__, live.local, live.streaming; exit('prefect' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
