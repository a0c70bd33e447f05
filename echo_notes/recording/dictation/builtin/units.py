"""Splits speech into words and values, and labels each with a kind such as `day` or `verb`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from echo_notes.core.strings import HAN_CHARACTER
from echo_notes.recording.dictation.builtin.cues import is_a, with_cues
from echo_notes.text.lexicon import fold, word_list
from echo_notes.text.words import tag_chinese, word_pattern

VALUES = ("day", "month", "time", "ordinal", "period", "number", "colour", "side")
_CLASSES = ("meridiem", "determiner", "preposition")
_VALUE = "|".join(f"(?P<{kind}><{kind}>)" for kind in ("name", *VALUES, "meridiem"))
_TOKEN = re.compile(word_pattern("'._-").pattern + r"|[^\w\s]")
_NAME_TAGS = ("nr", "ns", "nt")
_CONTENT_TAGS = ("n", "a", "j", "l", "s", "b", "vn")


class Unit(NamedTuple):
    kind: str
    """One of `VALUES` or `_CLASSES`, or `name`, `verb`, `content`, `function` or `mark`."""
    word: str
    """Folded."""
    start: int
    end: int

    @property
    def is_value(self) -> bool:
        return self.kind in VALUES or self.kind == "name"

    @property
    def is_open(self) -> bool:
        """Whether it is a word of its own meaning, for which any other might be meant."""
        return self.kind in ("name", "verb", "content")


def units(text: str, start: int, end: int) -> list[Unit]:
    found: list[Unit] = []
    for unit in _units(text[start:end]):
        unit = unit._replace(start=unit.start + start, end=unit.end + start)
        before = found[-1] if found else None
        if before and unit.kind == "verb" and before.kind == "determiner":
            unit = unit._replace(kind="content")  # "the review"
        if before and before.kind == unit.kind == "name" and unit.word.isascii():
            found[-1] = before._replace(word=f"{before.word} {unit.word}", end=unit.end)
        else:
            found.append(unit)
    return found


def _units(text: str) -> Iterator[Unit]:
    folded, position = fold(text), 0
    for value in [*with_cues(_VALUE).finditer(folded), None]:
        for token in _TOKEN.finditer(folded, position, value.start() if value else len(text)):
            if HAN_CHARACTER.match(token[0]):
                yield from _chinese(token[0], token.start())
            else:
                yield Unit(_kind(text[token.start() : token.end()]), token[0], *token.span())
        if value:
            yield Unit(value.lastgroup or "", value[0], *value.span())
            position = value.end()


def _kind(word: str) -> str:
    if not word[0].isalnum():
        return "mark"
    for kind in "determiner", "preposition", "verb":
        if is_a(kind, word):
            return kind
    if fold(word).partition("'")[0] in word_list("stop") or fold(word) in word_list("stop"):
        return "function"
    return "name" if word[0].isupper() else "content"


def _chinese(run: str, offset: int) -> Iterator[Unit]:
    for word, tag, start in tag_chinese(run, offset):
        if is_a("preposition", word):
            kind = "preposition"
        elif tag.startswith(_NAME_TAGS):
            kind = "name"
        elif word in word_list("stop") or is_a("auxiliary", word):
            kind = "function"
        elif tag.startswith(_CONTENT_TAGS):
            kind = "content"
        else:
            kind = "verb" if tag.startswith("v") else "function"
        yield Unit(kind, word, start, start + len(word))
