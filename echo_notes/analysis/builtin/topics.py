"""Divides a meeting where its vocabulary changes, and names each stretch."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from echo_notes.analysis.builtin.headings import changes_subject, heading
from echo_notes.analysis.builtin.lexicon import has, is_chinese
from echo_notes.analysis.builtin.sentences import Sentence
from echo_notes.analysis.builtin.terms import Term, find_terms

_PLACES_TRIED = 200
_LEAST_PHRASES = 2
_PHRASES_PER_TOPIC = 4
_TRANSITION_BONUS = 0.15

Stems = tuple[str, ...]


def stretches(
    sentences: Sequence[Sentence], count: int, announced: Container[Sentence]
) -> list[Sequence[Sentence]]:
    """At most `count` runs of sentences, in order, none much shorter than the average.

    `announced` holds the sentences that open a new item after words such as "moving on".
    """

    def continuity(place: int) -> float:
        return _cohesion(sentences, place, reach) - _TRANSITION_BONUS * (
            sentences[place] in announced
        )

    reach = max(2, len(sentences) // (2 * count))
    step = max(1, len(sentences) // _PLACES_TRIED)
    places = range(reach, len(sentences) - reach + 1, step)
    cuts: list[int] = []
    for place in sorted(places, key=continuity):
        if len(cuts) < count - 1 and all(abs(place - cut) >= reach for cut in cuts):
            cuts.append(place)
    return [sentences[start:end] for start, end in pairwise([0, *sorted(cuts), len(sentences)])]


def announced_openings(
    sentences: Sequence[Sentence], body: Container[Sentence]
) -> dict[Sentence, str | None]:
    """The first sentence of `body` after each announced change of subject, with its heading."""
    openings, waiting, subject = {}, False, None
    for sentence in sentences:
        if changes_subject(sentence):
            waiting, subject = True, heading(sentence) or subject
        if waiting and sentence in body:
            openings[sentence] = subject
            waiting, subject = False, None
    return openings


def topic_names(parts: Sequence[Sequence[Sentence]]) -> list[str]:
    """For each stretch, the phrases that were said often in it and seldom elsewhere."""
    spoken = [_Phrases(part) for part in parts]
    everywhere = sum((phrases.counts for phrases in spoken), Counter[Stems]())
    return [phrases.name(everywhere) for phrases in spoken]


class _Phrases:
    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.counts = Counter[Stems]()
        self._as_noun = Counter[Stems]()
        self._wordings: defaultdict[Stems, Counter[str]] = defaultdict(Counter)
        for sentence in sentences:
            for phrase in _phrases(sentence):
                stems = tuple(term.stem for term in phrase)
                self.counts[stems] += 1
                self._as_noun[stems] += all(term.noun for term in phrase)
                self._wordings[stems][sentence.text[phrase[0].start : phrase[-1].end]] += 1

    def name(self, everywhere: Counter[Stems]) -> str:
        chosen: list[str] = []
        used: set[str] = set()
        for stems in sorted(self.counts, key=lambda stems: -self._score(stems, everywhere)):
            if len(chosen) >= _LEAST_PHRASES and self.counts[stems] == 1:
                continue
            wording = self._wordings[stems].most_common(1)[0][0]
            if used.isdisjoint(stems) and not any(wording in other for other in chosen):
                chosen.append(wording)
                used.update(stems)
            if len(chosen) == _PHRASES_PER_TOPIC:
                break
        return ("、" if any(map(is_chinese, chosen)) else ", ").join(chosen)

    def _score(self, stems: Stems, everywhere: Counter[Stems]) -> float:
        count = self.counts[stems]
        nounness = 0.15 + math.sqrt(self._as_noun[stems] / count)
        compound = 1.0 if len(stems) == 1 else 2.0 if count > 1 else 1.05
        letters = min(len("".join(stems)), 8)
        return (
            count * math.sqrt(count / everywhere[stems]) * nounness * compound * (1 + letters / 40)
        )


def _phrases(sentence: Sentence) -> Iterator[tuple[Term, ...]]:
    """Single content words and adjacent pairs of them, without numbers and days."""
    found = [
        term
        for term in find_terms(sentence.text)
        if not term.stem[0].isdigit()
        and (sentence.english or len(term.stem) > 3 or not term.stem.isascii())
        and not has("unfit_topic", sentence.text[term.start : term.end])
    ]
    yield from ((term,) for term in found)
    for first, second in pairwise(found):
        if not sentence.text[first.end : second.start].strip() and first.stem != second.stem:
            yield first, second


def _cohesion(sentences: Sequence[Sentence], place: int, reach: int) -> float:
    before, after = (
        Counter(term for sentence in side for term in sentence.terms)
        for side in (sentences[place - reach : place], sentences[place : place + reach])
    )
    return (before & after).total() / max(1, min(before.total(), after.total()))
