"""Parakeet on onnxruntime: loading, greedy decoding, and scoring a text against the audio."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from tokenizers import Tokenizer

from echo_notes.audio.decode import Samples
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import report
from echo_notes.models.onnx_runtime import can_use_gpu, onnx_session
from echo_notes.speech.parakeet.features import log_mels
from echo_notes.speech.parakeet.files import is_whole, parakeet_folder
from echo_notes.speech.recogniser import ScoredWord

Floats = NDArray[np.float32]

STEP_S = 0.08
_TOKENS_A_STEP = 5
_SURE_OF_ALPHABET = 0.9
_NOT_LATIN = re.compile("[\u0370-\u052f]")


class _Token(NamedTuple):
    id: int
    step: int
    steps: int
    """How long it lasts."""
    probability: float


class _Prediction(NamedTuple):
    """What the predictor makes of the tokens so far."""

    vector: Floats
    state: Floats


class Parakeet:
    def __init__(self, folder: Path, threads: int = 1, on_gpu: bool = False) -> None:
        if not is_whole(folder):
            raise ValueError("The weights are damaged.")
        config = orjson.loads((folder / "config.json").read_bytes())
        self._blank, self._durations = config["blank_token_id"], config["durations"]
        self._encoder = onnx_session(folder / "encoder.onnx", threads, on_gpu)
        self._predictor = onnx_session(folder / "predictor.onnx")
        self._joint = onnx_session(folder / "joint.onnx")
        self._embeddings = np.load(folder / "embeddings.npy")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        ids = range(self._blank)
        self._pieces = [(self._tokenizer.id_to_token(id) or "").replace("▁", " ") for id in ids]
        self._markup = np.flatnonzero([piece.startswith("<") for piece in self._pieces])
        self._not_latin = np.flatnonzero([bool(_NOT_LATIN.search(p)) for p in self._pieces])
        state = np.zeros(self._predictor.get_inputs()[1].shape, np.float32)
        self._start = self._predict(self._blank, state)

    def tokenize(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def encode(self, samples: Samples) -> Floats:
        """Return a vector for each step."""
        (encoded,) = self._encoder.run(None, {"features": log_mels(samples)[None, None]})
        return np.asarray(encoded[0])

    def decode(self, encoded: Floats, expects_latin: bool) -> list[ScoredWord]:
        """The model takes no language, and may write a mumbled word in Cyrillic or Greek."""
        tokens = self._greedy(encoded, self._markup)
        others = [token.probability for token in tokens if token.id in self._not_latin]
        if expects_latin and others and np.mean(others) < _SURE_OF_ALPHABET:
            tokens = self._greedy(encoded, np.concatenate([self._markup, self._not_latin]))
        return self._words(tokens)

    def _words(self, tokens: Sequence[_Token]) -> list[ScoredWord]:
        by_word: list[list[_Token]] = []
        for token in tokens:
            if self._pieces[token.id].startswith(" ") or not by_word:
                by_word.append([])
            by_word[-1].append(token)
        words = []
        for own in by_word:
            # Punctuation comes late, often with the next word, so it gives no time.
            spoken = [token for token in own if any(map(str.isalnum, self._pieces[token.id]))]
            if spoken:
                text = " " + "".join(self._pieces[token.id] for token in own).strip()
                end = spoken[-1].step + max(1, spoken[-1].steps)
                probability = float(np.mean([token.probability for token in spoken]))
                words.append(ScoredWord(text, own[0].step * STEP_S, end * STEP_S, probability))
        return words

    def _greedy(self, encoded: Floats, banned: NDArray[np.intp]) -> list[_Token]:
        tokens: list[_Token] = []
        step, prediction = 0, self._start
        while step < len(encoded):
            (odds,), (durations,) = self._join(encoded[step] + prediction.vector)
            odds[banned] = -np.inf
            best, steps = int(odds.argmax()), self._durations[durations.argmax()]
            if best != self._blank:
                tokens.append(_Token(best, step, steps, float(np.exp(odds[best]))))
                prediction = self._predict(best, prediction.state)
            is_stuck = len(tokens) >= _TOKENS_A_STEP and tokens[-_TOKENS_A_STEP].step == step
            step += max(steps, 1) if best == self._blank or is_stuck else steps
        return tokens

    def likelihood(self, encoded: Floats, before: Sequence[int], ids: Sequence[int]) -> float:
        """The log probability that these steps say `ids` after `before`, over all alignments."""
        prediction = self._start
        for earlier in before:
            prediction = self._predict(earlier, prediction.state)
        length, longest = len(encoded), max(self._durations)
        reached = np.full(length + longest, -np.inf)
        reached[0] = 0
        for id in [*ids, None]:
            odds, durations = self._join(encoded + prediction.vector)
            following = np.full_like(reached, -np.inf)
            for step in range(length):
                ends = step + np.array(self._durations)
                paths = reached[step] + durations[step]
                silent = np.where(ends > step, paths + odds[step, self._blank], -np.inf)
                reached[ends] = np.logaddexp(reached[ends], silent)
                if id is not None:
                    following[ends] = np.logaddexp(following[ends], paths + odds[step, id])
            if id is not None:
                reached, prediction = following, self._predict(id, prediction.state)
        return float(np.logaddexp.reduce(reached[length:]))

    def _predict(self, id: int, state: Floats) -> _Prediction:
        embedding = self._embeddings[id][None].astype(np.float32)
        return _Prediction(*self._predictor.run(None, {"embedding": embedding, "state": state}))

    def _join(self, sums: Floats) -> list[Floats]:
        """For each row, the log probability of each token, and that of each duration."""
        return list(self._joint.run(None, {"sums": sums}))


def load_parakeet(model: str, threads: int, device: str = "auto") -> Parakeet:
    """Load one copy of a model for all threads. It stays warm for the rest of a batch."""
    with _loading:
        return _load(model, threads, device)


@lru_cache(maxsize=1)
def _load(model: str, threads: int, device: str) -> Parakeet:
    if device != "cpu" and can_use_gpu():
        folder = parakeet_folder(model, for_gpu=True)
        try:
            return Parakeet(folder, threads, on_gpu=True)
        except Exception:
            problem = "CUDA did not start: the GPU is full, or CUDA or cuDNN is missing."
            if device == "cuda":
                raise EchoNotesError(
                    f"{problem} Mend that, or set transcription.device to auto."
                ) from None
            report(f"{problem} The CPU is used instead.")
    folder = parakeet_folder(model)
    try:
        return Parakeet(folder, threads)
    except MemoryError:
        raise
    except Exception:
        raise EchoNotesError(
            f"The speech model in {folder} is damaged. Delete that folder to have it made again."
        ) from None


_loading = Lock()
