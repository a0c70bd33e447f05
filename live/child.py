"""A process that is fed audio through a pipe, without ever making the recording wait."""

import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Generic, TypeVar

Message = TypeVar("Message")


class Child(Generic[Message]):
    """Runs `work` with its end of the pipe, and then the arguments."""

    def __init__(self, work: Callable[..., None], *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, self._far_end = context.Pipe()
        self._process = context.Process(target=work, args=(self._far_end, *arguments), daemon=True)
        self.unsent: SimpleQueue[Message] = SimpleQueue()

    @property
    def was_started(self) -> bool:
        return self._far_end.closed

    def start(self) -> None:
        """Start the process. If that fails, the pipe reads as ended."""
        try:
            self._process.start()
        finally:
            self._far_end.close()
            Thread(target=self._send, daemon=True).start()

    def kill(self) -> None:
        if self._process.pid:
            self._process.kill()

    def _send(self) -> None:
        with suppress(OSError):
            while True:
                self.pipe.send(self.unsent.get())
