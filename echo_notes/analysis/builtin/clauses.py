"""Divides text into statements where a recogniser's punctuation does not."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.assignments import addressee, assignee
from echo_notes.analysis.builtin.lexicon import find, has, is_chinese
from echo_notes.analysis.builtin.terms import word_count
from echo_notes.text import HAN, sentence_spans

LONGEST_WORDS = 60
_LONGEST_UNPUNCTUATED_WORDS = 24
_WINDOW_CHARACTERS = 480
_CHINESE_WINDOW_CHARACTERS = 120
_CHINESE_PREAMBLE_CHARACTERS = 24
_PUNCTUATION = re.compile("[,.!?，。！？]")
# Stops that `sentence_spans` leaves: ASCII ones inside Chinese, and those of other scripts.
_OTHER_STOP = re.compile(f"(?<=[{HAN}])[.!?]+(?=[{HAN}])|[।؟]")
_COMMA = re.compile(r"[，；]|[,;](?!\d)")
_JOINT = re.compile(rf"[，；]|[,;](?!\d)| (?=and )|(?<=[{HAN}]) (?=[{HAN}])")
_WORD_END = re.compile(r"[A-Za-z\d%],? $")
_SPACE = re.compile(r"\s+")

Spans = Iterator[tuple[int, int]]


def statement_spans(text: str) -> Spans:
    """Offsets of each sentence, or of its parts if it runs on or makes several points."""
    spans = sentence_spans(text)
    for cuts in (_other_stops, _missing_stops, _length_cuts, _point_cuts):
        spans = _divided(text, spans, cuts)
    return spans


def _divided(text: str, spans: Spans, cuts: Callable[[str], Iterable[int]]) -> Spans:
    for start, end in spans:
        whole = text[start:end]
        for left, right in pairwise([0, *cuts(whole), len(whole)]):
            piece = whole[left:right]
            if piece.strip():
                yield start + right - len(piece.lstrip()), start + left + len(piece.rstrip())


def _other_stops(text: str) -> list[int]:
    return [stop.end() for stop in _OTHER_STOP.finditer(text)]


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
    """Before a new clause, else at a comma; never so near an end as to leave a scrap."""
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
    """Between two people's tasks; in Chinese, where commas join sentences, between any points."""
    joints = _after(_JOINT, text)
    if not joints or not has("point", text):
        return
    chinese = is_chinese(text)
    start, current, lead_in = 0, None, None
    for left, right in pairwise([0, *joints, len(text)]):
        # A condition or a name stays with the clause that it leads up to.
        begin = left if lead_in is None else lead_in
        clause = text[begin:right].strip(" ,，;；")
        point = _point(clause, chinese)
        if point is None:
            leads = has("condition", clause) or has("hedge", clause) or word_count(clause) < 3
            lead_in = begin if leads else None
            continue
        long_preamble = chinese and begin - start > _CHINESE_PREAMBLE_CHARACTERS
        is_new = point != current and (current or long_preamble)
        conditional = current != acts.is_risk.__name__ and has("condition", text[start:begin])
        if is_new and not conditional and not has("continuation", clause):
            yield (start := begin)
        current, lead_in = point, None


def _point(clause: str, chinese: bool) -> str | None:
    """Whose task the clause states, or else what kind of point it makes."""
    if owner := assignee(clause) or addressee(clause):
        return owner
    kinds = [acts.is_commitment, acts.is_decision]
    if chinese:
        kinds += [acts.is_risk, acts.is_unsettled]
    return next((kind.__name__ for kind in kinds if kind(clause)), None)
