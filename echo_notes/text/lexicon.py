"""The word lists and cue patterns in the folders `en` and `zh`.

A cue is a list of regular expressions, written for text that went through `fold`. `<name>` stands
for another cue of the same language. Brackets never capture; only `<owner>`, a `<name>`, does.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

from echo_notes.core.resources import packaged_tables
from echo_notes.core.strings import HAN_CHARACTER, simplified

_KANA = re.compile("[\u3041-\u30fa]")
_LATIN = re.compile("[a-z]")
LETTER = "a-z0-9à-ɏ"
_REFERENCE = re.compile(r"<([a-z_]+)>")
_PLAIN_BRACKET = re.compile(r"(?<!\\)\((?!\?)")
# "İ" is the one letter that grows when it is lower-cased.
_LOOKALIKES = str.maketrans("’‘İ", "''i")


def is_chinese(text: str) -> bool:
    return bool(HAN_CHARACTER.search(text)) and not _KANA.search(text)


@lru_cache(maxsize=256)
def fold(text: str) -> str:
    """Lower case, straight apostrophes and Simplified characters, with every offset unchanged."""
    folded = text.translate(_LOOKALIKES).lower()
    if is_chinese(folded):
        return HAN_CHARACTER.sub(lambda character: _simplified(character[0]), folded)
    return folded


@cache
def word_list(name: str) -> frozenset[str]:
    lists = (
        packaged_tables(__package__, language)["words"].get(name, "") for language in ("en", "zh")
    )
    return frozenset(" ".join(lists).split())


def find(cue: str, text: str) -> Iterator[re.Match[str]]:
    """Each match of a cue in `fold(text)`, in the languages that the text has."""
    folded = fold(text)
    if is_chinese(folded):
        yield from _pattern("zh", cue).finditer(folded)
    if _LATIN.search(folded):
        yield from _pattern("en", cue).finditer(folded)


def has(cue: str, text: str) -> bool:
    return any(find(cue, text))


def expression(language: str, cue: str) -> str:
    """A cue as one bracketed regular expression. It never matches if the language lacks it."""
    if cue == "owner":
        return f"({expression(language, 'name')})"
    choices = packaged_tables(__package__, language)["cues"].get(cue, ["(?!)"])
    return any_of(choices, lambda name: expression(language, name))


def any_of(choices: Iterable[str], referred_to: Callable[[str], str]) -> str:
    """One bracketed expression, with that of each `<name>` filled in."""
    joined = _PLAIN_BRACKET.sub("(?:", "|".join(choices))
    return f"(?:{_REFERENCE.sub(lambda name: referred_to(name[1]), joined)})"


@cache
def _pattern(language: str, cue: str) -> re.Pattern[str]:
    source = expression(language, cue)
    if language == "en":
        source = f"(?<![{LETTER}']){source}(?![{LETTER}])"
    return re.compile(source)


@cache
def _simplified(character: str) -> str:
    return simplified(character)[:1] or character
