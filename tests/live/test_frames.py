"""AgentPlan's binary frames, and what both streaming dialects make of a message."""

import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.models.providers.endpoint import Endpoint
from live.agentplan import AgentPlan
from live.agentplan_frames import (
    MAX_PAYLOAD_BYTES,
    Frame,
    Kind,
    MalformedFrameError,
    decode,
    encode,
)
from live.deepgram import Deepgram
from tests.support.live_servers import result_frame

ENDPOINT = Endpoint("live", "provider", "nova-3", "ws://127.0.0.1:9/v1/listen", "key")
_SHARED = st.binary(max_size=300), st.none() | st.integers(-(2**31), 2**31 - 1), st.booleans()
frames = st.builds(
    Frame, st.sampled_from([Kind.CONFIG, Kind.AUDIO, Kind.RESULT]), *_SHARED, st.none()
) | st.builds(Frame, st.just(Kind.ERROR), *_SHARED, st.integers(0, 2**32 - 1))


@given(frames)
def test_a_frame_survives_the_round_trip(frame):
    assert decode(encode(frame)) == frame


@given(frames, st.data())
def test_a_frame_that_is_cut_or_lengthened_is_malformed(frame, data):
    whole = encode(frame)
    cut = whole[: data.draw(st.integers(0, len(whole) - 1))]
    for wrong in cut, whole + data.draw(st.binary(min_size=1)):
        with pytest.raises(MalformedFrameError):
            decode(wrong)


@given(frames, st.data())
def test_a_changed_byte_never_passes_for_other_content(frame, data):
    changed = bytearray(encode(frame))
    changed[data.draw(st.integers(4, len(changed) - 1))] ^= data.draw(st.integers(1, 255))
    with suppress(MalformedFrameError):
        assert decode(bytes(changed)).payload == frame.payload


@given(st.binary(min_size=2, max_size=2), st.binary(max_size=20), st.booleans())
def test_any_bytes_are_a_frame_or_malformed(head, rest, is_sized):
    size = len(rest).to_bytes(4, "big") * is_sized
    with suppress(MalformedFrameError):
        frame = decode(b"\x11" + head + b"\0" + size + rest)
        assert decode(encode(frame)) == frame


@pytest.mark.parametrize(
    ("wire", "frame"),
    [
        ("11111000 00000001 00000002 7b7d", Frame(Kind.CONFIG, b"{}", 1)),
        ("11230100 fffffffd 00000000", Frame(Kind.AUDIO, b"", -3, True)),
        ("11f01000 02aea591 00000002 7b7d", Frame(Kind.ERROR, b"{}", None, False, 45000081)),
        # A longer header and an event number, which are both skipped.
        ("12951000 aaaaaaaa 00000007 00000096 00000002 7b7d", Frame(Kind.RESULT, b"{}", 7)),
    ],
)
def test_the_documented_layouts_are_read(wire, frame):
    assert decode(bytes.fromhex(wire)) == frame


def test_a_payload_that_inflates_past_the_limit_is_refused():
    payload = gzip.compress(bytes(MAX_PAYLOAD_BYTES + 1), 1)
    with pytest.raises(MalformedFrameError):
        decode(bytes.fromhex("11901100") + len(payload).to_bytes(4) + payload)


_TIMED = {"text": st.text("ab 好，.İ", max_size=8)} | dict.fromkeys(
    ["start_time", "end_time"], st.integers(-1, 9000)
)
utterances = st.fixed_dictionaries(
    _TIMED | {"definite": st.just(True), "words": st.lists(st.fixed_dictionaries(_TIMED))}
)


@given(utterances)
def test_a_definite_sentence_keeps_its_text_whatever_its_timed_words_say(utterance):
    heard = AgentPlan(ENDPOINT, "auto").read(result_frame({"result": {"utterances": [utterance]}}))
    words = [word for phrase in heard.phrases for word in phrase.words]
    assert "".join(word.text for word in words) == utterance["text"].strip()
    assert all(0 <= word.start_s <= word.end_s for word in words)


def test_deepgram_joins_chinese_words_without_spaces():
    words = [{"word": text, "start": n, "end": n + 1} for n, text in enumerate(["我們", "同意"])]
    channel = {"alternatives": [{"transcript": "我們 同意", "words": words}]}
    message = {"type": "Results", "is_final": True, "start": 0, "duration": 2, "channel": channel}
    [phrase] = Deepgram(ENDPOINT, "zh").read(json.dumps(message)).phrases
    assert "".join(word.text for word in phrase.words) == "我们同意"
