"""Whisper through CTranslate2: loading, and the few things that are asked of the model."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens, merge_punctuations
from numpy.typing import NDArray

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.decode import SAMPLE_RATE, Samples
from echo_notes.audio.voice import FRAME_S
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import report
from echo_notes.core.strings import without_loops
from echo_notes.core.system import core_count
from echo_notes.speech.languages import USUAL, spoken_frames, with_one_other
from echo_notes.speech.recogniser import ScoredWord
from echo_notes.speech.whisper.files import whisper_folder

Encoded = NDArray[np.float32]
"""The encoder's output for one window: a vector for each 20 ms."""

BEAM_SIZE = 3
FULL_WINDOW_S, SHORT_WINDOW_S, GLANCE_WINDOW_S = 30, 15, 8
_VECTOR_S = 0.02
_LANGUAGE_VECTORS = 64
_MAX_TOKENS = 448
_LOOPING_RATIO = 2.4
_OPENING_MARKS, _CLOSING_MARKS = "\"'“¿([{-", "\"'.。,，!！?？:：”)]}、"
_ANTI_LOOP_OPTIONS = {"repetition_penalty": 1.2}, {"no_repeat_ngram_size": 4}
_UNSPACED = ("zh", "yue")


class AudioWindow(NamedTuple):
    chunk: Chunk
    encoded: Encoded
    language: str


@dataclass
class Hypothesis:
    words: list[ScoredWord] = field(default_factory=list)
    is_looping: bool = False
    is_guesswork: bool = False


