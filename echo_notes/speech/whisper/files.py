"""Finds a Whisper model by name or path, downloading and converting it on first use."""

import re
from pathlib import Path

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.settings.providers import SPEECH
from echo_notes.models.conversion import converted
from echo_notes.models.store import cached_model

_NAMES = SPEECH["local"].models


def whisper_folder(model: str) -> Path:
    """Return a folder that CTranslate2 can load, preparing it first if need be."""
    target, source = locate_whisper(model)
    if target.exists():
        return target
    from echo_notes.speech.whisper.convert import SOURCE_FILES, convert

    return converted(source, SOURCE_FILES, convert, "speech model")


def locate_whisper(model: str) -> tuple[Path, Path | str]:
    """Find where a model belongs, and the folder or repository that it is made from."""
    folder = Path(model)
    if folder.is_absolute() and (folder / "model.bin").exists():
        if not (folder / "tokenizer.json").exists():
            raise EchoNotesError(f"The model folder {model} lacks tokenizer.json. Add that file.")
        return folder, folder
    if folder.is_absolute() and (folder / "model.safetensors").exists():
        return cached_model(folder), folder
    if model.lower() in _NAMES:
        model = f"openai/whisper-{model.lower()}"
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", model):
        raise UsageError(
            f"There is no speech model {model!r}. Set the model to one of "
            f"{', '.join(_NAMES)}, or to a folder that holds model.bin or model.safetensors."
        )
    return cached_model(model), model
