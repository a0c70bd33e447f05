"""The words that we write into notes, in English and Chinese."""

import tomllib
from importlib.resources import files

LABELS: dict[str, dict[str, str]] = tomllib.loads(
    (files("echo_notes") / "labels.toml").read_text("utf-8")
)
