"""Reads published weights into a CTranslate2 specification, without torch."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

WEIGHTS_FILE = "model.safetensors"


class Weights:
    """Tensors by name, without the prefix that a model for a task puts before its base model's."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / WEIGHTS_FILE
        with safe_open(self._path, "numpy") as file:
            keys = file.keys()
        self._keys = {_plain_name(key): key for key in keys}

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        # Opened anew each time: pages of a file that stays mapped would double the peak memory.
        with safe_open(self._path, "numpy") as file:
            return np.asarray(file.get_tensor(self._keys[name]), np.float32)

    def fill_linear(self, spec: Any, *names: str) -> None:
        """Fill a linear layer from one or more fused ones. One that has no bias gets zeros."""
        weights = [self[f"{name}.weight"] for name in names]
        spec.weight = np.concatenate(weights)
        spec.bias = np.concatenate(
            [
                self[f"{name}.bias"] if f"{name}.bias" in self else np.zeros_like(weight[:, 0])
                for name, weight in zip(names, weights, strict=True)
            ]
        )

    def fill_norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]


def save_as_int8(spec: Any, target: Path) -> None:
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))


def _plain_name(key: str) -> str:
    prefix, _, rest = key.partition(".")
    return rest if prefix in ("model", "bert", "roberta") else key