class Whisper:
    def __init__(self, model: str, workers: int, device: str = "auto") -> None:
        _prefer_avx512()
        folder = whisper_folder(model)
        has_gpu = device != "cpu" and ctranslate2.get_cuda_device_count()
        if has_gpu:
            with suppress(Exception):
                self._model = WhisperModel(str(folder), "cuda", num_workers=min(workers, 2))
                # cuBLAS is looked for only at the first use.
                self._run_encoder(np.zeros(SAMPLE_RATE, np.float32), FULL_WINDOW_S)
                return
        problem = "CUDA did not start: the GPU is full, or cuBLAS 12 is missing."
        if device == "cuda":
            raise EchoNotesError(
                f"{problem if has_gpu else 'No CUDA GPU was found.'} Mend that, or set "
                "transcription.device to auto."
            )
        self._model = _on_cpu(folder, workers)
        if has_gpu:
            report(f"{problem} The CPU is used instead.")

    @property
    def is_multilingual(self) -> bool:
        return bool(self._model.model.is_multilingual)

    def require_language(self, language: str) -> None:
        # faster-whisper lists Cantonese for every model, though it came with large-v3.
        ids = self._model.hf_tokenizer.token_to_id
        known = (code for code in self._model.supported_languages if ids(f"<|{code}|>"))
        if language not in ("auto", *known):
            raise UsageError(
                f"The speech model has no language {language!r}. Give a code such as en or zh."
            )

    def has_word(self, word: str) -> bool:
        """Tell whether a word is common enough to be one token."""
        return len(self._tokenizer("en").encode(f" {word}")) == 1

    def encode(self, chunk: Chunk, least_s: int = FULL_WINDOW_S) -> Encoded:
        """Encode a chunk. A short window costs less, but the model loops unless it ends quietly."""
        length_s = min(FULL_WINDOW_S, max(least_s, int(chunk.length_s) + 3))
        return self._run_encoder(chunk.samples, length_s)

    def _run_encoder(self, samples: Samples, length_s: int) -> Encoded:
        padded = pad_or_trim(samples, length_s * SAMPLE_RATE)
        features = self._model.feature_extractor(padded)[:, :-1]
        encoded = self._model.model.encode(_storage([features]), to_cpu=True)
        return np.array(encoded.to(ctranslate2.DataType.float32))[0]  # type: ignore[no-any-return]

    def language_odds(
        self, chunk: Chunk, encoded: Encoded, spans: Sequence[tuple[int, int]]
    ) -> list[dict[str, float]]:
        """Estimate the probability of each language in each range of frames.

        The decoder is shown a sample of that range's vectors alone, so no audio is encoded twice.
        """
        samples = []
        for span in spans:
            frames = spoken_frames(chunk, *span)
            chosen = np.linspace(0, len(frames), _LANGUAGE_VECTORS, endpoint=False)
            times_s = (frames[chosen.astype(int)] + chosen % 1) * FRAME_S
            samples.append(encoded[np.minimum(times_s / _VECTOR_S, len(encoded) - 1).astype(int)])
        odds = self._odds(samples)
        if any(max(row, key=row.__getitem__) not in USUAL for row in odds):
            # So few vectors tell Danish from English, but not from Norwegian.
            odds = with_one_other(odds, self._odds([encoded])[0])
        return odds

    def _odds(self, rows: Sequence[Encoded]) -> list[dict[str, float]]:
        return [
            {token.strip("<|>"): probability for token, probability in row}
            for row in self._model.model.detect_language(_storage(rows))
        ]

    def odds_alone(self, chunk: Chunk) -> dict[str, float]:
        """The probability of each language in a chunk that is heard with nothing around it."""
        return self._odds([self.encode(chunk, GLANCE_WINDOW_S)])[0]

    def decode_quickly(self, chunk: Chunk, language: str | None) -> str:
        """Decode greedily and without times, which is quick enough for a live preview."""
        encoded = self.encode(chunk, GLANCE_WINDOW_S)
        if not language:
            odds = self._odds([encoded])[0] if self.is_multilingual else {"en": 1.0}
            language = max(odds, key=odds.__getitem__)
        window = AudioWindow(chunk, encoded, language)
        (result,) = self._generate(
            [window], tokens_a_second=16, beam_size=1, no_repeat_ngram_size=4
        )
        text = self._tokenizer(window.language).decode(result.sequences_ids[0])
        return without_loops(text.replace("\ufffd", "").strip())

    def decode(self, windows: Sequence[AudioWindow]) -> list[Hypothesis]:
        """Decode windows of one length together, which reads the weights once for all."""
        return [
            self._hypothesis(window, result)
            for window, result in zip(windows, self._generate(windows), strict=True)
        ]

    def likelihoods(
        self, window: AudioWindow, hint: str, texts: Sequence[Sequence[str]]
    ) -> Iterator[list[float]]:
        """Score each piece of each text by its log probability, after `hint` as a prompt."""
        tokenizer = self._tokenizer(window.language)
        prompt = [tokenizer.sot_prev, *tokenizer.encode(hint)[:100], *tokenizer.sot_sequence]
        for pieces in texts:
            encoded = [tokenizer.encode(piece) for piece in pieces]
            tokens = list(chain(*encoded))[: _MAX_TOKENS - len(prompt) - 2]
            # The alignment is not needed, so it is asked for over as few frames as possible.
            (result,) = self._model.model.align(
                _storage([window.encoded]), prompt, [tokens], 4, median_filter_width=1
            )
            logs = np.log(np.maximum(result.text_token_probs, 1e-9))
            edges = np.cumsum([len(piece) for piece in encoded])
            parts = np.split(logs, edges[:-1])
            yield [
                float(part.sum()) if len(part) == len(piece) else -np.inf
                for part, piece in zip(parts, encoded, strict=True)
            ]

    def _tokenizer(self, language: str) -> Tokenizer:
        return Tokenizer(self._model.hf_tokenizer, self.is_multilingual, "transcribe", language)

    def _generate(
        self, windows: Sequence[AudioWindow], tokens_a_second: float = 30, **options: float
    ) -> Any:
        tokenizers = [self._tokenizer(window.language) for window in windows]
        longest_s = max(window.chunk.length_s for window in windows)
        # Without timestamp tokens in the output, Whisper drops far more sentences.
        return self._model.model.generate(
            _storage([window.encoded for window in windows]),
            [tokenizer.sot_sequence for tokenizer in tokenizers],
            **{"beam_size": BEAM_SIZE, **options},
            max_length=min(_MAX_TOKENS, 48 + int(longest_s * tokens_a_second)),
            suppress_tokens=get_suppressed_tokens(tokenizers[0], [-1]),
            return_scores=True,
            return_no_speech_prob=True,
        )

    def _hypothesis(self, window: AudioWindow, result: Any) -> Hypothesis:
        tokenizer = self._tokenizer(window.language)
        tokens = _spoken_tokens(result.sequences_ids[0], tokenizer, window)
        for options in _ANTI_LOOP_OPTIONS:
            if _loops(tokenizer.decode(tokens)):
                (result,) = self._generate([window], **options)
                tokens = _spoken_tokens(result.sequences_ids[0], tokenizer, window)
        text = tokenizer.decode(tokens)
        is_guesswork = result.scores[0] < -1
        if not text.strip() or (is_guesswork and result.no_speech_prob > 0.6):
            return Hypothesis()
        hypothesis = Hypothesis(is_looping=_loops(text), is_guesswork=is_guesswork)
        if hypothesis.is_looping:
            tokens = tokenizer.encode(without_loops(text))
        mel_frames = len(window.chunk.samples) // self._model.feature_extractor.hop_length
        tokens = tokens[: _MAX_TOKENS - 8]
        (aligned,) = self._model.find_alignment(
            tokenizer, [tokens], _storage([window.encoded]), mel_frames
        )
        merge_punctuations(aligned, _OPENING_MARKS, _CLOSING_MARKS)
        space = ""
        for word in aligned:
            text = space + word["word"].replace("\ufffd", "")
            space = " " if text.isspace() else ""
            if text.strip():
                numbers = (float(word[key]) for key in ("start", "end", "probability"))
                hypothesis.words.append(ScoredWord(text, *numbers))
        return hypothesis


