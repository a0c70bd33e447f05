"""Converts published weights once. Those that were downloaded only for that are then deleted."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import step
from echo_notes.models import hub
from echo_notes.models.store import DOWNLOADING, STAGED, beside, cached_model, preparing

GGUF_FILE = "model.gguf"
"""The one file in the folder of a converted language model."""
_ROOM_FACTOR = 1.35
"""The disk holds the weights and their conversion at once."""


def converted(
    source: Path | str,
    files: Sequence[str],
    convert: Callable[[Path, Path], None],
    what: str,
    form: str = "int8",
) -> Path:
    """Fetch and convert a model unless it is cached. `convert` takes a source and a target."""
    target = cached_model(source, form)
    staged, fetched = beside(target, STAGED), beside(target, DOWNLOADING)
    with preparing(target, what):
        if not target.exists():
            folder = _weights(source, files, fetched, what) if isinstance(source, str) else source
            if missing := [file for file in files if not (folder / file).exists()]:
                raise EchoNotesError(f"The model folder {folder} lacks {missing[0]}. Add it.")
            try:
                shutil.rmtree(staged, ignore_errors=True)
                staged.mkdir(exist_ok=True)
                with step(f"Converting the {what} (once)"):
                    convert(folder, staged)
                staged.rename(target)
            except (OSError, MemoryError):
                raise  # the download stays for the next try
            except Exception:
                shutil.rmtree(fetched, ignore_errors=True)
                advice = f"Choose another, or replace the files in {folder}."
                raise EchoNotesError(
                    f"The {what} {source} is damaged, or of a kind that cannot be read. "
                    + ("Try another model." if folder == fetched else advice)
                ) from None
            finally:
                shutil.rmtree(staged, ignore_errors=True)
        shutil.rmtree(fetched, ignore_errors=True)
    return target


def _weights(repository: str, files: Sequence[str], fetched: Path, what: str) -> Path:
    """A folder on this machine that has all the files, or else `fetched`, once it is filled."""
    first = hub.find(repository, files[0])
    if first and all((first.parent / file).is_file() for file in files):
        return first.parent
    hub.fetch(repository, files, fetched, what, room_factor=_ROOM_FACTOR)
    return fetched
