"""Finds the GGUF file of the provider `local`, and fetches it on first use."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError, NoModelError, UsageError
from echo_notes.core.progress import report
from echo_notes.models import hub
from echo_notes.models.conversion import GGUF_FILE, cached_model, converted

UNNAMED = "auto"
PREFERRED = "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"
_FALLBACK_FILES = (
    *("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
    *("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
)
_CONVERTED_BYTES = 2 * 10**9


class ModelFile(NamedTuple):
    name: str
    """For notes, which are synced and shared: without the folders of this machine."""
    path: Path


def ready_file(model: str) -> ModelFile | None:
    """Find a model's file, if it is on this machine already. A malformed name is an error."""
    if model == UNNAMED:
        fallback = ModelFile(Path(FALLBACK).name, cached_model(FALLBACK, "gguf") / GGUF_FILE)
        return ready_file(PREFERRED) or (fallback if fallback.path.exists() else None)
    path = Path(model)
    if path.is_absolute() and path.is_file():
        return ModelFile(path.name, path)
    if not path.is_absolute() and len(path.parts) > 2 and path.suffix.lower() == ".gguf":
        cached = hub.cached(*_on_hub(model))
        return ModelFile(path.name, cached) if cached else None
    raise UsageError(
        f"There is no model file {model!r}. Set the model to a .gguf file, or to "
        "OWNER/REPOSITORY/FILE.gguf on the model hub."
    )


def model_file(model: str, setting: str) -> ModelFile:
    """Find or fetch a model's file. Another stands in only if the user has named none."""
    if ready := ready_file(model):
        return ready
    named = PREFERRED if model == UNNAMED else model
    repository, name = _on_hub(named)
    try:
        _announce(repository, [name], setting)
        return ModelFile(Path(name).name, hub.download(repository, name, setting=setting))
    except hub.NotServedError:
        if model != UNNAMED:
            raise
    from echo_notes.models.llm.convert import convert

    report(f"The model hub does not serve {repository} here, so {FALLBACK} is used.")
    _announce(FALLBACK, _FALLBACK_FILES, setting, _CONVERTED_BYTES)
    folder = converted(FALLBACK, _FALLBACK_FILES, convert, "language model", "gguf")
    return ModelFile(Path(FALLBACK).name, folder / GGUF_FILE)


def require_downloaded(model: str) -> None:
    """For work that must not wait for a download."""
    if not ready_file(model):
        raise NoModelError(
            "The language model is not downloaded yet. The first minutes or chat will fetch it."
        )


def _on_hub(model: str) -> tuple[str, str]:
    parts = Path(model).parts
    return "/".join(parts[:2]), "/".join(parts[2:])


def _announce(repository: str, names: Sequence[str], setting: str, more_bytes: int = 0) -> None:
    """Say the size of a download, and refuse one that the disk cannot hold."""
    size, folder = hub.bytes_to_download(repository, names, setting), hub.cache_folder()
    free = shutil.disk_usage(next(own for own in (folder, *folder.parents) if own.exists())).free
    if free < size + more_bytes:
        raise EchoNotesError(
            f"The language model {repository} needs {(size + more_bytes) / 1e9:.1f} GB of disk in "
            f"{folder}, and {free / 1e9:.1f} GB are free. Free some space and try again."
        )
    if size:
        report(f"Downloading the language model {repository}, once: {size / 1e9:.1f} GB.")
