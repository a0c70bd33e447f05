"""What the chunk pipeline needs from a recogniser, and the local one in that shape."""

from typing import Literal, Protocol

from pydantic import BaseModel

from echo_notes.audio.chunks import Chunk
from echo_notes.parallel import core_count
from echo_notes.settings import TranscriptionSettings
from echo_notes.transcript import Phrase


class Recognised(BaseModel, frozen=True):
    """One chunk's speech, timed within the recording."""

    phrases: tuple[Phrase, ...]
    trace_ids: tuple[str, ...] = ()
    doubt: Literal["looped", "wordless"] | None = None


class Recogniser(Protocol):
    max_chunk_s: float
    at_once: int

    def recognise(self, chunk: Chunk) -> Recognised: ...


class LocalRecogniser:
    max_chunk_s = 29.9
    _MAX_DEFAULT_WORKERS = 8  # each takes a few hundred MB; further cores become its threads

    def __init__(self, settings: TranscriptionSettings) -> None:
        self._model = settings.model
        self.at_once = settings.workers or min(core_count(), self._MAX_DEFAULT_WORKERS)
        self._language = settings.language

    def recognise(self, chunk: Chunk) -> Recognised:
        # Loaded by the first chunk that needs it: silence and checkpoints need no model.
        from echo_notes.speech.whisper import load_whisper

        whisper = load_whisper(self._model, self.at_once)
        whisper.require_language(self._language)
        return Recognised(phrases=tuple(whisper.recognise(chunk, self._language)))
