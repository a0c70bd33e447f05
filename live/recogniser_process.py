"""Recognition, in a process of its own, so that its stall or crash cannot touch the recording."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from threading import Event as Flag
from threading import Lock, Thread
from typing import TYPE_CHECKING, Literal

from echo_notes.audio.decode import SAMPLE_RATE, Samples
from echo_notes.audio.echo import EchoFilter
from echo_notes.core.errors import EchoNotesError, TransientError, explain
from echo_notes.core.settings import Settings
from echo_notes.core.settings.loading import load_settings
from echo_notes.recording.capture.control import vault_of
from echo_notes.recording.capture.session import Session
from echo_notes.recording.process import notify_if_wanted
from live.child import Child
from live.recogniser import MAX_BACKLOG_S, AudioStream, Dropped, Emit, Event, Failed
from live.recorder import BLOCK_S

if TYPE_CHECKING:
    from echo_notes.speech.glossary.matching import Glossary

FIRST_DELAY_S, _LONGEST_DELAY_S = 1.0, 30.0
Recognise = Callable[[AudioStream, Emit], None]
_Message = Samples | None | Literal["end"]


class RecogniserProcess(Child[_Message]):
    """Feeds the recogniser's process and collects its events. No call waits for it."""

    def __init__(self, session: Session) -> None:
        super().__init__(_listen, session)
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


def _listen(pipe: Connection, session: Session) -> None:
    sending, ended = Lock(), Flag()

    def emit(event: Event | None) -> None:
        with sending, suppress(OSError):
            pipe.send(event)

    def work(streams: Iterator[AudioStream]) -> None:
        try:
            recognise_all(streams, _recogniser(session), emit, ended)
        except Exception as error:
            emit(Failed(str(explain(error))))
            emit(None)
            os._exit(1)

    queues: list[SimpleQueue[AudioStream | None]] = [SimpleQueue() for _ in range(session.sides)]
    workers = [Thread(target=work, args=[iter(queue.get, None)], daemon=True) for queue in queues]
    for worker in workers:
        worker.start()
    with suppress(EOFError, OSError):  # the recording process is gone
        _distribute(pipe.recv, queues)
        ended.set()
        Thread(target=lambda: (pipe.poll(None), os._exit(0)), daemon=True).start()
        for worker in workers:
            worker.join()
        emit(None)
    os._exit(0)


def recognise_all(
    streams: Iterable[AudioStream], recognise: Recognise, emit: Emit, ended: Flag
) -> None:
    """Connect again after a drop. What was sent but not confirmed is left to the local model."""
    delay_s = FIRST_DELAY_S
    for stream in streams:
        started = time.monotonic()
        try:
            recognise(stream, emit)
        except TransientError as error:
            stream.close(abandon=True)
            emit(Dropped(str(error)))
            if time.monotonic() - started > _LONGEST_DELAY_S:
                delay_s = FIRST_DELAY_S
            if ended.wait(max(delay_s, error.retry_after_s or 0)):
                return
            delay_s = min(2 * delay_s, _LONGEST_DELAY_S)


def _distribute(
    receive: Callable[[], _Message], queues: list[SimpleQueue[AudioStream | None]]
) -> None:
    """Split the sides, remove the echo, and begin new streams after each pause or drop."""
    streams: dict[int, AudioStream] = {}
    positions_s, echo = [0.0] * len(queues), EchoFilter()

    def put(side: int, samples: Samples) -> None:
        if (last := streams.get(side)) and (last.is_abandoned or last.backlog_s > MAX_BACKLOG_S):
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


def _recogniser(session: Session) -> Recognise:
    settings = load_settings(session.settings)
    glossary = _glossary(session, settings)
    if settings.live.row.is_embedded:
        from live.local import LocalLiveRecogniser

        return LocalLiveRecogniser(settings.live.model, session.language, glossary).recognise
    from live.streaming import StreamingRecogniser

    return StreamingRecogniser(settings.live, session.language, glossary).recognise


def _glossary(session: Session, settings: Settings) -> "Glossary | None":
    from echo_notes.editing.terms import vault_terms
    from echo_notes.speech.glossary.matching import Glossary

    try:
        return Glossary(vault_terms(vault_of(session), settings))
    except EchoNotesError as error:  # a bad glossary must not cost the live text
        notify_if_wanted(settings.live, f"The glossary is not used. {error}")
        return None
