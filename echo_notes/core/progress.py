"""Progress, notices and questions from the library, for whichever front door is listening."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Protocol


class Progress(NamedTuple):
    """How far some work is. `total` is None while it is unknown, and a notice has no `done`."""

    text: str
    done: float | None = None
    total: float | None = None
    is_warning: bool = False

    @property
    def message(self) -> str:
        """The notice as a line of plain text."""
        return f"Warning: {self.text}" if self.is_warning else self.text


class Pace:
    """Estimates the time left in a stage from its reports."""

    _SETTLING_S, _ENOUGH_S = 1, 5

    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, float]] = {}

    def minutes_left(self, progress: Progress) -> int | None:
        """The minutes left, rounded up. None until enough work has been timed, and at the end."""
        text, done, total, _ = progress
        if done is None or not total or done >= total:
            self._starts.pop(text, None)
            return None
        now = time.monotonic()
        began, before = self._starts.get(text, (now, done))
        if done < before:
            began = now
        # What a resumed stage had done already is reported at once, and says nothing of its pace.
        if now - began < self._SETTLING_S:
            self._starts[text] = began, done
        if now - began < self._ENOUGH_S or done == before:
            return None
        return math.ceil((total - done) * (now - began) / (done - before) / 60)


class Audience(Protocol):
    def hear(self, progress: Progress) -> None: ...

    def answer(self, question: str) -> bool: ...


Listener = Callable[[Progress], None]
_audience: ContextVar[Audience | None] = ContextVar("audience", default=None)
_listeners: list[Listener] = []
_answerers: list[Callable[[str], bool]] = []


def report(text: str, done: float | None = None, total: float | None = None) -> None:
    """Tell the user how far some work is or, without `done`, give them a notice."""
    publish(Progress(text, done, total))


def warn(problem: object) -> None:
    """Tell the user of a problem that the work goes on without."""
    publish(Progress(str(problem), is_warning=True))


def publish(progress: Progress) -> None:
    for listener in [own.hear] if (own := _audience.get()) else tuple(_listeners):
        listener(progress)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def ask(question: str) -> bool:
    """A question for yes or no. With nobody to answer, it is no."""
    if own := _audience.get():
        return own.answer(question)
    return bool(_answerers) and _answerers[-1](question)


@contextmanager
def addressing(audience: Audience) -> Iterator[None]:
    """For a server: this thread or task has its own audience, in place of the process's."""
    token = _audience.set(audience)
    try:
        yield
    finally:
        _audience.reset(token)


@contextmanager
def answering(answerer: Callable[[str], bool]) -> Iterator[None]:
    _answerers.append(answerer)
    try:
        yield
    finally:
        _answerers.remove(answerer)


@contextmanager
def step(text: str) -> Iterator[None]:
    """Show that work of unknown length is under way."""
    report(text, 0)
    yield
    report(text, 1, 1)
