"""Volcengine AgentPlan's streaming protocol. No I/O."""

import uuid
from collections.abc import Iterator
from itertools import count

import orjson
from pydantic import BaseModel

from echo_notes.audio.decode import SAMPLE_RATE
from echo_notes.core.errors import EchoNotesError, TransientError
from echo_notes.core.strings import join_lines, simplified
from echo_notes.core.transcript import Phrase, Word, spread
from echo_notes.models.providers.endpoint import Endpoint
from live.agentplan_frames import Frame, Kind, MalformedFrameError, decode, encode
from live.recogniser import Message, Update, timed_word

_ERRORS = {
    45000001: "refused the request's settings",
    45000081: "got no audio in time; check the network",
    45000151: "refused the audio's format",
    45000292: "says that the quota is spent; top it up",
    55000031: "is too busy",
}
_LASTING_ERRORS = 45000001, 45000151, 45000292
_ONLY_SILENCE = 45000002
_REQUEST = {
    "model_name": "bigmodel",
    "enable_nonstream": True,
    "show_utterances": True,
    "enable_speaker_info": True,
    "ssd_version": "200",
    "enable_itn": True,
    "enable_punc": True,
    "force_to_speech_time": 1000,
    # With "full", every message would repeat the whole meeting.
    "result_type": "single",
}


class _Timed(BaseModel):
    text: str = ""
    start_time: int = 0
    end_time: int = 0


class _Additions(BaseModel):
    speaker_id: str | int | None = None


class _Utterance(_Timed):
    definite: bool = False
    additions: _Additions | None = None
    words: list[_Timed] | None = None


class _Result(BaseModel):
    utterances: list[_Utterance] | None = None


class _Payload(BaseModel):
    result: _Result | list[_Result] | None = None


class AgentPlan:
    trace_header = "X-Tt-Logid"

    def __init__(self, endpoint: Endpoint, language: str) -> None:
        self.url, self._provider, self._language = endpoint.base_url, endpoint.provider, language
        self.headers = {
            "X-Api-Key": endpoint.key or "",
            "X-Api-Resource-Id": "volc.seedasr.sauc.duration",
            "X-Api-Connect-Id": str(uuid.uuid4()),
            "X-Api-Request-Id": str(uuid.uuid4()),
            "X-Api-Sequence": "-1",
        }
        self._sequence, self._has_closed = count(1), False
        self._confirmed: set[tuple[int, int]] = set()

    def opening(self) -> Message:
        audio = {"format": "pcm", "codec": "raw", "rate": SAMPLE_RATE, "bits": 16, "channel": 1}
        # Any other language would switch the speakers off.
        audio |= {"language": "zh-CN"} if self._language == "zh" else {}
        config = {"user": {"uid": "echo-notes"}, "audio": audio, "request": _REQUEST}
        return encode(Frame(Kind.CONFIG, orjson.dumps(config), next(self._sequence)))

    def audio(self, pcm: bytes) -> Message:
        return encode(Frame(Kind.AUDIO, pcm, next(self._sequence)))

    def closing(self, pcm: bytes) -> Iterator[Message]:
        self._has_closed = True
        yield encode(Frame(Kind.AUDIO, pcm, -next(self._sequence), is_last=True))

    def read(self, message: Message) -> Update:
        if isinstance(message, str):
            raise MalformedFrameError("text")
        frame = decode(message)
        if frame.error_code == _ONLY_SILENCE and self._has_closed:
            return Update(is_last=True)
        if frame.error_code is not None:
            cause = _ERRORS.get(frame.error_code, "failed on its side")
            kind = EchoNotesError if frame.error_code in _LASTING_ERRORS else TransientError
            raise kind(f"{self._provider} {cause} (code {frame.error_code}).")
        found = _Payload.model_validate_json(frame.payload or b"{}").result or []
        results = found if isinstance(found, list) else [found]
        phrases, guesses = [], []
        for utterance in (each for result in results for each in result.utterances or ()):
            # There are no ids. A start that is left out reads as 0, and then the end must tell.
            key = utterance.start_time, 0 if utterance.start_time else utterance.end_time
            if key in self._confirmed or not utterance.text.strip():
                continue
            if utterance.definite or frame.is_last:
                self._confirmed.add(key)
                speaker = (utterance.additions or _Additions()).speaker_id
                name = None if speaker is None else str(speaker)
                phrases.append(Phrase(words=tuple(_words(utterance)), speaker=name))
            else:
                guesses.append(utterance.text)
        until_s = max((phrase.words[-1].end_s for phrase in phrases), default=0)
        return Update(tuple(phrases), until_s, simplified(join_lines(guesses)), frame.is_last)


def _words(utterance: _Utterance) -> Iterator[Word]:
    """The sentence's own spelling and punctuation, cut where its timed words begin."""
    text, position = utterance.text.strip(), 0
    found: list[tuple[int, _Timed]] = []
    for word in utterance.words or ():
        at = text.lower().find(word.text.strip().lower(), position)
        if word.text.strip() and word.end_time > 0 and 0 <= at <= position + 12:
            found.append((len(text[:at].rstrip()) if found else 0, word))
            position = at + len(word.text.strip())
    if not found:
        _, start_s, end_s = timed_word("", utterance.start_time / 1000, utterance.end_time / 1000)
        yield from spread(simplified(text), start_s, end_s)
    ends = [start for start, _ in found[1:]] + [len(text)]
    for (start, word), end in zip(found, ends, strict=False):
        yield timed_word(text[start:end], word.start_time / 1000, word.end_time / 1000)
