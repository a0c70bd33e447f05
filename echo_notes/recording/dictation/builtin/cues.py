"""The patterns in `en.toml` and `zh.toml`, as one expression a name, since speech mixes the two.

They are written for text that went through `fold`. `<name>` stands for another of the same file.
"""

import re
from functools import cache

from echo_notes.core.resources import packaged_toml
from echo_notes.text.lexicon import LETTER, any_of, fold

PAUSE = r"(?:[\s,，、.。…;；:：!！?？—–]|(?<=\s)-+|--+)"
"""One mark that a recogniser may write where the speaker stopped."""


@cache
def source(name: str) -> str:
    english, chinese = _expanded("en", name), _expanded("zh", name)
    return f"(?:(?<![{LETTER}'])(?:{english})(?!'?[{LETTER}])|{chinese})"


@cache
def cue(name: str) -> re.Pattern[str]:
    return re.compile(source(name))


def is_a(name: str, text: str) -> bool:
    return bool(cue(name).fullmatch(fold(text)))


def holds(name: str, text: str) -> bool:
    return bool(cue(name).search(fold(text)))


def _expanded(language: str, name: str) -> str:
    entry = packaged_toml(__package__, f"{language}.toml").get(name, ["(?!)"])
    choices = sorted(entry.split(), key=len, reverse=True) if isinstance(entry, str) else entry
    return any_of(choices, lambda other: _expanded(language, other))
