"""Lets one process use the embedded model that another of the same home folder has loaded."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.locks import is_held
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint


class Loan(Stored):
    """Where a loaded model answers. The key lasts as long as its process."""

    address: str
    key: str
    pid: int


def loan_name(file: Path, context_tokens: int) -> str:
    return fingerprint(str(file), context_tokens)


def loading_lock() -> FileLock:
    """Held while a model loads, so that two processes that start together load only one."""
    return FileLock(home_folder("language-model") / "loading.lock")


def lend(name: str, loan: Loan) -> FileLock:
    """Offer a model for as long as the returned lock is kept."""
    with suppress(Timeout):
        (owner := _owner(name)).acquire(timeout=1)
        write_stored(_file(name), loan)
    return owner


def borrow(name: str) -> Loan | None:
    """Find a model on offer. Once its process is gone, another program could have its port."""
    with suppress(EchoNotesError, OSError, psutil.Error):
        loan = read_stored(_file(name), Loan, "") if is_held(_owner(name)) else None
        if loan and psutil.Process(loan.pid).status() != psutil.STATUS_STOPPED:
            return loan
    return None


def note_request(name: str) -> None:
    with suppress(OSError):
        os.utime(_file(name))


def seconds_unasked(name: str) -> float:
    """Since any process last noted a request to this model."""
    with suppress(OSError):
        return time.time() - _file(name).stat().st_mtime
    return 0


def _file(name: str) -> Path:
    return home_folder("language-model") / f"{name}.json"


def _owner(name: str) -> FileLock:
    return FileLock(_file(name).with_suffix(".lock"), thread_local=False)
