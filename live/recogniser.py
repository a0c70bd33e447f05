"""What live recognisers share: their audio, their events, and a provider's protocol."""

from collections.abc import Callable, Iterable, Iterator
from threading import Condition
from typing import NamedTuple, Protocol

import numpy as np

from echo_notes.audio.decode import SAMPLE_RATE, Samples
from echo_notes.core.strings import simplified
from echo_notes.core.transcript import Phrase, Word
from echo_notes.recording.capture.session import Segment

MAX_BACKLOG_S = 60
Message = bytes | str


class Listening(NamedTuple):
    trace_id: str | None = None


class Interim(NamedTuple):
    """Provisional text, which replaces the one before it."""

    side: int
    text: str


class Dropped(NamedTuple):
    """The connection to a provider is lost, and will be made again."""

    reason: str


class Failed(NamedTuple):
    reason: str


Event = Segment | Interim | Listening | Dropped | Failed
Emit = Callable[[Event], None]


class AudioStream:
    """A queue of one side's unbroken audio, from a start or resume to a pause or stop."""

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
        """End it. With `abandon`, waiting audio is left for the flow run to read from disk."""
        with self._changed:
            self._is_closed = True
            if abandon:
                self.is_abandoned, self._waiting, self._length = True, [], 0
            self._changed.notify()

    def blocks(self, unit: int) -> Iterator[Samples]:
        """Yield all the audio that waits each time, in whole units until the last block."""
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


def retimed(phrase: Phrase, place: Callable[[float], float]) -> Phrase:
    """The phrase with its times moved onto the recording's clock."""
    words = (Word(text, round(place(a), 3), round(place(b), 3)) for text, a, b in phrase.words)
    return phrase.model_copy(update={"words": tuple(words)})


class Update(NamedTuple):
    """What one message reports. Times count from the connection's first audio."""

    phrases: tuple[Phrase, ...] = ()
    until_s: float = 0
    """Nothing before this will change."""
    guess: str = ""
    is_last: bool = False


class ProviderProtocol(Protocol):
    """One connection's messages. `read` raises ValueError for a malformed one."""

    url: str
    headers: dict[str, str]
    trace_header: str

    def opening(self) -> Message | None:
        """The first message, which the provider must answer before any audio is sent."""

    def audio(self, pcm: bytes) -> Message: ...

    def closing(self, pcm: bytes) -> Iterable[Message]:
        """The last messages, with the samples that did not fill a packet."""

    def read(self, message: Message) -> Update | None: ...


def timed_word(text: str, start_s: float, end_s: float) -> Word:
    return Word(simplified(text), max(0, start_s), max(0, start_s, end_s))
