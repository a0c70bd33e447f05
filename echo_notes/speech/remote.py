"""Recognises speech through a provider: uploads a chunk, and reads timed phrases from the reply."""

import base64
import io
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import soundfile
from pydantic import BaseModel

from echo_notes.audio.chunks import Chunk, speech_chunks
from echo_notes.audio.decode import SAMPLE_RATE, Samples
from echo_notes.audio.voice import FRAME_S
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import TooMuchError, TransientError
from echo_notes.core.resources import packaged_text
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.strings import simplified, without_loops
from echo_notes.core.transcript import Phrase, Word, spread
from echo_notes.models.llm.answers import read_answer
from echo_notes.models.providers import http
from echo_notes.models.providers.endpoint import Endpoint
from echo_notes.models.providers.http import request
from echo_notes.models.providers.replies import FormatRefusedError, HttpReply
from echo_notes.speech.glossary.matching import Glossary, with_plain_terms
from echo_notes.speech.recogniser import Doubt, Recognised

USUAL_CHUNK_S = 180
SPEAKER_CHUNK_S = 600  # longer, since a provider tells voices apart within one request only
_WAV_BYTES_PER_S = 2 * SAMPLE_RATE
# With less detected speech than this, no words may be the truth: a cough, music, a murmur.
_DOUBTFUL_SPEECH_S, _CERTAIN_SPEECH_S = 3, 20
_SOUND_MARKS = re.compile(r"<\|[^|<>]*\|>|[😊😔😡😰🤢😮🎼👏😀😭🤧😷❓]")
_SNAP_S = 2.0
_MIN_PAUSE_FRAMES = 5


class Segment(NamedTuple):
    """A piece of a provider's text. Its times count from the start of the upload."""

    text: str
    start_s: float | None = None
    end_s: float | None = None
    speaker: str | None = None


class _Transcription(BaseModel):
    empty: bool
    transcription: str


class RemoteRecogniser:
    def __init__(
        self, settings: TranscriptionSettings, endpoint: Endpoint, glossary: Glossary | None = None
    ) -> None:
        self._glossary = glossary
        self._settings, self._endpoint, row = settings, endpoint, settings.row
        self._language = settings.language if settings.language != "auto" else None
        speaker_fields = row.speaker_fields if "diarize" in settings.model else {}
        self._fields = {"model": settings.model, **row.fields, **speaker_fields}
        if version := row.versions.get(settings.model):
            self._fields["version"] = version
        if self._language and row.takes_language:
            self._fields["language"] = self._language
        wanted_s = settings.chunk_s or (SPEAKER_CHUNK_S if speaker_fields else USUAL_CHUNK_S)
        limits_s = row.max_s, row.max_bytes and row.max_bytes // _WAV_BYTES_PER_S - 1
        self._max_chunk_s: float = min(wanted_s, *filter(None, limits_s))
        self.at_once = settings.requests_at_once

    def chunks(self, blocks: Iterable[Samples], checkpoints: Checkpoints) -> Iterator[Chunk]:
        return speech_chunks(blocks, self._max_chunk_s)

    def recognise(self, chunk: Chunk) -> Recognised:
        senders = {"chat-audio": self._send_as_chat, "ollama-chat": self._send_to_ollama}
        with io.BytesIO() as wav:  # closed here, since httpx's objects outlive the request
            soundfile.write(wav, chunk.samples, SAMPLE_RATE, "PCM_16", format="WAV")
            reply = senders.get(self._settings.row.protocol, self._send_as_form)(wav)
        segments, doubts = _read_segments(reply), []
        text = " ".join(segment.text for segment in segments)
        if without_loops(text) != text:
            segments = [Segment(without_loops(text))]
            doubts.append(Doubt("looped", chunk.start_s, chunk.end_s))
            if chunk.halves():
                raise TooMuchError(reply.problem("repeated itself in a loop", "Try another model."))
        elif not segments and chunk.speech_s > _DOUBTFUL_SPEECH_S:
            doubts.append(Doubt("wordless", chunk.start_s, chunk.end_s))
            if chunk.speech_s > _CERTAIN_SPEECH_S:
                raise TransientError(
                    reply.problem("gave no words for speech", "Try another model.")
                )
        phrases, replacements = with_plain_terms(
            time_phrases(chunk, segments, self._language), self._glossary
        )
        return Recognised(
            phrases=phrases,
            replacements=replacements,
            trace_ids=(reply.trace_id,) if reply.trace_id else (),
            doubts=tuple(doubts),
        )

    def _send_as_form(self, wav: io.BytesIO) -> HttpReply:
        fields, upload = self._fields, {"file": ("audio.wav", wav, "audio/wav")}
        try:
            return self._post("/audio/transcriptions", data=fields, files=upload)
        except FormatRefusedError:
            if fields.get("response_format", "json") == "json":
                raise
            self._fields = fields | {"response_format": "json"}  # which every server has
            return self._send_as_form(wav)

    def _send_as_chat(self, wav: io.BytesIO) -> HttpReply:
        audio = {"data": f"data:audio/wav;base64,{base64.b64encode(wav.getvalue()).decode()}"}
        body = {
            "model": self._settings.model,
            "stream": False,
            "messages": [
                {"role": "user", "content": [{"type": "input_audio", "input_audio": audio}]}
            ],
            "asr_options": {"enable_itn": False}
            | ({"language": self._language} if self._language else {}),
        }
        return self._post("/chat/completions", json=body)

    def _send_to_ollama(self, wav: io.BytesIO) -> HttpReply:
        prompt = packaged_text(__package__, "prompts/transcribe.md")
        asked = prompt.format(language=self._language or "unknown")
        audio = base64.b64encode(wav.getvalue()).decode()
        return http.chat(
            self._endpoint,
            self._settings.timeout_s,
            messages=[{"role": "user", "content": asked, "images": [audio]}],
            format=_Transcription.model_json_schema(),
            think=False,
            options={"temperature": 0, "num_predict": 2048},
        )

    def _post(self, path: str, **content: Any) -> HttpReply:
        return request(self._endpoint, "POST", path, self._settings.timeout_s, **content)


