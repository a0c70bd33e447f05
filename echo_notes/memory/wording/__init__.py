"""The file names, page openings and lines of a workspace, in English and Chinese."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def wording(language: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{language}.toml").read_text("utf-8"))
