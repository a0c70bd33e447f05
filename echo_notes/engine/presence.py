"""Tells the engine that it is in use, so that it exits only when it is not.

Each file in `engine/users/` is a sign of use. The engine removes those that nobody has locked.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from echo_notes.core.home import home_folder


def note_use() -> None:
    """Keep the engine for its whole idle time from now."""
    with suppress(OSError):  # a full disk must not keep anyone from looking at the runs
        (_folder() / "recent").touch()


@contextmanager
def keeping_engine() -> Iterator[None]:
    """An engine that is found or started within this does not exit for being idle."""
    file = _folder() / secrets.token_hex(8)
    try:
        with FileLock(file, thread_local=False):
            yield
    finally:
        with suppress(OSError):
            file.unlink()
        note_use()


def was_used() -> bool:
    """Whether the engine is kept now, or has been used since the last call."""
    signs = list(_folder().iterdir())
    for sign in signs:
        # Windows refuses to remove a locked file, and removes it on release.
        with suppress(Timeout, OSError), FileLock(sign).acquire(blocking=False):
            sign.unlink()
    return bool(signs)


def _folder() -> Path:
    return home_folder("engine", "users")