def _read_segments(reply: HttpReply) -> list[Segment]:
    match reply.json:
        case {"choices": [{"finish_reason": "length"}, *_]} | {"done_reason": "length"}:
            raise TooMuchError(reply.problem("cut its reply off", "Try another model."))
        case {"segments": [_, *_] as listed} if all(
            isinstance(row, dict) and isinstance(row.get("text"), str) for row in listed
        ):
            segments = list(map(_segment, listed))
        case {"text": str(text)} | {"choices": [{"message": {"content": str(text)}}, *_]}:
            segments = [Segment(text)]
        case {"message": {"content": str(text)}}:
            if not (parsed := read_answer(text, _Transcription)):
                raise TransientError(reply.problem("sent wrong JSON", "Check the model."))
            segments = [] if parsed.empty else [Segment(parsed.transcription)]
        case _:
            raise TransientError(reply.problem("sent a reply without text", "Check the model."))
    cleaned = (s._replace(text=" ".join(_SOUND_MARKS.sub("", s.text).split())) for s in segments)
    return [s._replace(text=simplified(s.text)) for s in cleaned if any(map(str.isalnum, s.text))]


def _segment(row: dict[str, Any]) -> Segment:
    times = row.get("start"), row.get("end")
    start_s, end_s = (float(time) if isinstance(time, int | float) else None for time in times)
    speaker = None if row.get("speaker") in (None, "") else str(row["speaker"])
    return Segment(row["text"], start_s, end_s, speaker)


def time_phrases(chunk: Chunk, segments: list[Segment], language: str | None) -> tuple[Phrase, ...]:
    """Turn a provider's segments into phrases that are timed within the recording."""
    return tuple(
        Phrase(
            words=_sentences(chunk, segment.text, *span), speaker=segment.speaker, language=language
        )
        for segment, span in zip(segments, _spans(segments, chunk.length_s), strict=True)
    )


def _spans(segments: list[Segment], length_s: float) -> Iterator[tuple[float, float]]:
    """Time each segment. Those with missing or absurd times share the gap between the others."""
    given = [
        (start_s, min(end_s, length_s))
        if start_s is not None and end_s is not None and 0 <= start_s < min(end_s, length_s)
        else None
        for _, start_s, end_s, _ in segments
    ]
    for span, run in groupby(range(len(given)), given.__getitem__):
        numbers = list(run)
        before = given[numbers[0] - 1] if numbers[0] else None
        after = given[numbers[-1] + 1] if numbers[-1] + 1 < len(given) else None
        start_s, end_s = span or sorted(
            (before[1] if before else 0, after[0] if after else length_s)
        )
        offsets = [0, *accumulate(len(segments[number].text) for number in numbers)]
        edges = np.interp(offsets, [0, offsets[-1]], [start_s, end_s]).tolist()
        yield from pairwise(edges)


def _sentences(chunk: Chunk, text: str, start_s: float, end_s: float) -> tuple[Word, ...]:
    """Time each sentence by its share of the speech that is left, up to a pause near its end."""
    pieces = [word.text for word in spread(text, start_s, end_s)]
    start, end = round(start_s / FRAME_S), round(end_s / FRAME_S)
    spoken = chunk.speech_frames(start, end)
    if len(spoken) < 2 * len(pieces):
        return tuple(Word(w.text, *chunk.place(*w[1:])) for w in spread(text, start_s, end_s))
    pauses = np.diff(spoken, prepend=spoken[0]) - 1
    words, first, left = [], 0, len(text.encode())
    for piece in pieces:
        share = len(piece.encode()) / max(1, left)
        left -= len(piece.encode())
        length = share * (len(spoken) - first)
        last = min(len(spoken), max(first + 1, round(first + length)))
        if left > 0 and (reach := round(min(_SNAP_S / FRAME_S, length / 2))):
            near = np.arange(max(first + 1, last - reach), min(len(spoken), last + reach))
            near = near[pauses[near] >= _MIN_PAUSE_FRAMES]
            if len(near):
                last = int(near[np.argmax(np.minimum(pauses[near], 30) - abs(near - last) / 4)])
        span = spoken[min(first, last - 1)] * FRAME_S, (spoken[last - 1] + 1) * FRAME_S
        words.append(Word(piece, *chunk.place(*span)))
        first = last
    return tuple(words)
