"""Who spoke, and their names: real voices through CAM++ and the `tiny` model."""

import json
import wave

import pytest

import echo_notes
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.core.settings import SpeakerSettings
from echo_notes.core.settings.loading import save_setting
from echo_notes.speech.speakers.places import prints_file
from tests.support.loopback import KEY, Response
from tests.support.meeting import SENTENCES
from tests.support.memory import edit
from tests.support.notes import write
from tests.support.speech import RATE, join, music, speak, write_audio
from tests.support.speech_server import SpeechServer, seconds_of
from tests.support.stages import transcribed
from tests.support.voices import PLANNING, REVIEW, conversation, speaker_settings

A_TURN_A_CHUNK = list(zip(["linda", "john"] * 2, SENTENCES, strict=False))


@pytest.fixture
def heard(vault, monkeypatch):
    """Transcribes with speakers on, which is also how the commands are then set."""
    monkeypatch.setenv("ECHO_NOTES_TRANSCRIPTION__API_KEY", KEY)
    save_setting("speakers.enabled", "true")
    save_setting("speakers.model", speaker_settings().model)

    def hear(path, count=0, force=False, **settings):
        speakers = speaker_settings(count=count)
        settings = settings or {"model": "tiny", "language": "en"}
        return transcribed(vault, path, force=force, speakers=speakers, **settings).file

    return hear


@pytest.fixture
def notices():
    found = []
    with listening(lambda progress: progress.done is None and found.append(progress.text)):
        yield found


def speakers_of(file):
    transcript = file.read()
    return [transcript.speaker_name(turn.speaker_id) for turn in transcript.utterances]


def test_named_voices_are_recognised_later_until_the_name_is_undone(vault, heard, notices):
    first = heard(conversation(vault, "planning.wav", PLANNING, pause_s=0.2))
    assert speakers_of(first) == ["Speaker 1", "Speaker 2"] * 2
    starts = [turn.text.split()[0].strip(",.") for turn in first.read().utterances]
    assert starts == ["We", "That", "Thank", "The"]

    editor = echo_notes.Editor(first.file)
    for speaker in editor.speakers():
        with wave.open(speaker.clip) as clip:
            assert 3 < clip.getnframes() / RATE < 7 and speaker.turns == 2
        assert not speaker.clip.startswith(str(vault.root))
    editor.rename("1", "Ana")
    assert [voice["name"] for voice in echo_notes.voices()] == ["Ana"]
    later = heard(conversation(vault, "review.wav", REVIEW))
    assert speakers_of(later) == ["Speaker 1", "Ana"]
    assert [own.named_by for own in echo_notes.Editor(later.file).speakers()] == [None, "voice"]

    # Being recognised teaches nothing, so no print outlives the name.
    echo_notes.Editor(later.file).corrections()
    editor.reset("ana")
    assert speakers_of(first) == ["Speaker 1", "Speaker 2"] * 2 and echo_notes.voices() == []
    assert speakers_of(heard("review.wav", force=True)) == ["Speaker 1", "Speaker 2"]

    edit(first.file, "**Speaker 2", "**Ben")
    edit(first.file, "**Speaker 2", "**Ben")
    editor.corrections()
    assert echo_notes.delete_voice("ben") == 1
    editor.corrections()
    assert echo_notes.voices() == [] and "Ben" in speakers_of(first)

    prints_file(first.read().recording_id).write_text("{")
    assert speakers_of(heard("review.wav", force=True)) == ["Speaker 1", "Speaker 2"]
    assert "prints.json: This file is damaged" in notices[-1]
    with pytest.raises(EchoNotesError, match="damaged"):
        echo_notes.voices()


def test_a_wrong_count_does_not_divide_one_voice(vault, heard, notices):
    file = heard(conversation(vault, "alone.wav", PLANNING[::2]), count=4)
    assert set(speakers_of(file)) == {"Speaker 1"}
    assert "4 speakers were asked for, but its voices sound like 1" in notices[-1]


def test_a_second_of_speech_music_and_crosstalk(vault, heard):
    one, other = (speak(text, voice)[: 3 * RATE] for voice, text in PLANNING[:2])
    sounds = {"word": speak("Thank you."), "music": music(8), "both": join((one + other) / 2)}
    found = {
        name: set(speakers_of(heard(write_audio(vault.path(f"{name}.wav"), sound).name)))
        for name, sound in sounds.items()
    }
    assert found["word"] == {"Speaker 1"} and not found["music"] and 0 < len(found["both"]) < 3


def test_a_provider_without_speakers_gets_them_across_requests(vault, heard):
    path = conversation(vault, "call.wav", A_TURN_A_CHUNK, pause_s=2)
    with SpeechServer() as server:
        file = heard(path, **server.settings(chunk_s=5, workers=1))
    assert len(server.requests) == 4 and speakers_of(file) == ["Speaker 1", "Speaker 2"] * 2


def test_a_providers_speakers_are_joined_across_requests(vault, heard):
    path = conversation(vault, "call.wav", A_TURN_A_CHUNK, pause_s=2)
    with SpeechServer("mosi") as server:
        server.respond = lambda request: Response(
            {
                "text": "Hello.",
                "segments": [
                    {"start": 0, "end": seconds_of(request), "text": "Hello.", "speaker": "S01"}
                ],
            }
        )
        file = heard(path, **server.settings(chunk_s=5, workers=1))
    assert speakers_of(file) == ["Speaker 1", "Speaker 2"] * 2


@pytest.mark.parametrize(("content", "cause"), [(None, "no file"), (b"junk", "damaged")])
def test_without_the_model_the_transcript_still_comes(vault, notices, content, cause):
    model = write(vault, "model.onnx", content) if content else vault.path("gone.onnx")
    speakers = SpeakerSettings(model=str(model))
    path = conversation(vault, "a.wav", REVIEW[:1])
    file = transcribed(vault, path, speakers=speakers, model="tiny").file
    assert speakers_of(file) == [None] and "customers" in file.file.read_text()
    [line] = notices
    assert "not told apart" in line and cause in line


def test_the_commands(cli, vault):
    env = {"ECHO_NOTES_SPEAKERS__MODEL": speaker_settings().model}
    env["ECHO_NOTES_SPEAKERS__ENABLED"] = "true"
    path = conversation(vault, "planning.wav", PLANNING)
    [outcome] = cli.json("process", path, "--speakers", 2, env=env)
    note = outcome["transcript"]
    assert [own["name"] for own in cli.json("speakers", note)] == ["Speaker 1", "Speaker 2"]
    cli.run("speakers", "rename", note, "2", "Ben Li", env=env)
    assert "(Owner: Ben Li" in vault.path(note).read_text()
    assert "Ben Li" in json.dumps(cli.json("speakers", "voices"))
    assert (
        "Choose from Speaker 1, Ben Li" in cli.run("speakers", "reset", note, "9", status=2).stderr
    )
    assert cli.json("speakers", "delete", "--all") == {"deleted": 1}
