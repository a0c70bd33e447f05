"""The predicates of `predicates.toml`, and the cue patterns of `en.toml` and `zh.toml`.

`text/lexicon.py` explains the notation. Here English is matched with its capitals, which tell
names. The group `who` is the subject, and `what` a project with an owner.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from pydantic import BaseModel

from echo_notes.core.resources import packaged_toml
from echo_notes.memory.store.claim import Category, MemoryType, SubjectType
from echo_notes.text import lexicon

Language = Literal["en", "zh"]


class Predicate(BaseModel, frozen=True):
    wording: dict[Language, str]
    subject_type: SubjectType
    category: Category
    memory_type: MemoryType = "fact"
    confidence: float
    matter: bool = False
    replaces: bool = False


@cache
def predicate(key: str) -> Predicate:
    return Predicate.model_validate(packaged_toml(__package__, "predicates.toml")[key])


def predicates() -> list[Predicate]:
    return list(map(predicate, packaged_toml(__package__, "predicates.toml")))


def find(cue: str, text: str) -> Iterator[re.Match[str]]:
    """Each match of each of a cue's patterns. The offsets are those of `text`."""
    chinese = lexicon.is_chinese(text)
    plain = lexicon.fold(text) if chinese else text.replace("’", "'")
    for pattern in _patterns("zh" if chinese else "en", cue):
        yield from pattern.finditer(plain)


def first(cue: str, text: str) -> re.Match[str] | None:
    return next(find(cue, text), None)


def has(cue: str, text: str) -> bool:
    return first(cue, text) is not None


@cache
def _patterns(language: Language, cue: str) -> list[re.Pattern[str]]:
    # A cue is made of whole words, but may begin or end with the gap between two.
    edges = r"(?:(?<![\w'])|(?=[ ,;:]))(?:{})(?:(?!\w)|(?<= ))" if language == "en" else "{}"
    sources = lexicon.alternatives(language, cue, __package__)
    return [re.compile(edges.format(source), re.IGNORECASE) for source in sources]
