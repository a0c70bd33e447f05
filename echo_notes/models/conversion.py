"""Converts published weights once, into a cache that all home folders share."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import model_cache
from echo_notes.core.locks import holding
from echo_notes.core.progress import step
from echo_notes.core.strings import fingerprint
from echo_notes.models.hub import download

GGUF_FILE = "model.gguf"
"""The one file in the folder of a converted language model."""
_CONVERSION_VERSION = 1


def cached_model(source: Path | str, form: str = "int8") -> Path:
    """Return the path at which the conversion of a folder or a repository is kept."""
    if isinstance(source, Path):
        changed_ns = (source / "model.safetensors").stat().st_mtime_ns
        name = f"folder-{fingerprint(str(source), changed_ns)}"
    else:
        name = source.replace("/", "--")
    return model_cache() / f"{name}-{form}-v{_CONVERSION_VERSION}"


def converted(
    source: Path | str,
    files: Sequence[str],
    convert: Callable[[Path, Path], None],
    what: str,
    form: str = "int8",
) -> Path:
    """Fetch and convert a model unless it is cached. `convert` takes a source and a target."""
    target = cached_model(source, form)
    staged = target.with_name(f"{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    with holding(FileLock(f"{target}.lock"), f"another command to prepare the {what}"):
        if not target.exists():
            folder = source
            if isinstance(folder, str):
                folder = [download(folder, file) for file in files][-1].parent
            if missing := [file for file in files if not (folder / file).exists()]:
                raise EchoNotesError(f"The model folder {folder} lacks {missing[0]}. Add it.")
            try:
                staged.mkdir(exist_ok=True)
                with step(f"Converting the {what} (once)"):
                    convert(folder, staged)
                staged.rename(target)
            except (OSError, MemoryError):
                raise
            except Exception:
                raise EchoNotesError(
                    f"The {what} {source} is damaged, or of a kind that cannot be read. Choose "
                    f"another, or replace the files in {folder}."
                ) from None
            finally:
                shutil.rmtree(staged, ignore_errors=True)
    return target
