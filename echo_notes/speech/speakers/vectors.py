"""Voice vectors, and their form in a file."""

import base64

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


def packed(vector: Vectors) -> str:
    return base64.b64encode(vector.astype("<f2").tobytes()).decode()


def unpacked(vector: str) -> Vectors:
    return np.frombuffer(base64.b64decode(vector, validate=True), "<f2").astype(np.float32)


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)
