"""Hidden files beside one that is being replaced, and finding those that a killed process left.

Each replacement has a record in `staged/` of the home folder, locked for as long as it lasts.
"""

import fcntl
import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from echo_notes.core.home import home_folder

_FORMAT_VERSION = 1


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
        return _digest(self.former.read_bytes()) != self.digest

    def remove(self) -> None:
        for path in filter(Path.exists, [self.new, self.former]):
            path.unlink()


@contextmanager
def staging(target: Path, was: bytes = b"") -> Iterator[Staging]:
    """Record one replacement. Errors name the target, the file that the user knows."""
    staged = Staging(target.absolute(), secrets.token_hex(6), _digest(was))
    with ExitStack() as cleanup:
        with suppress(OSError):  # a full home folder need not stop a write to another disk
            _record(staged, cleanup)
        cleanup.callback(staged.remove)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield staged
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(target)) from None


def abandoned() -> Iterator[Staging]:
    """The replacements whose process has died. Each is removed once the caller has seen it."""
    for path in home_folder("staged").iterdir():
        with suppress(OSError), path.open("rb") as record:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with suppress(ValueError):  # it died before it wrote the record, or anything else
                noted = json.load(record)
                if noted["version"] > _FORMAT_VERSION:
                    continue
                yield (staged := Staging(Path(noted["target"]), path.name, noted["digest"]))
                staged.remove()
            path.unlink()


def _record(staged: Staging, cleanup: ExitStack) -> None:
    path = home_folder("staged") / staged.token
    record = cleanup.enter_context(path.open("xb", buffering=0))
    cleanup.callback(path.unlink, missing_ok=True)
    fcntl.flock(record, fcntl.LOCK_EX)
    noted = {"version": _FORMAT_VERSION, "target": str(staged.target), "digest": staged.digest}
    record.write(json.dumps(noted).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
