"""The streaming recognisers against loopback servers, with each way that those can fail."""

import numpy as np
import pytest

from echo_notes.core.errors import EchoNotesError, TransientError
from echo_notes.core.settings.loading import load_settings
from echo_notes.recording.capture.session import Segment
from echo_notes.setup.doctor import check_setup
from live.recogniser import AudioStream, Interim
from live.streaming import StreamingRecogniser
from tests.support.live_servers import AgentPlanServer, DeepgramServer, error_frame, sentence
from tests.support.loopback import KEY
from tests.support.speech import tone

AUDIO = tone(2.1)


@pytest.fixture(params=[AgentPlanServer, DeepgramServer])
def server(request, monkeypatch):
    monkeypatch.setattr("live.streaming.MIN_PACKET_GAP_S", 0)
    with request.param() as running:
        for name, value in running.environment().items():
            monkeypatch.setenv(name, value)
        yield running


def recognise(events, start_s=0.0):
    stream = AudioStream(0, start_s)
    stream.put(AUDIO)
    stream.close()
    StreamingRecogniser(load_settings().live, "zh").recognise(stream, events.append)
    return events


def phrases(events):
    return [phrase for event in events if isinstance(event, Segment) for phrase in event.phrases]


def texts(events):
    return ["".join(word.text for word in phrase.words) for phrase in phrases(events)]


def test_every_sample_is_sent_and_sentences_come_back_timed_with_speakers(server):
    server.repeats_all = True
    events = recognise([], start_s=60)
    [pcm] = server.streams
    assert np.allclose(np.frombuffer(pcm, "<i2") / 32767, AUDIO, atol=1e-4)
    assert texts(events) == [sentence(1), sentence(2)] and Interim(0, "we agreed perhaps") in events
    first, second = phrases(events)
    assert first.speaker != second.speaker
    assert (second.words[0].start_s, second.words[-1].end_s) == (61, 61.9)
    assert events[-1].end_s == 62.1 and server.completed == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda socket: socket.close(1011), "broke"),
        (lambda socket: socket.send(b"\x11\x91\x11"), "malformed frame"),
        (lambda socket: socket.send('{"type": "Results", "channel": 3}'), "malformed frame"),
    ],
)
def test_a_failure_is_named_as_passing_and_keeps_what_was_confirmed(server, fault, cause):
    server.fault = lambda socket, heard_s: heard_s > 1.5 and (fault(socket), True)
    events = []
    with pytest.raises(TransientError, match=cause):
        recognise(events)
    assert texts(events) == [sentence(1)] and len(server.streams) == 1


@pytest.mark.parametrize("server", [AgentPlanServer], indirect=True)
def test_an_error_frame_is_explained_without_its_text(server):
    server.fault = lambda socket, _: (socket.send(error_frame(45000292)), True)
    with pytest.raises(EchoNotesError, match="quota is spent") as raised:
        recognise([])
    assert KEY not in str(raised.value) and "zebra" not in str(raised.value)
    assert not isinstance(raised.value, TransientError)


def test_a_provider_that_falls_silent_is_given_up(server, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_LIVE__TIMEOUT_S", "0.3")
    server.fault = lambda *_: server.closing.wait()
    with pytest.raises(EchoNotesError, match="did not answer"):
        recognise([])


def test_a_redirect_does_not_take_the_key_elsewhere(server):
    with type(server)() as other:

        def redirect(socket):
            response = socket.respond(302, "")
            response.headers["Location"] = other.url
            return response

        server.refusal = redirect
        with pytest.raises(EchoNotesError, match=r"live\.base_url"):
            recognise([])
    assert other.streams == []


def test_doctor_tries_the_key_only_when_told_and_sends_no_audio(server, vault, monkeypatch):
    monkeypatch.setattr("echo_notes.setup.doctor.chosen_inputs", list)
    monkeypatch.setenv("ECHO_NOTES_SPEAKERS__ENABLED", "false")

    def live_checks(connect):
        return [check for check in check_setup(vault.root, connect) if check.name == "live"]

    if server.provider == "deepgram":
        assert live_checks(connect=False)[0].status == "ok" and server.streams == []
        assert "took the connection" in live_checks(connect=True)[-1].detail
    else:
        monkeypatch.setenv("ECHO_NOTES_LIVE__API_KEY", "wrong")
        refused = live_checks(connect=True)[-1]
        assert refused.status == "failed" and "keys set live volcengine" in refused.detail
    assert server.heard_s == 0
