"""Who spoke, and their names: real voices through CAM++, mostly with scripted words."""

import json
import wave
from unittest.mock import patch

import numpy as np
import pytest

import echo_notes
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.core.settings import SpeakerSettings
from echo_notes.core.settings.loading import save_setting
from echo_notes.core.transcript import Phrase, Word
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.speakers.encoder import VoiceEncoder
from echo_notes.speech.speakers.paths import prints_file
from tests.support.loopback import KEY, Response
from tests.support.meeting import SENTENCES
from tests.support.memory import edit
from tests.support.notes import write
from tests.support.speech import RATE, join, music, speak, write_audio
from tests.support.speech_server import SpeechServer, seconds_of
from tests.support.stages import transcribed
from tests.support.voices import PLANNING, REVIEW, conversation, speaker_settings

A_TURN_A_CHUNK = list(zip(["linda", "john"] * 2, SENTENCES, strict=False))
VECTORS = {}


@pytest.fixture
def transcribe(vault, monkeypatch):
    """Transcribes with speakers on, which is also how the commands are then set."""
    monkeypatch.setenv("ECHO_NOTES_TRANSCRIPTION__API_KEY", KEY)
    save_setting("speakers.enabled", "true")
    save_setting("speakers.model", speaker_settings().model)

    def run(path, count=0, **settings):
        speakers = speaker_settings(count=count)
        settings = settings or {"model": "tiny", "language": "en"}
        return transcribed(vault, path, force=True, speakers=speakers, **settings).file

    return run


@pytest.fixture
def scripted(vault, monkeypatch, transcribe):
    """Transcribes a short conversation without Whisper. A sound is embedded only once."""
    embed = VoiceEncoder.embed

    def embed_once(encoder, samples):
        if (key := hash(samples.tobytes())) not in VECTORS:
            VECTORS[key] = embed(encoder, samples)
        return VECTORS[key]

    def run(path, turns, count=0):
        result = Recognised(phrases=(Phrase(words=tuple(evenly_timed(turns))),))
        monkeypatch.setattr(LocalRecogniser, "recognise", lambda *_: result)
        return transcribe(conversation(vault, path, turns), count)

    monkeypatch.setattr(VoiceEncoder, "embed", embed_once)
    return run


def evenly_timed(turns, pause_s=0.5):
    start_s = 0
    for voice, text in turns:
        words, end_s = text.split(), start_s + len(speak(text, voice)) / RATE
        edges = np.linspace(start_s, end_s, len(words) + 1).tolist()
        yield from map(Word, (f" {word}" for word in words), edges, edges[1:])
        start_s = end_s + pause_s


@pytest.fixture
def notices():
    found = []
    with listening(lambda progress: progress.done is None and found.append(progress.text)):
        yield found


def speakers_of(file):
    transcript = file.read()
    return [transcript.speaker_name(turn.speaker_id) for turn in transcript.utterances]


def test_turns_begin_at_the_word_where_the_voice_changes(vault, transcribe):
    file = transcribe(conversation(vault, "planning.wav", PLANNING, pause_s=0.2))
    assert speakers_of(file) == ["Speaker 1", "Speaker 2"] * 2
    starts = [turn.text.split()[0].strip(",.") for turn in file.read().utterances]
    assert starts == ["We", "That", "Thank", "The"]


def test_each_speaker_gets_a_short_clip_outside_the_vault(vault, scripted):
    first, second = echo_notes.Editor(scripted("planning.wav", PLANNING).file).speakers()
    for speaker in first, second:
        with wave.open(speaker.clip) as clip:
            assert 3 < clip.getnframes() / RATE < 7 and speaker.turns == 2
        assert not speaker.clip.startswith(str(vault.root))


def test_a_named_voice_is_recognised_in_a_later_recording(scripted):
    echo_notes.Editor(scripted("planning.wav", PLANNING).file).rename("1", "Ana")
    assert [voice["name"] for voice in echo_notes.voices()] == ["Ana"]
    later = scripted("review.wav", REVIEW)
    assert speakers_of(later) == ["Speaker 1", "Ana"]
    assert [own.named_by for own in echo_notes.Editor(later.file).speakers()] == [None, "voice"]


