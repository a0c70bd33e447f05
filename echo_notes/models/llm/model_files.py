"""Finds the GGUF file of the provider `local`, and fetches it on first use."""

import re
from pathlib import Path
from typing import NamedTuple

from echo_notes.core.errors import NoModelError, UsageError
from echo_notes.core.progress import report
from echo_notes.models import hub
from echo_notes.models.conversion import GGUF_FILE, converted
from echo_notes.models.store import cached_model

UNNAMED = "auto"
PREFERRED = "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"
_FALLBACK_FILES = (
    *("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
    *("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
)
_ON_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+ -]*/)*\w[\w.+ -]*\.gguf)", re.I)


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
    found = hub.find(*on_hub(model))
    return ModelFile(path.name, found) if found else None


def model_file(model: str) -> ModelFile:
    """Find or fetch a model's file. Another stands in only if the user has named none."""
    if ready := ready_file(model):
        return ready
    repository, name = on_hub(model)
    try:
        return ModelFile(Path(name).name, hub.download(repository, name, what="language model"))
    except hub.NotServedError:
        if model != UNNAMED:
            raise
    from echo_notes.models.llm.convert import convert

    report(f"The model hub does not serve {repository} here, so {FALLBACK} is used.")
    folder = converted(FALLBACK, _FALLBACK_FILES, convert, "language model", "gguf")
    return ModelFile(Path(FALLBACK).name, folder / GGUF_FILE)


def require_downloaded(model: str) -> None:
    """For work that must not wait for a download."""
    if not ready_file(model):
        raise NoModelError(
            "The language model is not downloaded yet. The first minutes or chat will fetch it."
        )


def on_hub(model: str) -> tuple[str, str]:
    """The repository of a model that is no file on this machine, and its path in there."""
    if not (found := _ON_HUB.fullmatch(PREFERRED if model == UNNAMED else model)):
        raise UsageError(
            f"There is no model file {model!r}. Set the model to a .gguf file, or to "
            "OWNER/REPOSITORY/FILE.gguf on the model hub."
        )
    return found[1], found[2]
