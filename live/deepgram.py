"""Deepgram's streaming protocol. No I/O."""

from collections.abc import Iterator
from itertools import groupby
from urllib.parse import urlencode

import orjson
from pydantic import BaseModel

from echo_notes.audio.decode import SAMPLE_RATE
from echo_notes.core.strings import separator, simplified
from echo_notes.core.transcript import Phrase, Word, spread
from echo_notes.models.providers.endpoint import Endpoint
from live.recogniser import Message, Update, timed_word


class _Word(BaseModel, allow_inf_nan=False):
    word: str
    start: float
    end: float
    punctuated_word: str | None = None
    speaker: int | None = None


class _Alternative(BaseModel):
    transcript: str = ""
    words: list[_Word] = []


class _Channel(BaseModel):
    alternatives: list[_Alternative]


class _Results(BaseModel, allow_inf_nan=False):
    start: float
    duration: float
    is_final: bool = False
    channel: _Channel


class Deepgram:
    trace_header = "dg-request-id"

    def __init__(self, endpoint: Endpoint, language: str) -> None:
        query = {
            "model": endpoint.model,
            "language": "multi" if language == "auto" else language,
            "encoding": "linear16",
            "sample_rate": SAMPLE_RATE,
            "channels": 1,
            "endpointing": 400,
            "mip_opt_out": "true",  # or Deepgram keeps the audio, to train on it
        } | dict.fromkeys(["interim_results", "punctuate", "smart_format", "diarize"], "true")
        base = endpoint.base_url.removesuffix("/listen").removesuffix("/v1")
        self.url = f"{base}/v1/listen?{urlencode(query)}"
        self.headers = {"Authorization": f"Token {endpoint.key}"}
        self._has_closed = False

    def opening(self) -> None:
        return None

    def audio(self, pcm: bytes) -> Message:
        return pcm

    def closing(self, pcm: bytes) -> Iterator[Message]:
        if pcm:  # an empty frame is the old way to close
            yield pcm
        self._has_closed = True
        yield '{"type":"CloseStream"}'

    def read(self, message: Message) -> Update | None:
        fields = orjson.loads(message)
        kind = fields.get("type") if isinstance(fields, dict) else None
        if kind == "Metadata" and self._has_closed:
            return Update(is_last=True)
        if kind not in ("Results", None):
            return None
        results = _Results.model_validate(fields)
        best = next(iter(results.channel.alternatives), _Alternative())
        if not results.is_final:
            return Update(guess=simplified(best.transcript))
        end_s = results.start + results.duration
        phrases = [
            Phrase(words=tuple(_spaced(run)), speaker=None if speaker is None else str(speaker))
            for speaker, run in groupby(best.words, lambda word: word.speaker)
        ]
        if not phrases and best.transcript.strip():
            phrases = [Phrase(words=spread(simplified(best.transcript), results.start, end_s))]
        return Update(tuple(phrases), end_s)


def _spaced(words: Iterator[_Word]) -> Iterator[Word]:
    before = ""
    for word in words:
        text = word.punctuated_word or word.word
        yield timed_word(separator(before, text) + text, word.start, word.end)
        before = text
