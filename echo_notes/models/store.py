"""The model cache, which all home folders share: a folder for each form of each model."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs
from filelock import FileLock

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import APP_NAME
from echo_notes.core.locks import holding, is_held
from echo_notes.core.strings import fingerprint

PUBLISHED = "files"
"""The form of a model that is used as it was downloaded."""
DOWNLOADING, STAGED = ".download", ".partial"
"""The endings of the folders in which a model is fetched and made."""
CACHE_VARIABLE = "ECHO_NOTES_MODEL_CACHE"
_VERSION = 1
_FOLDER = re.compile(
    r"(?P<whole>(?P<name>\w[\w.-]*--[\w.-]+|folder-\w+)-(?:int8|float32|gguf|files)-v\d+)"
    r"(?:\.download|\.partial)?"
)


class Entry(NamedTuple):
    """A folder of ours in the cache."""

    name: str
    """The model's repository."""
    folder: Path
    whole: Path
    """Where it is once it is ready."""

    @property
    def is_whole(self) -> bool:
        return self.folder == self.whole

    @property
    def size(self) -> int:
        return size_of(self.folder)


def model_cache() -> Path:
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_cache_path(APP_NAME, appauthor=False) / "models"


def cache_environment() -> dict[str, str]:
    """The user's choice of a cache, for a process that starts in another folder or at login."""
    return {CACHE_VARIABLE: str(model_cache())} if os.environ.get(CACHE_VARIABLE) else {}


def cached_model(source: Path | str, form: str = "int8") -> Path:
    """Return the path at which one form of a folder's or a repository's model is kept."""
    if isinstance(source, Path):
        changed_ns = (source / "model.safetensors").stat().st_mtime_ns
        name = f"folder-{fingerprint(str(source), changed_ns)}"
    else:
        name = source.replace("/", "--")
    return model_cache() / f"{name}-{form}-v{_VERSION}"


def beside(folder: Path, ending: str) -> Path:
    return folder.with_name(folder.name + ending)


@contextmanager
def preparing(folder: Path, what: str) -> Iterator[None]:
    """Be the only process that fetches, makes or removes this folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with holding(_lock(folder), f"another command to prepare the {what}"):
        yield


def entry_named(folder_name: str) -> Entry | None:
    """The entry with this folder, if the name is one that we give."""
    if not (found := _FOLDER.fullmatch(folder_name)):
        return None
    name, cache = found["name"].replace("--", "/", 1), model_cache()
    return Entry(name, cache / folder_name, cache / found["whole"])


def entries() -> list[Entry]:
    folders = sorted(own for own in model_cache().glob("*") if own.is_dir())
    return [entry for folder in folders if (entry := entry_named(folder.name))]


def remove(entry: Entry) -> None:
    """Delete a folder. A whole one is renamed first, so that it never seems ready in part."""
    if is_held(_lock(entry.whole)):
        raise EchoNotesError(f"{entry.name} is being prepared. Try again when that has ended.")
    with preparing(entry.whole, "model"):
        folder = entry.folder
        if entry.is_whole:
            shutil.rmtree(beside(folder, STAGED), ignore_errors=True)
            folder = folder.rename(beside(folder, STAGED))
        if folder.exists():
            shutil.rmtree(folder)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def size_of(path: Path) -> int:
    size = 0
    for file in files_in(path) if path.is_dir() else [path]:
        with suppress(FileNotFoundError):  # a download under way renames its files
            size += file.stat().st_size
    return size


def require_room(folder: Path, name: str, size: int) -> None:
    free = shutil.disk_usage(next(own for own in (folder, *folder.parents) if own.exists())).free
    if free < size:
        raise EchoNotesError(
            f"{name} needs {size / 1e9:.1f} GB of disk in {folder}, and {free / 1e9:.1f} GB are "
            "free. Free some space and try again."
        )


def _lock(folder: Path) -> FileLock:
    return FileLock(beside(folder, ".lock"))
