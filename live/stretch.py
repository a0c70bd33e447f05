"""One side's unbroken audio, from a start or resume to a pause or stop, on its way to be heard."""

from collections.abc import Iterator
from threading import Condition

import numpy as np

from echo_notes.audio.decode import SAMPLE_RATE, Samples

MAX_BACKLOG_S = 60


class Stretch:
    def __init__(self, side: int, start_s: float) -> None:
        self.side, self.start_s, self.end_s = side, start_s, start_s
        self.is_abandoned = self._is_closed = False
        self._waiting: list[Samples] = []
        self._length = 0
        self._changed = Condition()

    @property
    def backlog_s(self) -> float:
        return self._length / SAMPLE_RATE

    @property
    def is_taken(self) -> bool:
        return self._is_closed and not self._length

    def put(self, samples: Samples) -> None:
        with self._changed:
            self._waiting.append(samples)
            self._length += len(samples)
            self.end_s += len(samples) / SAMPLE_RATE
            self._changed.notify()

    def close(self, abandon: bool = False) -> None:
        """With `abandon`, what still waits is left for the flow run to hear from the disk."""
        with self._changed:
            self._is_closed, self.is_abandoned = True, abandon
            if abandon:
                self._waiting, self._length = [], 0
            self._changed.notify()

    def blocks(self, unit: int) -> Iterator[Samples]:
        """All that waits each time, in whole units until the last block."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._length >= unit or self._is_closed)
                if not self._length:
                    return
                waiting = np.concatenate(self._waiting)
                self._length = 0 if self._is_closed else self._length % unit
                taken = len(waiting) - self._length
                self._waiting = [waiting[taken:]]
            yield waiting[:taken]