def _spoken_tokens(generated: list[int], tokenizer: Tokenizer, window: AudioWindow) -> list[int]:
    """Keep the text's tokens, without segments that start after the audio has ended."""
    tokens: list[int] = []
    for before, token in zip([tokenizer.eot, *generated], generated, strict=False):
        if token < tokenizer.eot:
            if before >= tokenizer.timestamp_begin and tokens:
                if (before - tokenizer.timestamp_begin) * _VECTOR_S > window.chunk.length_s - 0.2:
                    break
                if window.language in _UNSPACED and not tokenizer.decode([token]).startswith(" "):
                    tokens += tokenizer.encode(" ")  # often the only sign that a clause has ended
            tokens.append(token)
    return tokens


def _loops(text: str) -> bool:
    return len(text.encode()) > _LOOPING_RATIO * len(zlib.compress(text.encode()))


def _storage(rows: Sequence[NDArray[np.float32]]) -> Any:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(rows, np.float32))


def _prefer_avx512() -> None:
    """Have CTranslate2 use AVX-512 where there is one, unless the user has chosen otherwise."""
    if import_module("numpy._core._multiarray_umath").__cpu_features__.get("AVX512_SKX"):
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")


def _on_cpu(folder: Path, workers: int) -> WhisperModel:
    threads = max(1, core_count() // workers)
    try:
        return WhisperModel(
            str(folder), "cpu", compute_type="int8", num_workers=workers, cpu_threads=threads
        )
    except Exception:
        raise EchoNotesError(
            f"The speech model in {folder} is damaged or not Whisper. Replace that folder; "
            "a downloaded model is made again once you delete it."
        ) from None


def load_whisper(model: str, workers: int, device: str = "auto") -> Whisper:
    """Load one copy of a model for all threads. It stays warm for the rest of a batch."""
    with _loading:
        return _load(model, workers, device)


_load = lru_cache(maxsize=2)(Whisper)  # one may be there only to tell the language
_loading = Lock()
