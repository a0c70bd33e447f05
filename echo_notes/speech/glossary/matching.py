"""Finds the places in recognised text that sound like a glossary term."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from echo_notes.core.strings import HAN, simplified
from echo_notes.core.transcript import Change, Phrase, Word
from echo_notes.speech.glossary.sounds import broad, is_chinese, likeness, sound

MIN_LIKENESS = 0.68
_MIN_SOUNDS = 3
_MAX_WORDS, _MAX_CHARACTERS = 5, 10
_TERMS_A_PLACE = 2
_PLAIN_LIKENESS, _PLAIN_SOUNDS, _PLAIN_CHARACTERS = 0.85, 6, 3
_UNIT = re.compile(rf"[{HAN}]|[^\W_{HAN}]+(?:['’](?!s\b)[^\W_{HAN}]+)?")


class Match(NamedTuple):
    start: int
    end: int
    """Offsets in the joined text of the words."""
    heard: str
    term: str
    likeness: float

    def overlaps(self, other: "Match") -> bool:
        return self.start < other.end and other.start < self.end


def replaced(words: Sequence[Word], matches: Iterable[Match]) -> tuple[list[Word], list[Change]]:
    """Put each term in place of its words, with their times. The matches must not overlap."""
    done, changes = list(words), []
    edges = [0, *accumulate(len(word.text) for word in words)]
    for match in sorted(matches, reverse=True):
        first, end = bisect_right(edges, match.start) - 1, bisect_left(edges, match.end)
        text = "".join(word.text for word in done[first:end])
        text = text[: match.start - edges[first]] + match.term + text[match.end - edges[first] :]
        times = done[first].start_s, done[first:end][-1].end_s
        changes.append(Change(*times, match.heard, match.term))
        done[first:end] = [Word(text, *times)]
    return done, changes[::-1]


class Glossary:
    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = sorted({simplified(term) for term in terms})

    def __bool__(self) -> bool:
        return bool(self.terms)

    def matches(self, words: Sequence[Word]) -> list[Match]:
        """Find text that sounds like a term but does not spell one, the closest first."""
        text = "".join(word.text for word in words)
        spans = list(_spans(text))
        spelled = [Match(*s, "", "", 1) for s in spans if self._is_spelled(text[slice(*s)])]
        found = []
        for start, end, term, score in self._similar_terms(text, spans):
            match = Match(start, end, text[start:end], term, score)
            # A longer term may take in a shorter one that was spelled right.
            if not _is_inflection(match.heard, term) and all(
                text[right.start : right.end] in term and len(term) > right.end - right.start + 1
                for right in spelled
                if right.overlaps(match)
            ):
                found.append(match)
        kept: list[Match] = []
        for match in sorted(found, key=lambda match: (-match.likeness, match.start - match.end)):
            rivals = [other for other in kept if other.overlaps(match)]
            if len(rivals) < _TERMS_A_PLACE and match.term not in (r.term for r in rivals):
                kept.append(match)
        return kept

    def _is_spelled(self, heard: str) -> bool:
        """Tell whether text spells a term, case aside: a note "Budget" must not change "budget"."""
        return not self._spellings.isdisjoint([heard, heard.lower(), heard.title()])

    def _similar_terms(
        self, text: str, spans: list[tuple[int, int]]
    ) -> Iterator[tuple[int, int, str, float]]:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cdist

        terms, broad_sounds = self._alphabetic
        alphabetic, edges = [], _word_edges(text) if self._chinese and is_chinese(text) else set()
        for start, end in spans:
            phonetic = sound(text[start:end])
            if is_chinese(text[start:end]):
                # Any two syllables sound like something, so they must not straddle words.
                if phonetic.count(".") > 2 or {start, end} <= edges:
                    yield from ((start, end, term, 1.0) for term in self._chinese.get(phonetic, ()))
            elif len(phonetic) >= _MIN_SOUNDS:
                alphabetic.append((start, end, phonetic))
        for first in range(0, len(alphabetic) if terms else 0, 200):
            some = alphabetic[first : first + 200]
            rough = cdist(
                [broad(phonetic) for *_, phonetic in some],
                broad_sounds,
                scorer=Levenshtein.normalized_similarity,
                score_cutoff=MIN_LIKENESS,
            )
            for row, column in np.argwhere(rough).tolist():
                start, end, _ = some[row]
                if (score := likeness(text[start:end], terms[column])) >= MIN_LIKENESS:
                    yield start, end, terms[column], score

    @cached_property
    def _spellings(self) -> set[str]:
        plain = (term.lower() for term in self.terms if term[1:] == term[1:].lower())
        return {*self.terms, *plain}

    @cached_property
    def _alphabetic(self) -> tuple[list[str], list[str]]:
        sounds = {term: sound(term) for term in self.terms if not is_chinese(term)}
        sounds = {
            term: phonetic for term, phonetic in sounds.items() if len(phonetic) >= _MIN_SOUNDS
        }
        return list(sounds), list(map(broad, sounds.values()))

    @cached_property
    def _chinese(self) -> dict[str, list[str]]:
        by_sound: dict[str, list[str]] = {}
        for term in self.terms:
            if is_chinese(term) and len(term) > 1:
                by_sound.setdefault(sound(term), []).append(term)
        return by_sound


def best_apart(margins: Mapping[Match, float]) -> list[Match]:
    """Keep the matches with a margin above zero, and of those that overlap only the best."""
    kept: list[Match] = []
    for match in sorted(margins, key=margins.__getitem__, reverse=True):
        if margins[match] > 0 and not any(map(match.overlaps, kept)):
            kept.append(match)
    return sorted(kept)


def is_taken_for_a_name(match: Match, before: str) -> bool:
    """Whether the recogniser wrote a capital in mid-sentence, other than that of "I"."""
    is_capital = match.heard[0].isupper() and not re.match(r"I\b", match.heard)
    return is_capital and before.rstrip()[-1:] not in ".?!"


def with_plain_terms(
    phrases: Iterable[Phrase], glossary: Glossary | None, spelled_right: Container[str] = ()
) -> tuple[tuple[Phrase, ...], tuple[Change, ...]]:
    """Put terms into a provider's text, where no model can check them against the audio."""
    found = [
        (
            phrase,
            "".join(word.text for word in phrase.words),
            glossary.matches(phrase.words) if glossary else [],
        )
        for phrase in phrases
    ]
    # A capital shows a name only in mid-sentence, but the same spelling may also open one.
    safe = {
        (match.heard, match.term)
        for _, text, matches in found
        for match in matches
        if match.heard not in spelled_right and _is_plain(match, text[: match.start])
    }
    done, replacements = [], list[Change]()
    for phrase, _, matches in found:
        kept: list[Match] = []
        for match in matches:
            if (match.heard, match.term) in safe and not any(map(match.overlaps, kept)):
                kept.append(match)
        words, changes = replaced(phrase.words, kept)
        done.append(phrase.model_copy(update={"words": tuple(words)}))
        replacements += changes
    return tuple(done), tuple(replacements)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield each run of a few words, or of Chinese characters, that no punctuation divides."""
    units = list(_UNIT.finditer(text))
    for position, first in enumerate(units):
        if text[: first.start()].endswith(("'", "’")) and first[0] == "s":
            continue
        end = first.start()
        for unit in units[position:][: _MAX_CHARACTERS if is_chinese(first[0]) else _MAX_WORDS]:
            if text[end : unit.start()] not in ("", " ", "-", " -", ".", "·"):
                break
            end = unit.end()
            yield first.start(), end


def _word_edges(text: str) -> set[int]:
    import rjieba

    return {0, *accumulate(map(len, rjieba.cut(text, hmm=False)))}


def _is_inflection(heard: str, term: str) -> bool:
    """Tell whether the two differ only by an ending, like "launch plan" and "Launch plans"."""
    shorter, longer = sorted((heard.casefold(), term.casefold()), key=len)
    return longer.removeprefix(shorter) in ("s", "es", "d", "ed", "ing", "ly")


def _is_plain(match: Match, before: str) -> bool:
    if is_chinese(match.term):
        return len(match.term) >= _PLAIN_CHARACTERS
    if is_taken_for_a_name(match, before):
        return match.likeness >= _PLAIN_LIKENESS
    return match.likeness == 1 and len(sound(match.term)) >= _PLAIN_SOUNDS
