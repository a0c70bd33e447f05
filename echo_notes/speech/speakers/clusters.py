"""Sorts voice samples into speakers, in time and memory that grow with their number."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from echo_notes.speech.smoothing import best_labels
from echo_notes.speech.speakers.encoder import Vectors, VoiceSample, unit, unpacked

Groups = list[list[int]]

SAME_VOICE = 0.4
"""The mean cosine between two groups of samples, above which they are one voice."""
SAME_CENTRE = 0.6
MIN_VOICE_S = 3.0
PRICE_AT_BREAK, PRICE_IN_FLOW = 0.05, 0.3
_BLOCK = 300
_MAX_VOICES = 200


class Samples:
    def __init__(self, samples: Sequence[VoiceSample]) -> None:
        self.vectors: Vectors = np.array([unpacked(sample.vector) for sample in samples])
        self.seconds = np.array([sample.speech_s for sample in samples], np.float32)

    def means(self, groups: Groups) -> Vectors:
        return np.array([np.average(self.vectors[g], 0, self.seconds[g]) for g in groups])

    def lengths_s(self, groups: Groups) -> NDArray[np.float32]:
        return np.array([self.seconds[group].sum() for group in groups])
