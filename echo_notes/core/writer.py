"""The one writer: against what was read, atomic, and silent when nothing changed.

A file is replaced through hidden files beside it. Each replacement has a record in `staged/` of the
home folder, locked for as long as it lasts, by which the next writer finds what a killed one left.
"""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from errno import EACCES
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import lock_descriptor

from echo_notes.core.errors import ConflictError, EchoNotesError, about
from echo_notes.core.files import delete_file, move, retrying
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.strings import splice

_FORMAT_VERSION = 1
MAX_TEXT_BYTES = 50_000_000
_ATTEMPTS = 20
_TEMPLATER, _HARMLESS = "<%", {".md": r"<\%", ".json": r"<\u0025"}


class Staging(NamedTuple):
    target: Path
    token: str
    digest: str
    """Of the target as it was read."""

    @property
    def new(self) -> Path:
        return self.target.with_name(f".echo-notes-{self.token}.tmp")

    @property
    def former(self) -> Path:
        """A second name for the file that is replaced, in case an editor is just saving it."""
        return self.target.with_name(f".echo-notes-{self.token}.former.tmp")

    def holds_late_save(self) -> bool:
        if not self.former.exists() or (self.target.exists() and self.former.samefile(self.target)):
            return False
        return _digest(retrying(self.former.read_bytes)) != self.digest

    def remove(self) -> None:
        for path in filter(Path.exists, [self.new, self.former]):
            delete_file(path)


@contextmanager
def staging(target: Path, was: bytes = b"") -> Iterator[Staging]:
    """Record one replacement. Errors name the target, the file that the user knows."""
    staged = Staging(target.absolute(), secrets.token_hex(6), _digest(was))
    record = None
    try:
        with suppress(OSError):  # a full home folder need not stop a write to another disk
            record = (home_folder("staged") / staged.token).open("xb", buffering=0)
            lock_descriptor(record.fileno())
            noted = {
                "version": _FORMAT_VERSION,
                "target": str(staged.target),
                "digest": staged.digest,
            }
            record.write(json.dumps(noted).encode())
        target.parent.mkdir(parents=True, exist_ok=True)
        yield staged
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        # What another program still holds stays on record, for the next writer to remove.
        with suppress(OSError):
            with record or nullcontext():
                staged.remove()
            if record:
                Path(record.name).unlink()


def abandoned() -> Iterator[Staging]:
    """The replacements whose process has died. Each is removed once the caller has seen it."""
    for path in home_folder("staged").iterdir():
        with suppress(OSError):
            with path.open("rb") as record:
                if not lock_descriptor(record.fileno(), blocking=False):
                    continue
                with suppress(ValueError):  # it died before it wrote the record, or anything else
                    noted = json.load(record)
                    if noted["version"] > _FORMAT_VERSION:
                        continue
                    yield (staged := Staging(Path(noted["target"]), path.name, noted["digest"]))
                    staged.remove()
            path.unlink()  # once it is closed, as Windows requires


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_bytes(path: Path) -> bytes:
    """The content of a text file, which must be within the limit."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise EchoNotesError(
            f"{path}: Larger than the limit of {MAX_TEXT_BYTES // 10**6} MB for a text file. "
            "Split it into smaller files."
        )
    return retrying(path.read_bytes)


def read_text(path: Path) -> str:
    """The file's exact text: a byte order mark and CRLF stay in it."""
    try:
        return read_bytes(path).decode()
    except UnicodeDecodeError:
        raise EchoNotesError(f"{path}: Not UTF-8 text. Save it as UTF-8 and try again.") from None


def update(
    path: Path, change: Callable[[str], str], create: bool = True, is_users: bool = False
) -> bool:
    """Replace the file's text with `change(text)`, and say whether anything was written.

    With `create`, a missing file reads as empty. Editors do not take our lock, so if the file
    changes before the new text is in place, `change` is called again on what the editor saved.
    Only text that `is_users` own may add a command for the Templater plugin.
    """
    target = path.resolve()
    with lock("writer"), about(path):
        _tidy_after_kills()
        for _ in range(_ATTEMPTS):
            before = _current(target) if create else read_text(target)
            after = change(before or "")
            after = after if is_users else _without_new_commands(path, before or "", after)
            if after == (before or ""):
                return False
            if before is not None and not os.access(target, os.W_OK):
                raise PermissionError(EACCES, os.strerror(EACCES), str(path))
            if _swap(target, before, after):
                return True
        raise EchoNotesError("Another program keeps rewriting it. Try again when that has ended.")


