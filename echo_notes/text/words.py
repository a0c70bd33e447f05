"""Splits text into words, in scripts with and without spaces."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from echo_notes.core.strings import HAN

UNSPACED = re.compile(f"[{HAN}\u3040-\u30ff]")
"""A character of Chinese or Japanese."""
# `\w` leaves out combining marks, and with them the vowels of Indic scripts and Thai.
_LETTERS = rf"(?:[^\W_{HAN}\u3040-\u30ff]|[\u0300-\u036f\u0900-\u0963\u0970-\u0e4e])+"
_CONTRACTION = re.compile(r"['’](?:s|ll|re|ve|d|m)$")
_FIRST_WORD = re.compile(rf"(?:[^\W\d_{HAN}]|')+\b(?![.@/]\w)")


@cache
def word_pattern(joiners: str = "") -> re.Pattern[str]:
    """Matches one word, or a whole run of Chinese, hiragana or katakana.

    A character of `joiners` between two letters belongs to the word, as in "don't" or "e-mail".
    """
    joined = f"(?:[{re.escape(joiners)}]{_LETTERS})*" if joiners else ""
    return re.compile(rf"[{HAN}]+|[\u3040-\u30a0]+|[\u30a1-\u30ff]+|{_LETTERS}{joined}")


def split_words(text: str, joiners: str = "") -> list[str]:
    return word_pattern(joiners).findall(text)


def tag_chinese(run: str, start: int = 0) -> Iterator[tuple[str, str, int]]:
    """Each word of a run of Chinese, with its part of speech and its offset from `start`."""
    import rjieba

    for word, tag in rjieba.tag(run):
        yield word, tag, start
        start += len(word)


def without_contraction(word: str) -> str:
    return _CONTRACTION.sub("", word)


def capitalised(text: str) -> str:
    """With a capital first letter, unless it begins with a word like "iPhone" or an address."""
    first = _FIRST_WORD.match(text)
    return text[0].upper() + text[1:] if first and first[0].islower() else text


def without_spans(text: str, spans: Iterable[tuple[int, int]], gap: str = "") -> str:
    """The text with `gap` in place of each span. The spans may overlap."""
    kept, offset = [], 0
    for start, end in sorted(spans):
        kept.append(text[offset:start])
        offset = max(offset, end)
    return gap.join([*kept, text[offset:]])
