"""Recognition, in a process of its own, so that its stall or crash cannot touch the recording."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Literal

from echo_notes.audio.decode import SAMPLE_RATE, Samples
from echo_notes.audio.echo import EchoFilter
from echo_notes.core.errors import explain
from echo_notes.core.settings import LiveSettings
from live.child import Child
from live.events import Event, Failed, Tell
from live.recorder import BLOCK_S
from live.stretch import MAX_BACKLOG_S, Stretch

_Message = Samples | None | Literal["end"]


class Listener:
    """The recording process's end. No call waits for the recogniser."""

    def __init__(self, settings: LiveSettings, language: str, sides: int) -> None:
        self._child = Child[_Message](_listen, settings, language, sides)
        self._events: SimpleQueue[Event | None] = SimpleQueue()
        self._is_deaf = self.has_ended = False

    def start(self) -> None:
        try:
            self._child.start()
        except OSError as error:
            self._events.put(Failed(f"The recogniser did not start: {explain(error)}"))
        Thread(target=self._receive, daemon=True).start()

    def hear(self, block: Samples | None) -> None:
        if self._child.unsent.qsize() > MAX_BACKLOG_S / BLOCK_S and not self._is_deaf:
            self._is_deaf = True
            self._events.put(Failed("The recogniser has stalled."))
            self.close()
        if not self._is_deaf:
            self._child.unsent.put(block)

    def end(self) -> None:
        self._child.unsent.put("end")

    def events(self, wait_s: float) -> list[Event]:
        """All that has come, after waiting for the first."""
        found = []
        with suppress(Empty):
            found.append(self._events.get(timeout=wait_s))
            while True:
                found.append(self._events.get_nowait())
        self.has_ended |= any(event is None for event in found)
        return [event for event in found if event is not None]

    def close(self) -> None:
        self._child.kill()

    def _receive(self) -> None:
        try:
            while (event := self._child.pipe.recv()) is not None:
                self._events.put(event)
        except (EOFError, OSError):
            self._events.put(Failed("The recogniser ended, perhaps for lack of memory."))
        self._is_deaf = True
        self._events.put(None)


def _listen(pipe: Connection, settings: LiveSettings, language: str, sides: int) -> None:
    sending = Lock()

    def tell(event: Event | None) -> None:
        with sending, suppress(OSError):
            pipe.send(event)

    def work(stretches: Iterator[Stretch]) -> None:
        try:
            hear = _recogniser(settings, language)
            for stretch in stretches:
                hear(stretch, tell)
        except Exception as error:
            tell(Failed(str(explain(error))))
            tell(None)
            os._exit(1)

    queues: list[SimpleQueue[Stretch | None]] = [SimpleQueue() for _ in range(sides)]
    workers = [Thread(target=work, args=[iter(queue.get, None)], daemon=True) for queue in queues]
    for worker in workers:
        worker.start()
    with suppress(EOFError, OSError):  # the recording process is gone
        _distribute(pipe.recv, queues)
        Thread(target=lambda: (pipe.poll(None), os._exit(0)), daemon=True).start()
        for worker in workers:
            worker.join()
        tell(None)
    os._exit(0)


def _distribute(receive: Callable[[], _Message], queues: list[SimpleQueue[Stretch | None]]) -> None:
    """Part the sides, take the echo out, and begin new stretches after each pause."""
    stretches: dict[int, Stretch] = {}
    positions_s, echo = [0.0] * len(queues), EchoFilter()

    def put(side: int, samples: Samples) -> None:
        if side in stretches and stretches[side].backlog_s > MAX_BACKLOG_S:
            stretches.pop(side).close(abandon=True)
        if side not in stretches:
            stretches[side] = Stretch(side, positions_s[side])
            queues[side].put(stretches[side])
        stretches[side].put(samples)
        positions_s[side] += len(samples) / SAMPLE_RATE

    while True:
        message = receive()
        if message is None or isinstance(message, str):
            if len(queues) == 2 and stretches:
                put(0, echo.flush())
                echo = EchoFilter()
            while stretches:
                stretches.popitem()[1].close()
            if message:
                break
        elif len(queues) == 2:
            put(0, echo(message))
            put(1, message[:, 1])
        else:
            put(0, message[:, 0])
    for queue in queues:
        queue.put(None)


def _recogniser(settings: LiveSettings, language: str) -> Callable[[Stretch, Tell], None]:
    if settings.row.is_embedded:
        from live.local import LocalHearing

        return LocalHearing(settings.model, language).hear
    from live.streaming import Streaming

    return Streaming(settings, language).hear
