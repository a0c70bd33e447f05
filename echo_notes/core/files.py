"""Files as each system treats them: held open by other programs, reserved, or spelled loosely."""

import errno
import hashlib
import os
import re
import stat
import sys
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from time import sleep
from typing import TypeVar

T = TypeVar("T")

_PAUSES_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1, 1, 1)
_DEVICE = re.compile(r"(?i)^(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³])(?= *(?:\.|$))")


def is_in_use(error: OSError) -> bool:
    """Whether another program may hold the file. Windows reports that as a denied permission."""
    return error.errno == errno.EBUSY or (sys.platform == "win32" and error.errno == errno.EACCES)


def retrying(action: Callable[[], T]) -> T:
    """Try for five seconds, since editors, virus scanners and sync clients soon let a file go."""
    for pause_s in _PAUSES_S:
        try:
            return action()
        except OSError as error:
            if not is_in_use(error):
                raise
        sleep(pause_s)
    return action()


def delete_file(path: Path) -> None:
    """Delete a file, if it is there."""
    retrying(lambda: path.unlink(missing_ok=True))


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder in one step. A file that has the name is replaced."""
    retrying(lambda: source.replace(target))


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_link(entry: os.DirEntry[str]) -> bool:
    """Whether it is a symbolic link or, on Windows, a junction."""
    if sys.platform == "win32" and entry.is_dir(follow_symlinks=False):
        return entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return entry.is_symlink()


def unreserved(name: str) -> str:
    """Add `_` to a name that Windows keeps for a device. Any vault may be synced to Windows."""
    return _DEVICE.sub(r"\1_", name)


def is_reserved(path: str) -> bool:
    """Whether Windows would refuse or change a part of this path."""
    return any(_DEVICE.match(part) or part.endswith((".", " ")) for part in path.split("/"))


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def as_spelled(folder: Path, inside: Path) -> Path:
    """The path `inside` the folder, in the case and Unicode form that the disk lists.

    On a disk that tells spellings apart, and for a file that is not there, it stays as given.
    """
    found = str(folder)
    parts = []
    for name in inside.parts:
        parts.append(_listed_name(found, name))
        found = os.path.join(found, parts[-1])  # noqa: PTH118 - pathlib is slow for thousands
    return Path(*parts)


def _listed_name(folder: str, name: str) -> str:
    others = {name.swapcase(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))}
    if not any(os.path.lexists(f"{folder}{os.sep}{other}") for other in others - {name}):
        return name
    try:
        names = _names_in(folder, os.stat(folder).st_mtime_ns).get(fold(name), [name])  # noqa: PTH116
    except OSError:
        return name
    return names[0] if name not in names and os.path.lexists(f"{folder}{os.sep}{name}") else name


@lru_cache(maxsize=64)
def _names_in(folder: str, changed_ns: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):  # noqa: PTH208
        names.setdefault(fold(name), []).append(name)
    return names
