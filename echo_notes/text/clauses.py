"""Divides text into statements where a recogniser's punctuation does not."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

from echo_notes.core.strings import HAN, sentence_spans, spans_between
from echo_notes.text.lexicon import find, has, is_chinese
from echo_notes.text.terms import word_count

LONGEST_WORDS = 60
_LONGEST_UNPUNCTUATED_WORDS = 24
_WINDOW_CHARACTERS = 480
_CHINESE_WINDOW_CHARACTERS = 120
_PUNCTUATION = re.compile("[,.!?，。！？]")
# Stops that `sentence_spans` leaves: ASCII ones inside Chinese, and those of other scripts.
_OTHER_STOP = re.compile(f"(?<=[{HAN}])[.!?]+(?=[{HAN}])|[।؟]")
_COMMA = re.compile(r"[，；]|[,;](?!\d)")
_JOINT = re.compile(rf"[，；]|[,;](?!\d)| (?=and |but )|(?<=[{HAN}]) (?=[{HAN}])")
_WORD_END = re.compile(r"[A-Za-z\d%],? $")
_SPACE = re.compile(r"\s+")

Spans = Iterator[tuple[int, int]]


def statement_spans(text: str) -> Spans:
    """Offsets of each sentence, or of its parts if it runs on or makes several points."""
    spans = sentence_spans(text)
    for cuts in (partial(_after, _OTHER_STOP), _missing_stops, _length_cuts, _point_cuts):
        spans = _divided(text, spans, cuts)
    return spans


def _divided(text: str, spans: Spans, cuts: Callable[[str], Iterable[int]]) -> Spans:
    for start, end in spans:
        yield from spans_between(
            text, [start, *(start + cut for cut in cuts(text[start:end])), end]
        )


def _missing_stops(text: str) -> list[int]:
    """Where a new sentence begins in "they asked for payments All right, we decided"."""
    starts = {match.start() for match in find("resumption", text)}
    for match in find("restart", text):
        word, rest = text[match.start() : match.end()], text[match.end() : match.end() + 2]
        # In "The Hague" and "IT" the capitals are those of a name.
        if word[0].isupper() and (word[1].islower() or word == "OK") and not rest.isupper():
            starts.add(match.start())
    before = {start: text[max(0, start - 20) : start] for start in starts}
    return sorted(
        start
        for start, words in before.items()
        if _WORD_END.search(words) and not has("dangling", words) and word_count(words) > 2
    )


def _length_cuts(text: str) -> Iterator[int]:
    start = 0
    while True:
        window = text[start : start + _CHINESE_WINDOW_CHARACTERS]
        if not is_chinese(window):
            window = text[start : start + _WINDOW_CHARACTERS]
        is_last = start + len(window) == len(text)
        punctuated = bool(_PUNCTUATION.search(window))
        longest = LONGEST_WORDS if punctuated else _LONGEST_UNPUNCTUATED_WORDS
        if is_last and word_count(window) <= longest:
            return
        cut = _clause_cut(window, punctuated)
        if cut is None and is_last:
            return
        start += cut or _middlemost(window, _after(_SPACE, window)) or len(window)
        yield start


def _clause_cut(window: str, punctuated: bool) -> int | None:
    """Where to cut: before a new clause, else at a comma, and never close to either end."""
    margin = 8 if is_chinese(window) else 22
    inner = range(margin, len(window) - margin)
    clauses = [match.start() for match in find("clause_start", window) if match.start() in inner]
    if clauses and not punctuated:
        return min(clauses)
    commas = {place for place in _after(_COMMA, window) if place in inner}
    after_comma = [place for place in clauses if place in commas or place - 1 in commas]
    return _middlemost(window, after_comma or clauses or sorted(commas))


def _after(pattern: re.Pattern[str], text: str) -> list[int]:
    return [match.end() for match in pattern.finditer(text)]


def _middlemost(window: str, places: list[int]) -> int | None:
    return min(places, key=lambda place: abs(place - len(window) // 2), default=None)


def _point_cuts(text: str) -> Iterator[int]:
    """The offsets between two decisions or tasks, so that each keeps its own owner and date."""
    joints = _after(_JOINT, text)
    clauses = pairwise([*joints, len(text)]) if joints and has("point", text) else ()
    start = 0
    for left, right in clauses:
        before = text[start:left].strip()
        is_whole = word_count(before) > 2 and not has("condition", before)
        if is_whole and has("point", text[left:right].strip()):
            yield (start := left)
