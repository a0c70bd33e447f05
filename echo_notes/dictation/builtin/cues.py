"""The patterns in `en.toml` and `zh.toml`, as one expression a name, since speech mixes the two.

They are written for text that went through `fold`. `<name>` stands for another of the same file.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files

from echo_notes.analysis.builtin.lexicon import fold

PAUSE = r"(?:[\s,，、.。…;；:：!！?？—–]|(?<=\s)-+|--+)"
"""One mark that a recogniser may write where the speaker stopped."""
_REFERENCE = re.compile(r"<([a-z_]+)>")
_PLAIN_BRACKET = re.compile(r"(?<!\\)\((?!\?)")
_LETTER = "a-z0-9à-ɏ"


@cache
def source(name: str) -> str:
    english, chinese = _expanded("en", name), _expanded("zh", name)
    return f"(?:(?<![{_LETTER}'])(?:{english})(?!'?[{_LETTER}])|{chinese})"


@cache
def cue(name: str) -> re.Pattern[str]:
    return re.compile(source(name))


def is_a(name: str, text: str) -> bool:
    return bool(cue(name).fullmatch(fold(text)))


def holds(name: str, text: str) -> bool:
    return bool(cue(name).search(fold(text)))


def _expanded(language: str, name: str) -> str:
    entry = _table(language).get(name, ["(?!)"])
    choices = sorted(entry.split(), key=len, reverse=True) if isinstance(entry, str) else entry
    joined = _PLAIN_BRACKET.sub("(?:", "|".join(choices))
    return f"(?:{_REFERENCE.sub(lambda other: _expanded(language, other[1]), joined)})"


@cache
def _table(language: str) -> dict[str, str | list[str]]:
    return tomllib.loads((files(__package__) / f"{language}.toml").read_text("utf-8"))