def write_text(path: Path, text: str) -> bool:
    """Write a file that is wholly ours."""
    return update(path, lambda _: text)


def write_unless_there(path: Path, text: str) -> None:
    """Start a file that is the user's from then on."""
    update(path, lambda own: own if path.exists() else text)


def as_typed(text: str) -> str:
    """As a text box shows it: without a byte order mark, and with LF."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def replace_text(path: Path, text: str, was: str, absent: str = "", backs_up: bool = False) -> None:
    """Save the user's edit of a whole file, unless that no longer is what it `was`.

    `absent` is what they were shown if there is no file.
    """

    def change(current: str) -> str:
        shown = as_typed(current if path.exists() else absent)
        if shown not in (as_typed(was), as_typed(text)):
            raise ConflictError(shown)
        if backs_up and current and shown != as_typed(text):
            keep_revision(path)
        return splice(current, int(current.startswith("\ufeff")), len(current), as_typed(text))

    update(path, change, is_users=True)


def copy_file(source: Path, target: Path) -> None:
    """Copy with the modification time, so that the target is either whole or absent."""
    with replacing(target) as staged:
        retrying(lambda: shutil.copyfile(source, staged))
        os.utime(staged, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A hidden file to fill, which takes the target's place only once it is whole."""
    with staging(target) as staged:
        staged.new.touch()
        yield staged.new
        retrying(lambda: _flush(staged.new))
        move(staged.new, target)


def keep_revision(path: Path) -> Path:
    """Copy a file to `name.backup-YYYYMMDD-HHmmss.ext` beside it."""
    copy_file(path, revision := _free_revision(path))
    return revision


def is_revision(path: str) -> bool:
    return bool(re.search(r"\.backup-\d{8}-\d{6}", path))


def without_commands(text: str, suffix: str) -> str:
    """Disarm Templater's commands, which it would run in any new note, whoever said them."""
    return text.replace(_TEMPLATER, _HARMLESS.get(suffix.lower(), "< %"))


def _without_new_commands(path: Path, before: str, after: str) -> str:
    if after.count(_TEMPLATER) <= before.count(_TEMPLATER):
        return after
    known, lines = set(before.split("\n")), after.split("\n")
    return "\n".join(own if own in known else without_commands(own, path.suffix) for own in lines)


def _swap(target: Path, before: str | None, after: str) -> bool:
    """Put the new text in place. False if an editor saved the file first, whose text stays."""
    with staging(target, (before or "").encode()) as staged:
        with staged.new.open("xb") as new:
            if before is not None:
                shutil.copymode(target, staged.new)
            new.write(after.encode())
            new.flush()
            os.fsync(new.fileno())
        with suppress(OSError):  # there is no file yet, or the disk has no hard links
            staged.former.hardlink_to(target)

        def replace_if_unchanged() -> bool:
            now = target.read_bytes() if target.exists() else None
            is_unchanged = now == (None if before is None else before.encode())
            return is_unchanged and bool(staged.new.replace(target))

        if not retrying(replace_if_unchanged):  # whoever holds the file may be saving it
            return False
        if not staged.holds_late_save():
            return True
        move(staged.former, target if _current(target) == after else _free_revision(target))
        return False


def _tidy_after_kills() -> None:
    for staged in abandoned():
        if staged.holds_late_save():
            move(staged.former, _free_revision(staged.target))


def _free_revision(path: Path) -> Path:
    stem = f"{path.stem}.backup-{datetime.now():%Y%m%d-%H%M%S}"
    names = (f"{stem}{f'-{n}' if n else ''}{path.suffix}" for n in count())
    return next(path.with_name(name) for name in names if not path.with_name(name).exists())


def _current(path: Path) -> str | None:
    return read_text(path) if path.exists() else None


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
