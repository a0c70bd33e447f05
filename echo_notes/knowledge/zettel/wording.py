"""The words that notes are given, and the cues by which passages are chosen."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from echo_notes.analysis.builtin.lexicon import fold
from echo_notes.knowledge.zettel.sources.source import language_of


@cache
def wording(language: str) -> dict[str, Any]:
    words: dict[str, Any] = tomllib.loads((files(__package__) / "words.toml").read_text("utf-8"))
    return dict(words[language])


def has_cue(cue: str, text: str) -> bool:
    return bool(re.search(wording(language_of(text))["cues"][cue], fold(text)))
