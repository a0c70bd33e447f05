"""Recognises speech on this machine: with Parakeet, and with Whisper where that cannot."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from echo_notes.audio.chunks import Chunk, bundled, cut_at_pauses, speech_chunks
from echo_notes.audio.decode import Samples
from echo_notes.audio.segmentation import load_segmenter
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import warn
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.settings.languages import PARAKEET_LANGUAGES
from echo_notes.core.settings.sections import system_language
from echo_notes.core.system import core_count
from echo_notes.models.onnx_runtime import can_use_gpu
from echo_notes.speech.gaps import Span
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.languages import WINDOW_S
from echo_notes.speech.model_choice import LANGUAGE_DETECTOR, is_ready, model_choice
from echo_notes.speech.parakeet.chunk import (
    READ_WINDOW_S,
    Reading,
    finish_reading,
    read_window,
    with_languages,
)
from echo_notes.speech.parakeet.files import is_converted
from echo_notes.speech.parakeet.languages import load_classifier, share_of_parakeet, unread_spans
from echo_notes.speech.parakeet.model import Parakeet, load_parakeet
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.windows import combined

if TYPE_CHECKING:
    from echo_notes.speech.whisper.model import Whisper

_WINDOWS_A_CHUNK = 4
_MAX_DEFAULT_WORKERS = 4  # with Whisper each takes most of a GB; further cores become its threads
_LEAST_EVIDENCE_S, _BRIEF_S = 1.0, 3.0
_POSSIBLE, _EVIDENT, _EVIDENT_IF_BRIEF = 0.2, 0.7, 0.9
_SNIPPET_S = 4
_SAMPLE_FRAMES, _SHORT_WINDOW_S = 150, 15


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
        self._language, self._lacks_language_model = settings.language, False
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
        """Load the models that are likely to be needed."""
        if not self.models.parakeet:
            self._whisper()
            return
        if not self._asks_whisper_first or self._has_parakeet:
            self._parakeet()
            load_classifier()
        if self._asks_whisper_first:
            self._language_model()
            self._whisper()

    def recognise(self, chunk: Chunk, expected: str | None = None) -> Recognised:
        """`expected` is the language that was spoken just before, if that is known."""
        if not self.starts_with_whisper(chunk, expected):
            return self._by_parakeet(chunk, expected or "en")
        # From a few words, Parakeet tells a return to its languages better than Whisper does.
        if expected and self._has_parakeet and self._read(chunk, "en", redo=False).is_sure:
            return self._by_parakeet(chunk, "en")
        return self._by_whisper(chunk, expected)

    def preview(self, chunk: Chunk, expected: str | None) -> str:
        """A quick guess at speech that is still going on."""
        if self.starts_with_whisper(chunk, expected):
            language = expected if self._language == "auto" else self._language
            return self._whisper().decode_quickly(chunk, language)
        reading = self._read(chunk, expected or "en", redo=False)
        return "".join(word.text for word in reading.read_words).strip()

    def starts_with_whisper(self, chunk: Chunk, expected: str | None) -> bool:
        """Either model passes on what is the other's, so this decides only how soon that is."""
        if not self.models.parakeet or (expected and self._language == "auto"):
            return not self.models.parakeet or expected not in PARAKEET_LANGUAGES
        samples = (part.part(0, _SAMPLE_FRAMES) for part in chunk.parts())
        return self._asks_whisper_first and all(map(self._is_foreign, samples))

    def model_for(self, language: str | None) -> str:
        parakeet, whisper = self.models
        return parakeet if parakeet and language in PARAKEET_LANGUAGES else whisper

    def odds_of_languages(self, chunk: Chunk) -> dict[str, float]:
        whisper = self._language_model()
        return whisper.odds_alone(chunk) if whisper.is_multilingual else {"en": 1.0}

    @cached_property
    def _asks_whisper_first(self) -> bool:
        """Where Whisper was needed before or soon will be, a glance may save loading Parakeet."""
        is_likely = (
            is_ready(self.models.whisper) and is_ready(LANGUAGE_DETECTOR)
        ) or system_language() == "zh"
        return self._language == "auto" and is_likely

    def _by_parakeet(self, chunk: Chunk, expected: str) -> Recognised:
        """If it meets a language that it does not know, Whisper sorts out the whole chunk."""
        readings = []
        for window in cut_at_pauses(chunk, READ_WINDOW_S):
            readings.append(reading := self._read(window, expected))
            if self._language == "auto" and any(map(self._is_foreign, reading.unread())):
                return self._by_whisper(chunk, None)
        read_s = sum(word.end_s - word.start_s for own in readings for word in own.words)
        if chunk.end_s < _SNIPPET_S and chunk.speech_s > 0.5 and read_s < 0.6 * chunk.speech_s:
            # Parakeet is lost in a very short recording that has no silence around its speech.
            return self._by_whisper(chunk, None, is_alone=True)
        return self._finished(readings, expected, [])

    def _by_whisper(self, chunk: Chunk, expected: str | None, is_alone: bool = False) -> Recognised:
        """Whisper finds the languages, and Parakeet gets the speech that is in one of its own."""
        from echo_notes.speech.switches import with_switches
        from echo_notes.speech.whisper.chunk import listen, transcribe_windows, windows_by_language
        from echo_notes.speech.whisper.model import AudioWindow

        whisper, window_s = self._whisper(), self._least_window_s
        heard = [listen(whisper, part, self._language, window_s) for part in chunk.parts()]
        if self._has_parakeet:
            heard = [
                with_switches(whisper, own, self._unread_spans, self.odds_of_languages)
                for own in heard
            ]
        known = PARAKEET_LANGUAGES if self.models.parakeet and not is_alone else ()
        results, others = [], []
        for language, window, encoded in windows_by_language(whisper, heard, expected):
            if language not in known:
                encoded = whisper.encode(window, window_s) if encoded is None else encoded
                others.append(AudioWindow(window, encoded, language))
                continue
            readings = [self._read(part, language) for part in cut_at_pauses(window, READ_WINDOW_S)]
            # What Whisper took for Parakeet's, and Parakeet cannot read, gets a second look.
            back = []
            for part in filter(self._is_foreign, (p for own in readings for p in own.unread())):
                if share_of_parakeet(odds := whisper.odds_alone(part)) <= 1 - _POSSIBLE:
                    likeliest = max(sorted(odds.keys() - known), key=odds.__getitem__)
                    others.append(listen(whisper, part, likeliest, _SHORT_WINDOW_S).window)
                    back.append(part)
            results.append(self._finished(readings, language, back))
        return combined([*results, *transcribe_windows(whisper, others, self._glossary)])

    def _unread_spans(self, window: Chunk) -> list[Span]:
        return unread_spans(window, self._read(window, "en", redo=False).words)

    @property
    def _has_parakeet(self) -> bool:
        return bool(self.models.parakeet and is_converted(self.models.parakeet))

    def _read(self, window: Chunk, expected: str, redo: bool = True) -> Reading:
        language = expected if self._language == "auto" else self._language
        return read_window(self._parakeet(), window, language, redo)

    def _finished(
        self, readings: Iterable[Reading], expected: str, left_out: Sequence[Chunk]
    ) -> Recognised:
        read = [finish_reading(self._parakeet(), own, self._glossary, left_out) for own in readings]
        return with_languages(combined(read), self._language, expected)

    def _is_foreign(self, part: Chunk) -> bool:
        if part.speech_s < _LEAST_EVIDENCE_S or _is_crosstalk(part):
            return False
        is_brief = part.speech_s < _BRIEF_S
        if is_brief and self._lacks_language_model:
            return False
        try:
            odds = self.odds_of_languages(part)
        except EchoNotesError as error:
            problem = f"Some speech may be in a language that only Whisper knows. {error}"
            if not is_brief:
                raise EchoNotesError(f"{problem} If all is in one language, set that.") from None
            warn(problem)  # a mumble must not cost the transcript of someone who is offline
            self._lacks_language_model = True
            return False
        return 1 - share_of_parakeet(odds) >= (_EVIDENT_IF_BRIEF if is_brief else _EVIDENT)

    def _parakeet(self) -> Parakeet:
        threads = max(1, core_count() // self.at_once)
        return load_parakeet(self.models.parakeet or "", threads, self._settings.device)

    def _language_model(self) -> "Whisper":
        """The smallest Whisper, so that a mumble in English costs no large download."""
        from echo_notes.speech.whisper.model import load_whisper

        model = (
            self.models.whisper if Path(self.models.whisper).is_absolute() else LANGUAGE_DETECTOR
        )
        return load_whisper(model, self.at_once, self._settings.device)

    def _whisper(self) -> "Whisper":
        from echo_notes.speech.whisper.model import load_whisper

        whisper = load_whisper(self.models.whisper, self.at_once, self._settings.device)
        whisper.require_language(self._language)
        return whisper


def _is_crosstalk(part: Chunk) -> bool:
    """Two voices at once can sound like any language."""
    segment = load_segmenter()
    return bool(segment and np.mean(segment(part.samples).sum(axis=1) > 1.3) > 0.3)
