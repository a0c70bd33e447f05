"""Versioned JSON files. A damaged or newer one is reported, never read as empty."""

from pathlib import Path
from typing import TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.writer import read_text, write_text


class DamagedError(EchoNotesError):
    """A stored file cannot be understood."""


class Stored(BaseModel):
    version: int = 1


S = TypeVar("S", bound=Stored)


def read_stored(path: Path, model: type[S], next_step: str) -> S | None:
    """The file's content, or None if there is no such file."""
    return parse_stored(read_text(path), path, model, next_step) if path.exists() else None


def parse_stored(text: str, path: Path, model: type[S], next_step: str) -> S:
    """The JSON `text`, which was found in the file `path`."""
    try:
        data = orjson.loads(text.removeprefix("\ufeff"))
        key = model.model_fields["version"].alias or "version"
        if isinstance(data, dict) and isinstance(version := data.get(key), int):
            require_known_version(path, version, model)
        return model.model_validate(data)
    except (orjson.JSONDecodeError, ValidationError):
        raise DamagedError(f"{path}: This file is damaged. {next_step}") from None


def require_known_version(path: Path, version: int, model: type[BaseModel]) -> None:
    with about(path):
        require_known_format(version, model.model_fields["version"].default)


def require_known_format(version: int, newest: int) -> None:
    if version > newest:
        raise EchoNotesError(
            f"A newer Echo Notes wrote this (format {version}). Upgrade to open it."
        )


def write_stored(path: Path, content: Stored) -> None:
    write_text(path, content.model_dump_json(indent=2) + "\n")
