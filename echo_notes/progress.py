"""Progress, notices and questions from the library, for whichever front door is listening."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Protocol

from filelock import BaseFileLock, Timeout


class Progress(NamedTuple):
    """`total` is None while it is unknown. Without `done`, this is a notice for the user."""

    text: str
    done: float | None = None
    total: float | None = None


class Audience(Protocol):
    def hear(self, progress: Progress) -> None: ...

    def answer(self, question: str) -> bool: ...


Listener = Callable[[Progress], None]
_audience: ContextVar[Audience | None] = ContextVar("audience", default=None)
_listeners: list[Listener] = []
_answerers: list[Callable[[str], bool]] = []


def report(text: str, done: float | None = None, total: float | None = None) -> None:
    for listener in [own.hear] if (own := _audience.get()) else tuple(_listeners):
        listener(Progress(text, done, total))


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


@contextmanager
def holding(lock: BaseFileLock, waiting_for: str) -> Iterator[None]:
    """Hold a lock, and tell the user if that means waiting."""
    try:
        lock.acquire(blocking=False)
    except Timeout:
        with step(f"Waiting for {waiting_for}"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
