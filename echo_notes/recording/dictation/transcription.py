"""Transcribes a dictation a chunk at a time, while the user is still speaking."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from echo_notes.audio.chunks import Chunk, speech_chunks
from echo_notes.audio.decode import Samples
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.transcript import Phrase
from echo_notes.models.gate import Gate
from echo_notes.models.providers import ollama
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.models.retry import with_retries
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.languages import WINDOW_S
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.remote import RemoteRecogniser

_CERTAIN_SPEECH_S = 10
_LEAST_WINDOW_S = 10
"""Whisper's work grows with its window, and most dictations are far shorter than 30 s."""


class Transcriber:
    """A recogniser that is loaded by `load`, or else by the first speech."""

    def __init__(
        self, settings: TranscriptionSettings, gate: Gate, terms: Callable[[], Iterable[str]]
    ) -> None:
        self._settings, self._gate, self._terms = settings, gate, terms
        self._recognise: Callable[[Chunk], Recognised] | None = None

    def load(self) -> Callable[[Chunk], Recognised]:
        if not self._recognise:
            opened = self._local if self._settings.row.is_embedded else self._remote
            self._recognise = opened(Glossary(self._terms()))
        return self._recognise

    def phrases(self, blocks: Iterable[Samples], is_idle: Callable[[], bool]) -> Iterator[Phrase]:
        """Transcribe the blocks. While `is_idle`, a local model starts early at each pause."""
        ahead: dict[str, Recognised] = {}

        def recognise_ahead(chunk: Chunk) -> None:
            # A longer one could still be under way at the stop, with more speech waiting.
            if self._settings.row.is_embedded and chunk.length_s < _LEAST_WINDOW_S and is_idle():
                ahead[chunk.digest()] = self.load()(chunk)

        length_s = min(WINDOW_S, self._settings.chunk_s or WINDOW_S)
        for chunk in speech_chunks(blocks, length_s, recognise_ahead):
            result = ahead.get(chunk.digest()) or with_retries(partial(self.load(), chunk))
            if not result.phrases and chunk.speech_s > _CERTAIN_SPEECH_S:
                raise EchoNotesError(
                    f"{self._settings.provider} gave no words for speech. Try another model."
                )
            yield from result.phrases

    def _local(self, glossary: Glossary) -> Callable[[Chunk], Recognised]:
        from echo_notes.speech.whisper import load_whisper
        from echo_notes.speech.whisper_chunk import hear

        # One chunk at a time, so it gets all the cores.
        whisper = load_whisper(self._settings.model, 1, self._settings.device)
        whisper.require_language(language := self._settings.language)
        return partial(
            hear, whisper, language=language, glossary=glossary, window_s=_LEAST_WINDOW_S
        )

    def _remote(self, glossary: Glossary) -> Callable[[Chunk], Recognised]:
        endpoint = open_endpoint("transcription", self._settings)
        self._gate.admit(endpoint, "the dictation", lambda: False)
        if endpoint.provider.startswith("ollama"):
            with suppress(EchoNotesError):  # the request with the audio says what is wrong
                ollama.preload(endpoint, self._settings.timeout_s)
        return RemoteRecogniser(self._settings, endpoint, glossary).recognise
