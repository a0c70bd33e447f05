"""Reads which local speech models a setting names."""

from pathlib import Path
from typing import NamedTuple

from echo_notes.speech.parakeet.files import REPOSITORY, holds_parakeet, is_converted
from echo_notes.speech.whisper.files import locate_whisper

LANGUAGE_DETECTOR = "tiny"
_USUAL_WHISPER = "small"


class ModelChoice(NamedTuple):
    parakeet: str | None
    whisper: str
    """For the languages that Parakeet does not know, or for all if there is no Parakeet."""


def model_choice(model: str) -> ModelChoice:
    """Read a setting such as `parakeet`, `parakeet+base` or `base`. Either part may be a folder."""
    first, _, second = (model, "", "") if Path(model).exists() else model.partition("+")
    first, second = first.strip(), second.strip() or _USUAL_WHISPER
    if first.lower() in ("parakeet", REPOSITORY):
        return ModelChoice(REPOSITORY, second)
    return ModelChoice(first, second) if holds_parakeet(Path(first)) else ModelChoice(None, model)


def is_ready(model: str) -> bool:
    """Whether the model that listens first can be loaded without a download or a conversion."""
    parakeet, whisper = model_choice(model)
    folder, _ = locate_whisper(whisper)
    return is_converted(parakeet) if parakeet else folder.exists()
