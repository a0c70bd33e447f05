"""Finds the content words of a text, with their stems."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from echo_notes.text.lexicon import fold, is_chinese, word_list
from echo_notes.text.words import UNSPACED, tag_chinese, without_contraction, word_pattern

_WORD = word_pattern("'_-")
_HIRAGANA = re.compile("[\u3040-\u30a0]")
_CHINESE_NOUN_TAGS = ("n", "vn", "eng", "j", "l")
_CHINESE_CONTENT_TAGS = (*_CHINESE_NOUN_TAGS, "v", "a", "t", "b", "i", "s", "x")


class Term(NamedTuple):
    stem: str
    word: str
    """As it stands in the folded text."""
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
        word, start = without_contraction(match[0]), match.start()
        in_noun_phrase &= folded[previous_end:start].isspace()
        previous_end = match.end()
        if _is_content_word(word):
            yield Term(stem(word), word, start, start + len(word), chinese or in_noun_phrase)
        else:
            in_noun_phrase = word in word_list("determiners")


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """The English stem of a lower-case word: "prices" and "pricing" give "price"."""
    import snowballstemmer

    # A stemmer holds the word that it works on, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def word_count(text: str) -> int:
    """Length in words, where five Chinese characters count as three."""
    spaced, characters = UNSPACED.subn(" ", text)
    return sum(any(map(str.isalnum, word)) for word in spaced.split()) + (characters * 3 + 4) // 5


def is_english(text: str) -> bool:
    """Whether enough of the words outside Chinese are English function words."""
    words = [word for word in _WORD.findall(fold(text)) if not UNSPACED.match(word)]
    known = sum(len(word) > 2 and without_contraction(word) in word_list("stop") for word in words)
    return known >= 0.12 * len(words)


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """The share of the smaller set of terms that the other has too."""
    return len(first & second) / max(1, min(len(first), len(second)))


def _is_content_word(word: str) -> bool:
    if len(word) < 2 or word in word_list("stop") or word in word_list("vague_forms"):
        return False
    return not _HIRAGANA.match(word) and stem(word) not in _vague_stems()


def _chinese_terms(run: str, offset: int) -> Iterator[Term]:
    for word, tag, start in tag_chinese(run, offset):
        telling = word not in word_list("stop") and word not in word_list("vague")
        if len(word) > 1 and telling and tag.startswith(_CHINESE_CONTENT_TAGS):
            yield Term(word, word, start, start + len(word), tag.startswith(_CHINESE_NOUN_TAGS))


@cache
def _vague_stems() -> frozenset[str]:
    return frozenset(map(stem, word_list("vague")))
