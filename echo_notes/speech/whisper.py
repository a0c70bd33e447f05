"""The local recogniser: Whisper through CTranslate2, one chunk a core."""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens, merge_punctuations

from echo_notes.audio.chunks import Chunk
from echo_notes.errors import EchoNotesError, UsageError
from echo_notes.parallel import core_count
from echo_notes.speech.gaps import fill_gaps
from echo_notes.speech.models import whisper_folder
from echo_notes.text import simplified
from echo_notes.transcript import Phrase, Word

BEAM_SIZE = 3
_MAX_TOKENS = 448
_LOOPING_RATIO = 2.4
_OPENING_MARKS, _CLOSING_MARKS = "\"'“¿([{-", "\"'.。,，!！?？:：”)]}、"


class _Hypothesis(NamedTuple):
    tokens: list[int]
    mean_log_probability: float
    no_speech_probability: float


class Whisper:
    def __init__(self, model: str, workers: int) -> None:
        folder = whisper_folder(model)
        try:
            self._model = WhisperModel(
                str(folder),
                device="cpu",
                compute_type="int8",
                num_workers=workers,
                cpu_threads=max(1, core_count() // workers),
            )
        except Exception:
            raise EchoNotesError(
                f"The speech model in {folder} is damaged or not Whisper. Replace that folder; "
                "a downloaded model is made again once you delete it."
            ) from None

    def require_language(self, language: str) -> None:
        if language not in ("auto", *self._model.supported_languages):
            raise UsageError(
                f"The speech model has no language {language!r}. Give a code such as en or zh."
            )

    def recognise(self, chunk: Chunk, language: str) -> list[Phrase]:
        """The chunk's words, timed within the recording."""
        encoded = self._encode(chunk)
        if language == "auto":
            language = self._detect_language(encoded)
        words = fill_gaps(
            chunk,
            self._words(chunk, encoded, language),
            lambda part: self._words(part, self._encode(part), language),
        )
        placed = [Word(word.text, *chunk.place(word.start_s, word.end_s)) for word in words]
        if language == "zh":
            placed = [word._replace(text=simplified(word.text)) for word in placed]
        return [Phrase(words=tuple(placed), language=language)] if placed else []

    def _encode(self, chunk: Chunk) -> Any:
        return self._model.encode(pad_or_trim(self._model.feature_extractor(chunk.samples)[:, :-1]))

    def _detect_language(self, encoded: Any) -> str:
        if not self._model.model.is_multilingual:
            return "en"
        token, _ = self._model.model.detect_language(encoded)[0][0]
        return str(token).strip("<|>")

    def _words(self, chunk: Chunk, encoded: Any, language: str) -> list[Word]:
        """Words timed within the chunk."""
        tokenizer = Tokenizer(
            self._model.hf_tokenizer, self._model.model.is_multilingual, "transcribe", language
        )
        for hypothesis in self._hypotheses(chunk, encoded, tokenizer):
            text = tokenizer.decode(hypothesis.tokens).encode()
            if len(text) < _LOOPING_RATIO * len(zlib.compress(text)):
                break
        is_noise = hypothesis.no_speech_probability > 0.6 and hypothesis.mean_log_probability < -1
        if is_noise or not text.strip():
            return []
        mel_frames = len(chunk.samples) // self._model.feature_extractor.hop_length
        aligned = self._model.find_alignment(tokenizer, [hypothesis.tokens], encoded, mel_frames)[0]
        merge_punctuations(aligned, _OPENING_MARKS, _CLOSING_MARKS)
        return [
            Word(word["word"], float(word["start"]), float(word["end"]))
            for word in aligned
            if word["word"].strip()
        ]

    def _hypotheses(
        self, chunk: Chunk, encoded: Any, tokenizer: Tokenizer
    ) -> Iterator[_Hypothesis]:
        """The best reading first; then, for when that one loops, readings that avoid repeats."""
        for restraint in {}, {"repetition_penalty": 1.2}, {"no_repeat_ngram_size": 4}:
            # Without timestamp tokens in the output, Whisper drops far more sentences.
            result = self._model.model.generate(
                encoded,
                [tokenizer.sot_sequence],
                beam_size=BEAM_SIZE,
                max_length=min(_MAX_TOKENS, 48 + int(chunk.length_s * 30)),
                suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
                return_scores=True,
                return_no_speech_prob=True,
                **restraint,
            )[0]
            tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
            yield _Hypothesis(tokens, result.scores[0], result.no_speech_prob)


def load_whisper(model: str, workers: int) -> Whisper:
    """One copy for all threads, which stays warm for the rest of a batch."""
    with _loading:
        return _load(model, workers)


_load = lru_cache(maxsize=1)(Whisper)
_loading = Lock()
