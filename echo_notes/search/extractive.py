"""An extractive reader: it marks the words of an English text that answer a question.

A reranker says what a text is about. Only this tells the talk about a matter from its answer.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from echo_notes.models.conversion import converted
from echo_notes.models.store import cached_model
from echo_notes.models.unloading import LoadedModels
from echo_notes.search.encoder import Encoder, Floats, encoder_source, is_ready

_MOST_ANSWER_TOKENS = 30


class AnswerSpan(NamedTuple):
    odds: float
    """The log odds of these words against there being no answer."""
    start: int
    end: int


class ExtractiveReader:
    def __init__(self, model: str) -> None:
        from safetensors.numpy import load_file

        folder = reader_folder(model)
        self._encoder, self._head = Encoder(folder), load_file(folder / "head.safetensors")

    def spans(self, question: str, texts: Sequence[str]) -> list[AnswerSpan]:
        """Return the likeliest answer in each text."""
        encoded = self._encoder.encode([(question, text) for text in texts])
        weight, bias = self._head["weight"], self._head["bias"]
        return [_best_span(tokens, states @ weight.T + bias) for tokens, states in encoded]


load_reader = LoadedModels(ExtractiveReader)


def reader_folder(model: str) -> Path:
    if is_ready(model):
        return cached_model(encoder_source(model))
    from echo_notes.search.convert import READER_FILES, convert_reader

    return converted(encoder_source(model), READER_FILES, convert_reader, "search model")


def _best_span(tokens: Any, logits: Floats) -> AnswerSpan:
    """`logits` scores each token as a start and as an end. The first stands for no answer."""
    places = np.flatnonzero(np.array(tokens.sequence_ids) == 1)
    length = places[None, :] - places[:, None]
    scores = logits[places, 0][:, None] + logits[places, 1][None, :]
    scores[(length < 0) | (length >= _MOST_ANSWER_TOKENS)] = -np.inf
    first, last = np.unravel_index(scores.argmax(), scores.shape)
    start, end = tokens.offsets[places[first]][0], tokens.offsets[places[last]][1]
    return AnswerSpan(float(scores[first, last] - logits[0].sum()), start, end)
