"""Matches the cues of `en.toml` and `zh.toml` in both languages at once, as speech mixes them.

`text/lexicon.py` explains the notation.
"""

import re
from functools import cache

from echo_notes.text.lexicon import CUE_REFERENCE, LETTER, expression, fold

PAUSE = r"(?:[\s,，、.。…;；:：!！?？—–]|(?<=\s)-+|--+)"
"""One mark that a recogniser may write where the speaker stopped."""


@cache
def with_cues(pattern: str) -> re.Pattern[str]:
    """Compile a regular expression in which `<name>` stands for that cue."""

    def in_both_languages(reference: re.Match[str]) -> str:
        english, chinese = (expression(own, reference[1], __package__) for own in ("en", "zh"))
        return f"(?:(?<![{LETTER}']){english}(?!'?[{LETTER}])|{chinese})"

    return re.compile(CUE_REFERENCE.sub(in_both_languages, pattern))


def cue(name: str) -> re.Pattern[str]:
    return with_cues(f"<{name}>")


def is_a(name: str, text: str) -> bool:
    return bool(cue(name).fullmatch(fold(text)))


def has_cue(name: str, text: str) -> bool:
    return bool(cue(name).search(fold(text)))
