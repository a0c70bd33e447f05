"""Mixes channels to one, also where two are in opposite phase and would cancel out."""

import numpy as np
from numpy.typing import NDArray

_MEMORY_SAMPLES = 48_000
_OPPOSED = -0.6


class Downmix:
    def __init__(self, channels: int) -> None:
        self._products, self._signs = np.zeros((channels, channels)), np.ones(channels, np.float32)

    def __call__(self, columns: NDArray[np.float32]) -> NDArray[np.float32]:
        self._products *= np.exp(-len(columns) / _MEMORY_SAMPLES)
        self._products += np.nan_to_num(columns.T @ columns)
        energies = self._products.diagonal()
        loudest = energies.argmax()
        likeness = self._products[loudest] / (np.sqrt(energies * energies[loudest]) + 1e-20)
        # A sign changes only on clear evidence, since each change is a click.
        self._signs[likeness * self._signs * self._signs[loudest] < _OPPOSED] *= -1
        return columns @ (self._signs / np.float32(len(self._signs) ** 0.5))
