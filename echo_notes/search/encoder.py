"""Text encoders on this machine: vectors for passages, and a reranker's score for a pair."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.system import core_count
from echo_notes.models.conversion import converted
from echo_notes.models.store import cached_model
from echo_notes.models.unloading import LoadedModels

Floats = NDArray[np.float32]

_MOST_TOKENS = 256
_BATCH_TOKENS = 1024
_PIECES_OF_A_WORD = 2


class Encoder:
    def __init__(self, folder: Path) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        self._folder = folder
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._model = ctranslate2.Encoder(
                str(folder), compute_type="int8", inter_threads=core_count(), intra_threads=1
            )
        except Exception:
            raise EchoNotesError(
                f"The search model in {folder} is damaged. Delete it to have it made again."
            ) from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def embed(self, texts: Sequence[str]) -> Floats:
        return np.array([states.mean(axis=0) for _, states in self.encode(texts)])

    def knows(self, word: str) -> bool:
        """Whether it is more to the model than a string of syllables."""
        return len(self._tokenizer.encode(word, add_special_tokens=False)) <= _PIECES_OF_A_WORD

    def relevance(self, question: str, texts: Sequence[str]) -> Floats:
        """Score how well each text answers the question, as log odds."""
        from safetensors.numpy import load_file

        if not (file := self._folder / "head.safetensors").exists():
            raise UsageError("That model is no cross-encoder. Unset embedding.reranker.")
        head, pairs = load_file(file), [(question, text) for text in texts]
        first = np.array([states[0] for _, states in self.encode(pairs)])
        hidden = np.tanh(first @ head["hidden.weight"].T + head["hidden.bias"])
        return np.asarray(hidden @ head["score.weight"][-1] + head["score.bias"][-1])

    def encode(self, inputs: Sequence[str | tuple[str, str]]) -> list[tuple[Any, Floats]]:
        """Return each input's tokens, and the last layer's state for each token."""
        encodings = self._tokenizer.encode_batch(list(inputs))

        def run(places: list[int]) -> dict[int, Floats]:
            own = [encodings[place] for place in places]
            output = self._model.forward_batch(
                [one.ids for one in own], token_type_ids=[one.type_ids for one in own]
            )
            states = np.array(output.last_hidden_state)
            return {p: row[: len(encodings[p])] for p, row in zip(places, states, strict=True)}

        with ThreadPoolExecutor(core_count()) as pool:
            done = pool.map(run, _batches(encodings))
        found = {place: states for batch in done for place, states in batch.items()}
        return [(encoding, found[place]) for place, encoding in enumerate(encodings)]


load_encoder = LoadedModels(lambda model: Encoder(encoder_folder(model)))


def is_ready(model: str) -> bool:
    """Whether it can be loaded without a download or a conversion."""
    return cached_model(encoder_source(model)).exists()


def encoder_folder(model: str) -> Path:
    if is_ready(model):
        return cached_model(encoder_source(model))
    from echo_notes.search.convert import SOURCE_FILES, convert

    return converted(encoder_source(model), SOURCE_FILES, convert, "search model")


def encoder_source(model: str) -> Path | str:
    if Path(model).is_absolute() and Path(model, "model.safetensors").exists():
        return Path(model)
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", model):
        raise UsageError(
            f"There is no search model {model!r}. Give OWNER/NAME on the model hub, or a folder "
            "that holds model.safetensors."
        )
    return model


def _batches(encodings: list[Any]) -> Iterator[list[int]]:
    """Group inputs of similar length, so that little is padding."""
    batch: list[int] = []
    for place in sorted(range(len(encodings)), key=lambda place: len(encodings[place])):
        if (len(batch) + 1) * len(encodings[place]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch
