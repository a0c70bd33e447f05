"""Locks among our own threads and processes. The system frees one when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from echo_notes.core.home import home_folder, shared_folder
from echo_notes.core.progress import step

_MACHINE_LOCKS = (
    *("engine-", "web-", "capture-", "dictation-", "microphone"),
    *("watch-", "automation", "index-", "vectors-", "playable-"),
)
"""How the names begin of locks on what no other machine sees."""


def lock(name: str) -> FileLock:
    """The re-entrant lock of that name."""
    is_shared = not name.startswith(_MACHINE_LOCKS) and shared_folder()
    folder = home_folder("pool", "locks") if is_shared else home_folder("locks")
    return FileLock(folder / f"{name}.lock", is_singleton=True)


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


def is_held(lock: BaseFileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True
