"""Unloads the models that a long-lived process has not used for a while."""

import gc
import time
from collections.abc import Callable
from threading import Lock, Thread
from typing import Generic, TypeVar

from echo_notes.core.system import release_memory

IDLE_S = 300
Model = TypeVar("Model")


class LoadedModels(Generic[Model]):
    """Loads a model by name and keeps it while it is asked for. Ask again before each use.

    One that is dropped in the middle of a use stays in memory until that use has ended.
    """

    def __init__(self, load: Callable[[str], Model], idle_s: float = IDLE_S) -> None:
        self._load, self._idle_s = load, idle_s
        self._models: dict[str, Model] = {}
        self._used_at: dict[str, float] = {}
        self._changing = Lock()

    def __call__(self, name: str) -> Model:
        with self._changing:
            if name in self._models:
                self._used_at[name] = time.monotonic()
                return self._models[name]
        model = self._load(name)  # without the lock, since it may have to be downloaded
        with self._changing:
            if name not in self._models:
                self._models[name] = model
                Thread(target=self._unload_when_idle, args=(name,), daemon=True).start()
            self._used_at[name] = time.monotonic()
            return self._models[name]

    def _unload_when_idle(self, name: str) -> None:
        while True:
            with self._changing:
                if (left_s := self._used_at[name] + self._idle_s - time.monotonic()) <= 0:
                    del self._models[name], self._used_at[name]
                    break
            time.sleep(left_s)
        gc.collect()
        release_memory()
