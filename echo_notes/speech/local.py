"""Recognises speech on this machine: with Parakeet, and with Whisper where that cannot."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from echo_notes.audio.chunks import Chunk, bundled, cut_at_pauses, joined, speech_chunks
from echo_notes.audio.decode import Samples
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.settings.languages import PARAKEET_LANGUAGES
from echo_notes.core.system import core_count
from echo_notes.models.onnx_runtime import can_use_gpu
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.languages import WINDOW_S, pack
from echo_notes.speech.model_choice import model_choice
from echo_notes.speech.parakeet.chunk import (
    READ_WINDOW_S,
    Reading,
    finish_reading,
    read_window,
    with_languages,
)
from echo_notes.speech.parakeet.languages import load_classifier
from echo_notes.speech.parakeet.model import Parakeet, load_parakeet
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.windows import combined

if TYPE_CHECKING:
    from echo_notes.speech.whisper.model import Whisper

_WINDOWS_A_CHUNK = 4
_MAX_DEFAULT_WORKERS = 4  # with Whisper each takes most of a GB; further cores become its threads
_LEAST_EVIDENCE_S, _EVIDENT = 1.0, 0.7


class LocalRecogniser:
    """Each model is loaded by the first speech that needs it.

    `least_window_s` shortens Whisper's windows, which is quicker for someone who is waiting.
    """

    def __init__(
        self,
        settings: TranscriptionSettings,
        glossary: Glossary | None = None,
        least_window_s: int = 30,
    ) -> None:
        self._settings, self._glossary, self._least_window_s = settings, glossary, least_window_s
        self._language = settings.language
        self.at_once = settings.workers or min(core_count(), _MAX_DEFAULT_WORKERS)
        self.models = model_choice(settings.model)
        # Whisper's runtime always has CUDA, so a GPU that is insisted on may be reached only so.
        lacks_gpu = settings.device == "cuda" and not can_use_gpu()
        if lacks_gpu or self._language not in ("auto", *PARAKEET_LANGUAGES):
            self.models = self.models._replace(parakeet=None)

    def chunks(
        self, blocks: Iterable[Samples], checkpoints: Checkpoints, has_echo: bool = False
    ) -> Iterator[Chunk]:
        workers = checkpoints.first_choice("workers", self.at_once)
        windows = speech_chunks(blocks, WINDOW_S, has_echo=has_echo)
        return bundled(windows, _WINDOWS_A_CHUNK, workers)

    def load(self) -> None:
        """Load the model that listens first."""
        if not self.models.parakeet:
            self._whisper()
        elif self._parakeet() and self._language == "auto":
            load_classifier()

    def recognise(self, chunk: Chunk, expected: str | None = None) -> Recognised:
        """`expected` is the language that was spoken just before, if that is known."""
        if self.starts_with_whisper(expected):
            return combined(self._by_whisper(chunk.parts(), expected))
        return combined(self._by_parakeet(chunk.parts(), expected or "en"))

    def preview(self, chunk: Chunk, expected: str | None) -> str:
        """A quick guess at speech that is still going on."""
        if self.starts_with_whisper(expected):
            language = expected if self._language == "auto" else self._language
            return self._whisper().decode_quickly(chunk, language)
        reading = read_window(self._parakeet(), chunk, expected or "en", redo=False)
        return "".join(word.text for word in reading.read_words).strip()

    def model_for(self, language: str | None) -> str:
        parakeet, whisper = self.models
        return parakeet if parakeet and language in PARAKEET_LANGUAGES else whisper

    def odds_of_languages(self, chunk: Chunk) -> dict[str, float]:
        """Ask the smallest Whisper, so that a mumble in English costs no large download."""
        from echo_notes.speech.whisper.model import load_whisper

        model = self.models.whisper if Path(self.models.whisper).is_absolute() else "tiny"
        whisper = load_whisper(model, self.at_once, self._settings.device)
        return whisper.odds_alone(chunk) if whisper.is_multilingual else {"en": 1.0}

    def starts_with_whisper(self, expected: str | None) -> bool:
        return not self.models.parakeet or expected not in (None, *PARAKEET_LANGUAGES)

    def _by_parakeet(
        self, parts: Sequence[Chunk], expected: str, may_pass_on: bool = True
    ) -> list[Recognised]:
        """Parakeet reads all, and Whisper gets what it could not if that is another language."""
        parakeet, is_auto = self._parakeet(), self._language == "auto"
        expected = expected if is_auto else self._language
        windows = cut_at_pauses(joined(parts), READ_WINDOW_S)
        readings: list[Reading] = []
        is_foreign = False
        for window in windows:
            readings.append(reading := read_window(parakeet, window, expected))
            if is_auto and may_pass_on and not is_foreign:
                is_foreign = any(map(self._is_foreign, reading.unread_parts))
            if is_foreign and reading.is_all_unread:
                break  # more of that language is likely, so Whisper listens first from here on
        read = [finish_reading(parakeet, own, self._glossary, is_foreign) for own in readings]
        results = [with_languages(combined(read), self._language, expected)]
        if is_foreign:
            unread = [part for reading in readings for part in reading.unread_parts]
            rest = [
                p.between(reading.window.end_s, p.end_s)
                for p in parts
                if p.end_s > reading.window.end_s
            ]
            results += self._by_whisper([*pack([*unread, *rest])], None)
        return results

    def _is_foreign(self, part: Chunk) -> bool:
        if part.speech_s < _LEAST_EVIDENCE_S:
            return False
        odds = self.odds_of_languages(part)
        return 1 - sum(odds.get(language, 0) for language in PARAKEET_LANGUAGES) >= _EVIDENT

    def _by_whisper(self, parts: Sequence[Chunk], expected: str | None) -> list[Recognised]:
        from echo_notes.speech.whisper.chunk import transcribe_windows, windows_by_language

        whisper = self._whisper()
        windows = windows_by_language(
            whisper, parts, self._language, expected, self._least_window_s
        )
        known = PARAKEET_LANGUAGES if self.models.parakeet else ()
        own = [window for window in windows if window.language not in known]
        results = list(transcribe_windows(whisper, own, self._glossary))
        if others := [window for window in windows if window.language in known]:
            chunks = sorted((window.chunk for window in others), key=lambda chunk: chunk.start_s)
            results += self._by_parakeet(chunks, others[0].language, may_pass_on=False)
        return results

    def _parakeet(self) -> Parakeet:
        threads = max(1, core_count() // self.at_once)
        return load_parakeet(self.models.parakeet or "", threads, self._settings.device)

    def _whisper(self) -> "Whisper":
        from echo_notes.speech.whisper.model import load_whisper

        whisper = load_whisper(self.models.whisper, self.at_once, self._settings.device)
        whisper.require_language(self._language)
        return whisper
