"""What a text is about: its content words, stemmed, and its noun phrases."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from echo_notes.core.strings import HAN
from echo_notes.text.lexicon import fold, is_chinese, word_list

# `\w` leaves out combining marks, and with them the vowels of Indic scripts and Thai.
_LETTERS = rf"(?:[^\W{HAN}\u3040-\u30ff]|[\u0300-\u036f\u0900-\u0963\u0970-\u0e4e])+"
_WORD = re.compile(rf"[{HAN}]+|[\u30a1-\u30ff]+|{_LETTERS}(?:['-]{_LETTERS})*")
_UNSPACED = re.compile(f"[{HAN}\u3040-\u30ff]")
_CONTRACTION = re.compile(r"'(?:s|ll|re|ve|d|m)$")
_SUFFIX = re.compile(r"(?:(?<=...)(?:ing|ly)s?|(?<=..[^e])ed|(?<=..[^sui])s)$")
_DOUBLED_END = re.compile(r"([bdgmnprt])\1$")
_CHINESE_NOUN_TAGS = ("n", "vn", "eng", "j", "l")
_CHINESE_CONTENT_TAGS = (*_CHINESE_NOUN_TAGS, "v", "a", "t", "b", "i", "s", "x")


class Term(NamedTuple):
    stem: str
    start: int
    end: int
    noun: bool
    """Tagged as a noun in Chinese; elsewhere, in a run of content words after a determiner."""


def terms(text: str) -> frozenset[str]:
    """The stems of the content words, alike for Traditional and Simplified Chinese."""
    return frozenset(term.stem for term in find_terms(text))


def find_terms(text: str) -> Iterator[Term]:
    folded, chinese = fold(text), is_chinese(text)
    in_noun_phrase, previous_end = False, 0
    for match in _WORD.finditer(folded):
        if chinese and is_chinese(match[0]):
            yield from _chinese_terms(match[0], match.start())
            continue
        word = _CONTRACTION.sub("", match[0])
        in_noun_phrase &= folded[previous_end : match.start()].isspace()
        previous_end = match.end()
        if len(word) > 1 and word not in word_list("stop") and stem(word) not in _vague_stems():
            noun = chinese or in_noun_phrase
            yield Term(stem(word), match.start(), match.start() + len(word), noun)
        else:
            in_noun_phrase = word in word_list("determiners")


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """A lower-case word without its English inflection: "prices" and "pricing" give "pric"."""
    root = _DOUBLED_END.sub(r"\1", _SUFFIX.sub("", word))
    return re.sub("y$", "i", root.removesuffix("e")) if len(root) > 3 else root


def word_count(text: str) -> int:
    """Length in words, where five Chinese characters count as three."""
    spaced, characters = _UNSPACED.subn(" ", text)
    return sum(any(map(str.isalnum, word)) for word in spaced.split()) + (characters * 3 + 4) // 5


def is_english(text: str) -> bool:
    """Whether enough of the words outside Chinese are English function words."""
    words = [word for word in _WORD.findall(fold(text)) if not _UNSPACED.match(word)]
    known = sum(len(word) > 2 and _CONTRACTION.sub("", word) in word_list("stop") for word in words)
    return known >= 0.12 * len(words)


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """The share of the smaller set of terms that the other has too."""
    return len(first & second) / max(1, min(len(first), len(second)))


def _chinese_terms(run: str, offset: int) -> Iterator[Term]:
    import rjieba

    for word, tag in rjieba.tag(run):
        telling = word not in word_list("stop") and word not in word_list("vague")
        if len(word) > 1 and telling and tag.startswith(_CHINESE_CONTENT_TAGS):
            yield Term(word, offset, offset + len(word), tag.startswith(_CHINESE_NOUN_TAGS))
        offset += len(word)


@cache
def _vague_stems() -> frozenset[str]:
    return frozenset(map(stem, word_list("vague")))
