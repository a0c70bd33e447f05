"""The phrases that a meeting keeps returning to."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from echo_notes.text.lexicon import has
from echo_notes.text.sentences import Sentence
from echo_notes.text.terms import Term, find_terms

Stems = tuple[str, ...]


def main_phrases(sentences: Iterable[Sentence], count: int) -> list[str]:
    """The best phrases first, each in its commonest wording. No two share a word."""
    wordings: defaultdict[Stems, Counter[str]] = defaultdict(Counter)
    as_noun = Counter[Stems]()
    for sentence in sentences:
        for phrase in _phrases(sentence):
            stems = tuple(term.stem for term in phrase)
            as_noun[stems] += all(term.noun for term in phrase)
            wordings[stems][sentence.text[phrase[0].start : phrase[-1].end]] += 1
    chosen: list[str] = []
    used: set[str] = set()
    for stems in sorted(
        wordings, key=lambda own: -_score(own, wordings[own].total(), as_noun[own])
    ):
        wording = wordings[stems].most_common(1)[0][0]
        if used.isdisjoint(stems) and not any(wording in other for other in chosen):
            chosen.append(wording)
            used.update(stems)
        if len(chosen) == count:
            break
    return chosen


def _score(stems: Stems, count: int, as_noun: int) -> float:
    nounness = 0.15 + math.sqrt(as_noun / count)
    compound = 1.0 if len(stems) == 1 else 2.0 if count > 1 else 1.05
    return count * nounness * compound * (1 + min(len("".join(stems)), 8) / 40)


def _phrases(sentence: Sentence) -> Iterator[tuple[Term, ...]]:
    """Single content words and adjacent pairs of them, without numbers and days."""
    found = [
        term
        for term in find_terms(sentence.text)
        if not term.stem[0].isdigit()
        and (sentence.english or len(term.stem) > 3 or not term.stem.isascii())
        and not has("unfit_topic", term.word)
    ]
    yield from ((term,) for term in found)
    for first, second in pairwise(found):
        if not sentence.text[first.end : second.start].strip() and first.stem != second.stem:
            yield first, second
