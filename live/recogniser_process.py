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
from live.recogniser import MAX_BACKLOG_S, AudioStream, Emit, Event, Failed
from live.recorder import BLOCK_S

_Message = Samples | None | Literal["end"]


class RecogniserProcess(Child[_Message]):
    """Feeds the recogniser's process and collects its events. No call waits for it."""

    def __init__(self, settings: LiveSettings, language: str, sides: int) -> None:
        super().__init__(_listen, settings, language, sides)
        self._events: SimpleQueue[Event | None] = SimpleQueue()
        self._takes_no_audio = self.has_ended = False

    def start(self) -> None:
        try:
            super().start()
        except OSError as error:
            self._events.put(Failed(f"The recogniser did not start: {explain(error)}"))
        Thread(target=self._receive, daemon=True).start()

    def feed(self, block: Samples | None) -> None:
        if self.unsent.qsize() > MAX_BACKLOG_S / BLOCK_S and not self._takes_no_audio:
            self._takes_no_audio = True
            self._events.put(Failed("The recogniser has stalled."))
            self.kill()
        if not self._takes_no_audio:
            self.unsent.put(block)

    def end(self) -> None:
        self.unsent.put("end")

    def events(self, wait_s: float) -> list[Event]:
        """Wait for an event, and return all that have come."""
        found = []
        with suppress(Empty):
            found.append(self._events.get(timeout=wait_s))
            while True:
                found.append(self._events.get_nowait())
        self.has_ended |= any(event is None for event in found)
        return [event for event in found if event is not None]

    def _receive(self) -> None:
        try:
            while (event := self.pipe.recv()) is not None:
                self._events.put(event)
        except (EOFError, OSError):
            self._events.put(Failed("The recogniser ended, perhaps for lack of memory."))
        self._takes_no_audio = True
        self._events.put(None)


def _listen(pipe: Connection, settings: LiveSettings, language: str, sides: int) -> None:
    sending = Lock()

    def emit(event: Event | None) -> None:
        with sending, suppress(OSError):
            pipe.send(event)

    def work(streams: Iterator[AudioStream]) -> None:
        try:
            recognise = _recogniser(settings, language)
            for stream in streams:
                recognise(stream, emit)
        except Exception as error:
            emit(Failed(str(explain(error))))
            emit(None)
            os._exit(1)

    queues: list[SimpleQueue[AudioStream | None]] = [SimpleQueue() for _ in range(sides)]
    workers = [Thread(target=work, args=[iter(queue.get, None)], daemon=True) for queue in queues]
    for worker in workers:
        worker.start()
    with suppress(EOFError, OSError):  # the recording process is gone
        _distribute(pipe.recv, queues)
        Thread(target=lambda: (pipe.poll(None), os._exit(0)), daemon=True).start()
        for worker in workers:
            worker.join()
        emit(None)
    os._exit(0)


def _distribute(
    receive: Callable[[], _Message], queues: list[SimpleQueue[AudioStream | None]]
) -> None:
    """Split the sides, remove the echo, and begin new streams after each pause."""
    streams: dict[int, AudioStream] = {}
    positions_s, echo = [0.0] * len(queues), EchoFilter()

    def put(side: int, samples: Samples) -> None:
        if side in streams and streams[side].backlog_s > MAX_BACKLOG_S:
            streams.pop(side).close(abandon=True)
        if side not in streams:
            streams[side] = AudioStream(side, positions_s[side])
            queues[side].put(streams[side])
        streams[side].put(samples)
        positions_s[side] += len(samples) / SAMPLE_RATE

    while True:
        message = receive()
        if message is None or isinstance(message, str):
            if len(queues) == 2 and streams:
                put(0, echo.flush())
                echo = EchoFilter()
            while streams:
                streams.popitem()[1].close()
            if message:
                break
        elif len(queues) == 2:
            put(0, echo(message))
            put(1, message[:, 1])
        else:
            put(0, message[:, 0])
    for queue in queues:
        queue.put(None)


def _recogniser(settings: LiveSettings, language: str) -> Callable[[AudioStream, Emit], None]:
    if settings.row.is_embedded:
        from live.local import LocalLiveRecogniser

        return LocalLiveRecogniser(settings.model, language).recognise
    from live.streaming import StreamingRecogniser

    return StreamingRecogniser(settings, language).recognise