def test_no_print_outlives_its_name_even_if_the_voice_was_recognised_since(scripted):
    first = scripted("planning.wav", PLANNING)
    (editor := echo_notes.Editor(first.file)).rename("1", "Ana")
    echo_notes.Editor(scripted("review.wav", REVIEW).file).corrections()
    editor.reset("ana")
    assert speakers_of(first) == ["Speaker 1", "Speaker 2"] * 2 and echo_notes.voices() == []
    assert speakers_of(scripted("review.wav", REVIEW)) == ["Speaker 1", "Speaker 2"]


def test_a_deleted_print_is_not_taken_again_from_a_typed_name(scripted):
    file = scripted("planning.wav", PLANNING)
    edit(file.file, "**Speaker 2", "**Ben")
    edit(file.file, "**Speaker 2", "**Ben")
    (editor := echo_notes.Editor(file.file)).corrections()
    assert echo_notes.delete_voice("ben") == 1
    editor.corrections()
    assert echo_notes.voices() == [] and "Ben" in speakers_of(file)


def test_damaged_prints_are_reported_and_stop_no_transcript(scripted, notices):
    prints_file("another recording").parent.mkdir(parents=True)
    prints_file("another recording").write_text("{")
    assert speakers_of(scripted("review.wav", REVIEW)) == ["Speaker 1", "Speaker 2"]
    assert "prints.json: This file is damaged" in notices[-1]
    with pytest.raises(EchoNotesError, match="damaged"):
        echo_notes.voices()


def test_a_wrong_count_does_not_divide_one_voice(scripted, notices):
    file = scripted("alone.wav", PLANNING[::2], count=4)
    assert set(speakers_of(file)) == {"Speaker 1"}
    assert "4 speakers were asked for, but its voices sound like 1" in notices[-1]


def test_a_second_of_speech_music_and_crosstalk(vault, transcribe):
    one, other = (speak(text, voice)[: 3 * RATE] for voice, text in PLANNING[:2])
    sounds = {"word": speak("Thank you."), "music": music(8), "both": join((one + other) / 2)}
    found = {
        name: set(speakers_of(transcribe(write_audio(vault.path(f"{name}.wav"), sound).name)))
        for name, sound in sounds.items()
    }
    assert found["word"] == {"Speaker 1"} and not found["music"] and 0 < len(found["both"]) < 3


def test_a_provider_without_speakers_gets_them_across_requests(vault, transcribe):
    path = conversation(vault, "call.wav", A_TURN_A_CHUNK, pause_s=2)
    with SpeechServer() as server:
        file = transcribe(path, **server.settings(chunk_s=5, workers=1))
    assert len(server.requests) == 4 and speakers_of(file) == ["Speaker 1", "Speaker 2"] * 2


def test_a_providers_speakers_are_joined_across_requests(vault, transcribe):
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
        file = transcribe(path, **server.settings(chunk_s=5, workers=1))
    assert speakers_of(file) == ["Speaker 1", "Speaker 2"] * 2


@pytest.mark.parametrize(("content", "cause"), [(None, "no file"), (b"junk", "damaged")])
def test_without_the_model_the_transcript_still_comes(vault, notices, monkeypatch, content, cause):
    result = Recognised(phrases=(Phrase(words=tuple(evenly_timed(REVIEW[:1]))),))
    monkeypatch.setattr(LocalRecogniser, "recognise", lambda *_: result)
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


def test_a_voice_that_talks_over_another_is_marked_at_its_time(vault, transcribe):
    first, second = (speak(text, voice) for voice, text in PLANNING[:2])
    long = join(speak(PLANNING[2][1]), first, pause_s=0.1)
    long[2 * RATE : 5 * RATE] += 0.6 * second[: 3 * RATE]
    path = write_audio(vault.path("a.wav"), join(first, second, long / 1.6)).name
    words = tuple(evenly_timed([*PLANNING[:3], PLANNING[0]]))
    with patch.object(
        LocalRecogniser, "recognise", lambda *_: Recognised(phrases=(Phrase(words=words),))
    ):
        transcript = transcribe(path).read()
    [turn] = (turn for turn in transcript.utterances if "[crosstalk]" in turn.text)
    assert transcript.speaker_name(turn.speaker_id) == "Speaker 2"
    assert 0 < turn.words[-1].middle_s - (len(first) + len(second)) / RATE - 3 < 3
