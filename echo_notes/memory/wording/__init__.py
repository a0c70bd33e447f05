"""The file names, page openings and lines of a workspace, in English and Chinese."""

from typing import Any

from echo_notes.packaged import packaged_toml


def wording(language: str) -> dict[str, Any]:
    return packaged_toml(__package__, f"{language}.toml")
