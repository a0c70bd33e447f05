"""The few sentences around a hit that a small model has time to read.

In speech the answer seldom stands in the turn that holds the question's words, but right after it.
"""

from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from echo_notes.core.strings import sentence_spans
from echo_notes.search.keywords import shared_terms
from echo_notes.search.searcher import Hit, Searcher
from echo_notes.text.disfluencies import tidy
from echo_notes.text.terms import is_english, word_count

_REACH, _FEWEST_WORDS = 6, 3
_WORDS_BEFORE, _WORDS = 30, 90


class Part(NamedTuple):
    """A sentence of a passage."""

    hit: Hit
    start: int
    end: int
    text: str
    """Of speech, without its fillers and stutters."""

    @property
    def place(self) -> tuple[int, int]:
        return self.hit.id, self.start


class Excerpt(NamedTuple):
    hit: Hit
    parts: list[Part]

    @property
    def text(self) -> str:
        return " ".join(part.text for part in self.parts)

    def part_at(self, offset: int) -> Part:
        """The sentence that holds this place of `text`."""
        ends = accumulate(len(part.text) + 1 for part in self.parts)
        return next(part for part, end in zip(self.parts, ends, strict=True) if offset < end)


def excerpts_of(searcher: Searcher, hits: Sequence[Hit], terms: list[str]) -> list[Excerpt]:
    """Cut an excerpt for each hit, unless an earlier one holds its best sentence."""
    found, taken = [], set[tuple[int, int]]()
    for hit in hits:
        parts = _sentences_around(searcher, hit)
        own = (place for place, part in enumerate(parts) if part.hit is hit)
        best = max(own, key=lambda place: shared_terms(parts[place].text, terms), default=None)
        if best is not None and parts[best].place not in taken:
            found.append(Excerpt(hit, _window(parts, best)))
            taken.update(part.place for part in found[-1].parts)
    return found


def as_material(excerpts: Sequence[Excerpt]) -> str:
    """Join the excerpts of one meeting, with each sentence once and a line for each turn."""
    parts = {part.place: part for excerpt in excerpts for part in excerpt.parts}
    lines = []
    for _, group in groupby(sorted(parts), key=lambda place: place[0]):
        own = [parts[place] for place in group]
        label = own[0].hit.speaker if own[0].hit.kind == "transcript" else None
        lines.append(": ".join(filter(None, [label, " ".join(part.text for part in own)])))
    return "\n".join(lines)


def _sentences_around(searcher: Searcher, hit: Hit) -> list[Part]:
    if hit.kind != "transcript":
        return [Part(hit, *span, hit.plain[slice(*span)]) for span in sentence_spans(hit.plain)]
    around = searcher.neighbours(hit, _REACH)
    english = is_english(" ".join(own.plain for own in around))
    return [
        Part(own, *span, text)
        for own in around
        if own is hit or word_count(own.plain) >= _FEWEST_WORDS
        for span in sentence_spans(own.plain)
        if (text := tidy(own.plain[slice(*span)], english=english))
    ]


def _window(parts: list[Part], best: int) -> list[Part]:
    first, last = best, best + 1

    def words(start: int, end: int) -> int:
        return sum(word_count(part.text) for part in parts[start:end])

    while first and words(first - 1, best) <= _WORDS_BEFORE:
        first -= 1
    while last < len(parts) and words(first, last) < _WORDS:
        last += 1
    return parts[first:last]
