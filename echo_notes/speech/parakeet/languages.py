"""Parakeet names no language, so it is told from the text, and from where there is no good text."""

from collections.abc import Mapping, Sequence
from functools import cache
from threading import Lock
from typing import Any

import numpy as np

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.voice import FRAME_S, SPEECH_STARTS
from echo_notes.core.settings.languages import PARAKEET_LANGUAGES
from echo_notes.core.transcript import Word
from echo_notes.speech.gaps import Span
from echo_notes.speech.recogniser import ScoredWord
from echo_notes.speech.smoothing import best_labels

_UNDERSTOOD = 0.78
"""Its words for a language that it knows are about 0.95 sure, and for any other about 0.5."""
_WORDLESS = 0.5
# The prices of a change are in certainty times seconds.
_PRICE_AT_PAUSE, _PRICE_IN_FLOW = 0.06, 0.12
_SHORTEST_S = 0.5
# These are in the text classifier's log probability.
_PRICE_OF_CHANGE, _PRICE_OF_SURPRISE = 30, 15


def unread_spans(window: Chunk, words: Sequence[ScoredWord]) -> list[Span]:
    """Find the speech for which the model had no words, or only unsure ones."""
    certainty = np.full(len(window.frames), _WORDLESS)
    for word in words:
        first, end = round(word.start_s / FRAME_S), round(word.end_s / FRAME_S)
        certainty[first:end] = word.probability
    doubt = (_UNDERSTOOD - certainty) * (window.scores >= SPEECH_STARTS) * FRAME_S
    prices = np.interp(window.speech_around(), [0, 1], [_PRICE_AT_PAUSE, _PRICE_IN_FLOW])
    is_unread = best_labels(np.stack([np.zeros_like(doubt), doubt], axis=1), prices)
    edges = np.flatnonzero(np.diff(is_unread, prepend=0, append=0)).reshape(-1, 2).tolist()
    return [(start, end) for start, end in edges if window.part(start, end).speech_s >= _SHORTEST_S]


def share_of_parakeet(odds: Mapping[str, float]) -> float:
    return sum(odds.get(language, 0) for language in PARAKEET_LANGUAGES)


def languages_of(sentences: Sequence[Sequence[Word]], expected: str) -> list[str]:
    """Choose a language for each sentence. A short one takes that of its neighbours."""
    fits = []
    for sentence in sentences:
        scores = dict(load_classifier().rank("".join(word.text for word in sentence)))
        row = np.array([scores[language] for language in PARAKEET_LANGUAGES])
        fits.append(row - row.max())
    fits[0] = fits[0] - _PRICE_OF_SURPRISE * (np.array(PARAKEET_LANGUAGES) != expected)
    return [PARAKEET_LANGUAGES[label] for label in best_labels(fits, _PRICE_OF_CHANGE)]


def load_classifier() -> Any:
    with _loading:
        return _classifier()


@cache
def _classifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    classifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    classifier.set_languages(PARAKEET_LANGUAGES)
    return classifier


_loading = Lock()
