"""Parts side by side: bounded memory, bisection, a fatal error, and a change of workers."""

from collections import Counter
from threading import Event
from unittest.mock import patch

from echo_notes.core.checkpoints import checkpoint_root
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.transcript import Phrase, spread
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.remote import RemoteRecogniser
from echo_notes.speech.speakers.labelling import SpeakerLabeller
from tests.support.command import LIMIT_S, wait_for
from tests.support.loopback import error
from tests.support.meeting import SENTENCES, six_sentences
from tests.support.speech import join, speak, write_audio
from tests.support.speech_server import SpeechServer, seconds_of


def long_call(vault, rounds):
    write_audio(vault.path("call.wav"), join(*map(speak, SENTENCES * rounds), pause_s=1))
    return "call.wav"


def test_checkpoints_survive_a_change_in_the_number_of_workers(cli, vault, monkeypatch):
    heard, is_broken = [], True

    def recognise(_, chunk):
        if is_broken and chunk.start_s > 1:
            wait_for(lambda: heard)  # or the first chunk might never be tried
            raise EchoNotesError("The recogniser is broken.")
        heard.append((chunk.start_s, chunk.end_s))
        return Recognised(phrases=(Phrase(words=spread("Hello.", chunk.start_s, chunk.end_s)),))

    monkeypatch.setattr(LocalRecogniser, "recognise", recognise)
    path = long_call(vault, 3)
    cli.run("transcribe", path, status=1, env={"ECHO_NOTES_TRANSCRIPTION__WORKERS": "2"})
    is_broken = False
    cli.run("transcribe", path, env={"ECHO_NOTES_TRANSCRIPTION__WORKERS": "3"})
    first, second = heard
    assert first[1] <= second[0]


def test_a_chunk_that_is_too_large_is_halved_and_a_retry_goes_on_with_the_halves(cli, vault):
    with SpeechServer() as speech:
        env, path = speech.environment(workers=1), long_call(vault, 2)
        speech.fault = lambda request: (
            (seconds_of(request) > 35 and error(413, "too large"))
            or (request.number == 3 and error(401, "no"))
        )
        cli.run("transcribe", path, status=1, env=env)
        cli.run("transcribe", path, env=env)
    assert [request.status for request in speech.requests] == [413, 200, 401, 200]
    text = vault.path("call/call.transcript.md").read_text()
    first, second = (text.index(name) for name in speech.finished())
    assert first < second


def test_after_a_fatal_error_nothing_starts_and_what_is_under_way_is_kept(cli, vault):
    def refuse_the_second_first(request):
        if request.number == 2:
            return error(401, "no")
        return wait_for(lambda: len(speech.requests) > 1 and speech.requests[1].status) and None

    with SpeechServer() as speech:
        speech.fault, env = refuse_the_second_first, speech.environment(chunk_s=6, workers=2)
        cli.run("transcribe", six_sentences(vault), status=1, env=env)
        assert len(speech.requests) <= 3
        speech.fault = lambda request: None
        cli.run("transcribe", "call.flac", env=env)
    assert list(Counter(speech.finished()).values()) == [1] * 6


def test_only_a_few_chunks_wait_in_memory_behind_a_slow_one(cli, vault, monkeypatch):
    from tasks import fan_out

    waited, may_answer, original = [], Event(), fan_out.as_completed

    def note_waiting(futures):
        if len(futures) == 1 and not may_answer.is_set():
            waited.append(len(speech.requests))
            may_answer.set()
        return original(futures)

    monkeypatch.setattr(fan_out, "as_completed", note_waiting)
    with SpeechServer() as speech:
        speech.fault = lambda request: request.number == 1 and may_answer.wait(LIMIT_S) and None
        cli.run("transcribe", long_call(vault, 2), env=speech.environment(chunk_s=6, workers=2))
    assert waited[0] <= 9 < len(speech.requests)


def test_a_saved_second_half_is_not_paid_for_again(cli, vault):
    def failing_on_the_first_half(recogniser, chunk, recognise=RemoteRecogniser.recognise):
        if chunk.start_s < 1 and chunk.length_s < 35:
            wait_for(lambda: len(speech.requests) == 2)
            raise EchoNotesError("The recogniser is broken.")
        return recognise(recogniser, chunk)

    with SpeechServer() as speech:
        env, path = speech.environment(workers=2), long_call(vault, 2)
        speech.fault = lambda request: seconds_of(request) > 35 and error(413, "too large")
        with patch.object(RemoteRecogniser, "recognise", failing_on_the_first_half):
            cli.run("transcribe", path, status=1, env=env)
        cli.run("transcribe", path, env=env)
    assert [request.status for request in speech.requests] == [413, 200, 200]


def test_finished_chunks_are_merged_before_more_are_decoded(cli, vault, monkeypatch):
    merged, held, cut = [], [], RemoteRecogniser.chunks

    def slow_decoding(*arguments):
        for number, chunk in enumerate(cut(*arguments)):
            wait_for(lambda number=number: len(list(checkpoint_root().rglob("*.json"))) == number)
            held.append(number - len(merged))
            yield chunk

    monkeypatch.setattr(RemoteRecogniser, "chunks", slow_decoding)
    monkeypatch.setattr(SpeakerLabeller, "add", lambda _, chunk, phrases: merged.append(chunk))
    with SpeechServer() as speech:
        cli.run("transcribe", long_call(vault, 2), env=speech.environment(chunk_s=6, workers=4))
    assert len(held) > 8 and max(held) <= 5
