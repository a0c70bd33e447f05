"""The error family. A message names the cause and the next step, and never a key or content."""

import errno
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from echo_notes.core.files import is_in_use, is_reserved


class EchoNotesError(Exception):
    """Work failed, and trying again unchanged will not help."""

    exit_status = 1
    done: Mapping[str, object] = {}
    """What the run had achieved before it failed, as fields of its outcome."""
    less_may_help = False
    """Whether the same work may succeed in smaller pieces."""

    def __str__(self) -> str:
        # A file's name may hold bytes that are not UTF-8.
        return super().__str__().encode(errors="backslashreplace").decode()


class UsageError(EchoNotesError):
    """The call or a setting is wrong."""

    exit_status = 2


class ConflictError(EchoNotesError):
    """What an edit started from has been changed since. Nothing was written."""

    def __init__(self, current: str) -> None:
        super().__init__("It was changed elsewhere meanwhile. Compare both, and choose again.")
        self.current = current


class UnexpectedError(EchoNotesError):
    """A fault in code. Its own message is dropped, because that may quote the user's words."""

    def __init__(self, cause: Exception) -> None:
        frames = traceback.extract_tb(cause.__traceback__)
        place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
        super().__init__(
            f"Unexpected {type(cause).__name__}{place}. Finished work is kept; "
            "run the command again, and report this message if it comes back."
        )
        self.frames = [
            f"{Path(*Path(frame.filename).parts[-3:])}:{frame.lineno} in {frame.name}"
            for frame in frames
        ]


class NoModelError(EchoNotesError):
    """The embedded language model cannot be fetched or loaded. Work may go on without it."""


class TooMuchError(EchoNotesError):
    """A request or its reply was too large."""

    less_may_help = True


class TransientError(EchoNotesError):
    """The same request may succeed later."""

    def __init__(self, message: str, retry_after_s: float | None = None, attempts: int = 3) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s
        self.attempts = attempts


_CHECK_DISK = "Check that the disk has room, and run the command again."
_SYSTEM_ADVICE = {
    errno.ENOSPC: "The disk is full. Free some space and run the command again.",
    errno.EDQUOT: "The disk quota is used up. Free some space and run the command again.",
    errno.EROFS: "The folder is read-only. Make it writable and run the command again.",
    errno.EACCES: "Permission denied or read-only. Change the permissions and try again.",
    errno.EPERM: "Permission denied or read-only. Change the permissions and try again.",
    errno.ENOENT: "No such file or folder. Check the path.",
}


_NEAR_MAX_PATH = 225
"""Windows allows 260 characters unless told otherwise, and the writer's hidden names take 35."""


def _advice(error: OSError) -> str:
    if is_in_use(error):
        return (
            "Another program has it open, or it is read-only. Close it in Obsidian or any other "
            "program, or wait for the virus scanner or sync client, and try again."
        )
    is_long = len(str(error.filename)) >= _NEAR_MAX_PATH
    if sys.platform == "win32" and is_long and error.errno in (errno.ENOENT, errno.EINVAL):
        return (
            "The file is missing, or its path is too long for Windows. Shorten its name or its "
            "folder's, or switch on long paths in Windows."
        )
    return _SYSTEM_ADVICE.get(error.errno or 0, f"{error.strerror}. Mend that and try again.")


def explain(error: Exception) -> EchoNotesError:
    """Restate any error as one that is safe to show, log and store."""
    if isinstance(error, EchoNotesError):
        return error
    if isinstance(error, OSError) and error.strerror:
        advice = _advice(error)
        return EchoNotesError(f"{error.filename}: {advice}" if error.filename else advice)
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return EchoNotesError(f"A database in the home folder cannot be written. {_CHECK_DISK}")
    if type(error).__name__ == "PrefectHTTPStatusError":  # the library cannot import Prefect
        return EchoNotesError(
            f"The engine did not record the run. {_CHECK_DISK} Finished work is kept. If this "
            "comes back, read engine/engine.log in the home folder."
        )
    return UnexpectedError(error)


def relative_message(error: Exception, root: Path | None) -> str:
    """An error's message with paths relative to the vault, for a note or another machine."""
    message = str(explain(error))
    if not root or (prefix := f"{root}{os.sep}") not in message:
        return message
    return message.replace(prefix, "").replace(os.sep, "/")


def require_unreserved(path: str) -> None:
    """Refuse a new name on every system, since any vault may be synced to Windows."""
    if is_reserved(path):
        raise UsageError(
            f"{path}: Windows cannot store this name. Choose one that is not a device's, such as "
            "CON or NUL, and that does not end in a dot."
        )


def relayed_error(message: str, exit_status: int | None) -> EchoNotesError:
    """The error that another of our processes reported."""
    return (UsageError if exit_status == UsageError.exit_status else EchoNotesError)(message)


@contextmanager
def explained() -> Iterator[None]:
    """Let only errors of our family out, without the chain that Prefect would log."""
    try:
        yield
    except Exception as error:
        raise explain(error) from None


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put a file's name before errors from code that sees only its text."""
    try:
        yield
    except EchoNotesError as error:
        message = str(error).replace(os.sep, "/")
        if f"/{name}: ".replace(os.sep, "/") not in f"/{message}":
            error.args = (f"{name}: {error}",)
        raise
