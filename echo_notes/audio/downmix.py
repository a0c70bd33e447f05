"""Mixes channels to one, also where two are in opposite phase and would cancel out."""

import numpy as np
from numpy.typing import NDArray

_LOOK_EVERY_SAMPLES = 1600
_FADING = 0.97
"""Of the evidence so far, at each look. About three seconds count."""
_OPPOSED = -0.6


class Downmix:
    def __init__(self, channels: int) -> None:
        self._products = np.zeros((channels, channels))
        self._gains = np.full(channels, channels**-0.5, np.float32)
        self._until_look = 0

    def __call__(self, columns: NDArray[np.float32]) -> NDArray[np.float32]:
        if self._until_look <= 0:
            self._look_at(columns)
            self._until_look = _LOOK_EVERY_SAMPLES
        self._until_look -= len(columns)
        return columns @ self._gains

    def _look_at(self, columns: NDArray[np.float32]) -> None:
        self._products = _FADING * self._products + np.nan_to_num(columns.T @ columns)
        energies, signs = self._products.diagonal(), np.sign(self._gains)
        loudest = energies.argmax()
        likeness = self._products[loudest] / (np.sqrt(energies * energies[loudest]) + 1e-20)
        # A sign changes only on clear evidence, since each change is a click.
        self._gains[likeness * signs * signs[loudest] < _OPPOSED] *= -1
