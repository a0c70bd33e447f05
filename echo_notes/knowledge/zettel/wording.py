"""The words that notes are given, and the cues by which passages are chosen."""

import re
from typing import Any

from echo_notes.analysis.builtin.lexicon import fold
from echo_notes.knowledge.zettel.sources.source import language_of
from echo_notes.packaged import packaged_toml


def wording(language: str) -> dict[str, Any]:
    words: dict[str, Any] = packaged_toml(__package__, "words.toml")[language]
    return words


def has_cue(cue: str, text: str) -> bool:
    return bool(re.search(wording(language_of(text))["cues"][cue], fold(text)))
