import numpy as np
import pytest

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.vault.transcript_file import TranscriptFile
from tests.support.loopback import KEY, Response, error
from tests.support.meeting import SIX_CHUNKS, six_sentences
from tests.support.speech import join, silence, speak, write_audio
from tests.support.speech_server import MODELS, SpeechServer, name_of, seconds_of
from tests.support.stages import transcribed


@pytest.fixture(autouse=True)
def key(home, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_TRANSCRIPTION__API_KEY", KEY)


def through(server, vault, path=None, **settings):
    return transcribed(vault, path or six_sentences(vault), **server.settings(**settings)).file


def long_recording(vault, sentences):
    sentence = speak("This is the first thing that we should talk about this morning.")
    return write_audio(vault.path("long.wav"), join(*[sentence] * sentences, pause_s=0.4)).name


def text_of(file):
    return " ".join(utterance.text for utterance in file.read().utterances)


@pytest.mark.parametrize("provider", [name for name in MODELS if name != "lm-studio"])
def test_each_provider_gives_a_timed_transcript(vault, provider):
    with SpeechServer(provider) as server:
        file = through(server, vault, **SIX_CHUNKS)
    turns = [turn for turn in file.read().utterances if "quokka" in turn.text]
    assert [turn.text for turn in turns] == [
        f"We agreed to ship quokka {name}." for name in server.finished()
    ]
    pace_s = (file.read().duration_s + 2) / 6
    assert [turn.start_s for turn in turns] == pytest.approx(np.arange(6) * pace_s, abs=1)
    assert provider.startswith("ollama") or "trace-6" in file.properties()["trace_id"]


@pytest.mark.parametrize("provider", ["aliyun-bailian", "ollama"])
def test_a_chunk_setting_cannot_pass_the_providers_limit(vault, provider):
    with SpeechServer(provider) as server:
        through(server, vault, long_recording(vault, 75), chunk_s=3600)
    assert {request.status for request in server.requests} == {200}
    assert sum(map(seconds_of, server.requests)) > 240


def test_mosi_speakers_are_not_taken_for_the_same_across_requests(vault):
    with SpeechServer("mosi") as server:
        transcript = through(server, vault, chunk_s=15).read()
    assert len(server.requests) == 2
    assert list(transcript.speakers.values()) == [f"Speaker {n}" for n in (1, 2, 3, 4)]
    assert transcript.utterances[-1].end_s <= transcript.duration_s


def test_plain_mosi_asks_for_no_speakers(vault):
    with SpeechServer("mosi", "moss-transcribe") as server:
        assert not through(server, vault).read().speakers
    assert server.requests[0].form["version"] == b"moss-transcribe-v1"


def test_a_model_without_times_is_asked_again_for_plain_json(vault):
    with SpeechServer("custom-openai-compatible", "gpt-transcribe") as server:
        assert "quokka" in text_of(through(server, vault))


def test_lm_studio_is_said_to_serve_no_transcription(vault):
    with SpeechServer("lm-studio") as server, pytest.raises(EchoNotesError, match="serves no tra"):
        through(server, vault)


def test_only_the_refused_chunk_is_halved(vault):
    with SpeechServer() as server:
        server.fault = lambda request: request.number == 1 and error(413, "too large")
        text = text_of(through(server, vault, long_recording(vault, 20), chunk_s=50, workers=1))
    whole, first, second, _ = map(seconds_of, server.requests)
    assert first + second == pytest.approx(whole, abs=0.1)
    assert [word.strip(".") for word in text.split()[5::6]] == server.finished()


def test_after_a_fatal_error_no_further_upload_starts(vault):
    with SpeechServer() as server, pytest.raises(EchoNotesError, match="quota or balance"):
        server.fault = lambda request: request.number == 2 and error(402, "no credit")
        through(server, vault, **SIX_CHUNKS)
    assert [request.status for request in server.requests] == [200, 402]


def test_the_draft_grows_and_stays_after_a_failure(vault):
    file = TranscriptFile(vault, "call/call.transcript.md")
    with SpeechServer() as server, pytest.raises(EchoNotesError, match="refused the key"):
        server.fault = lambda request: request.number == 3 and error(401, KEY)
        through(server, vault, **SIX_CHUNKS)
    text = file.file.read_text()
    assert all(name in text for name in server.finished()) and len(server.finished()) == 2
    assert file.properties()["status"] == "failed" and KEY not in text


def test_a_loop_is_flagged_and_the_rest_kept(vault):
    with SpeechServer() as server:
        server.words = lambda request: (
            "Thank you for watching. " * 40 if request.number == 2 else f"Part {name_of(request)}."
        )
        file = through(server, vault, **SIX_CHUNKS)
    assert text_of(file).count("Thank you") <= 1 and server.finished()[-1] in text_of(file)
    assert len(server.requests) > 6 or "[!warning]" in file.file.read_text()


def test_chinese_comes_in_one_script(vault):
    with SpeechServer() as server:
        server.words = lambda request: "會議开始。" if request.number % 2 else "会议结束。"
        assert text_of(through(server, vault, **SIX_CHUNKS)).count("会议") == 6


def test_no_words_for_speech_is_no_finished_transcript(vault):
    with SpeechServer() as server, pytest.raises(EchoNotesError, match="no words"):
        server.fault = lambda request: Response({"text": "<|nospeech|>❓"})
        through(server, vault)


def test_silence_is_not_uploaded(vault):
    write_audio(vault.path("quiet.wav"), silence(20))
    with SpeechServer() as server:
        assert not through(server, vault, "quiet.wav").read().utterances
    assert not server.requests


def test_a_missing_key_names_the_command_that_sets_it(vault, monkeypatch):
    monkeypatch.delenv("ECHO_NOTES_TRANSCRIPTION__API_KEY")
    with SpeechServer() as server, pytest.raises(UsageError, match="keys set transcription sili"):
        through(server, vault)
