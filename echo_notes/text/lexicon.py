"""Loads word lists and cue patterns, and matches those of the folders `en` and `zh` here.

A cue is a list of regular expressions, or a string of plain words, written for text that went
through `fold`. `<name>` stands for another cue of the same language. Plain brackets never capture;
`<owner>`, which is a `<name>`, does.

Another package keeps its cues in `en.toml` and `zh.toml`. There `<name>` means the cue of these
folders if the file has none of that name, or if the cue names itself.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from echo_notes.core.resources import packaged_tables, packaged_toml
from echo_notes.core.strings import HAN_CHARACTER, simplified
from echo_notes.text.number_words import CUES

_KANA = re.compile("[\u3041-\u30fa]")
_LATIN = re.compile("[a-z]")
LETTER = "a-z0-9à-ɏ"
CUE_REFERENCE = re.compile(r"(?<!\?P)<([a-z_]+)>")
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


def first(cue: str, text: str) -> re.Match[str] | None:
    return next(find(cue, text), None)


def opening(cue: str, text: str) -> re.Match[str] | None:
    """The match of a cue at the very start of the text."""
    return next((match for match in find(cue, text) if match.start() == 0), None)


def expression(language: str, cue: str, package: str | None = None) -> str:
    """A cue as one bracketed regular expression. It never matches if the language lacks it."""
    return f"(?:{'|'.join(alternatives(language, cue, package)) or '(?!)'})"


def alternatives(language: str, cue: str, package: str | None = None) -> list[str]:
    """A cue's regular expressions, with each `<name>` filled in."""
    if package:
        cues = packaged_toml(package, f"{language}.toml")
    else:
        cues = packaged_tables(__package__, language)["cues"] | CUES[language]

    def referred_to(reference: re.Match[str]) -> str:
        if (name := reference[1]) == "owner":
            return f"({expression(language, 'name')})"
        return expression(language, name, package if name in cues and name != cue else None)

    entry = cues.get(cue, [])
    choices = sorted(entry.split(), key=len, reverse=True) if isinstance(entry, str) else entry
    return [CUE_REFERENCE.sub(referred_to, _PLAIN_BRACKET.sub("(?:", own)) for own in choices]


@cache
def _pattern(language: str, cue: str) -> re.Pattern[str]:
    source = expression(language, cue)
    if language == "en":
        source = f"(?<![{LETTER}']){source}(?![{LETTER}])"
    return re.compile(source)


@cache
def _simplified(character: str) -> str:
    return simplified(character)[:1] or character
