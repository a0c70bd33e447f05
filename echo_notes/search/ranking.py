"""One score for each passage, from its words, its vector, its neighbours, its speaker and its day.

The weights are in standard deviations of a query's cosines. docs/benchmarks.md has their origin.
"""

from datetime import date

import numpy as np
from numpy.typing import NDArray

from echo_notes.search.corpus import Corpus, Mask
from echo_notes.search.encoder import Floats
from echo_notes.search.keywords import any_form, phrase, vocabulary
from echo_notes.search.question import ParsedQuery
from echo_notes.search.store import Index
from echo_notes.text.number_words import WEEKDAYS

Scores = NDArray[np.float64]

KEYWORDS, SIDE_TERMS, ALL_TERMS = 4.0, 0.15, 1.0
FROM_BEFORE, FROM_AFTER, FROM_SECOND, FROM_FILE = 0.3, 0.15, 0.15, 0.4
SPEAKER, PROJECT, PERIOD, WHEN, LENGTH = 3.0, 3.0, 4.0, 1.0, 0.8
MEMORY, HISTORY = 2.0, -1.0
_WITHOUT_TOPIC = 4
_TOLD_LATER_DAYS = 10
_MOST_MATCHES = 3_000
_MIN_COSINE, _SURE_COSINE = 0.25, 0.55
_SHORTEST_SURE = 40
"""In characters. An "mm-hmm" is near to any nonsense."""


def score(
    index: Index,
    corpus: Corpus,
    question: ParsedQuery,
    vector: Floats | None,
    allowed: Mask,
    is_known: bool,
) -> Scores:
    """Score each passage. One that is filtered out or does not match gets minus infinity.

    Unless the encoder knows a word of the query, its vector counts only where it is very near.
    """
    is_narrow = not allowed.all() or question.period is not None
    words = _keywords(index, corpus, " OR ".join(map(any_form, question.terms)), is_narrow)
    side = _keywords(index, corpus, " OR ".join(map(phrase, question.side_terms)), is_narrow)
    own = KEYWORDS * (_scaled(words, allowed) + SIDE_TERMS * _scaled(side, allowed))
    is_match = (words > 0) | (side > 0)
    if len(question.terms) > 1:
        every = " AND ".join(f"({any_form(term)})" for term in question.terms)
        own += ALL_TERMS * _matching(index, corpus, every)
    if vector is not None and (compared := corpus.has_vector & allowed).any():
        cosines = corpus.cosines(vector)
        usual = cosines[corpus.has_vector]
        own += compared * (cosines - usual.mean()) / max(usual.std(), 0.05)
        is_very_near = (cosines >= _SURE_COSINE) & (corpus.lengths >= _SHORTEST_SURE)
        is_match |= ~corpus.in_glossary & (cosines >= _MIN_COSINE if is_known else is_very_near)
    # What the filters leave out lends nothing to its neighbours, so it cannot show through.
    is_speech = (corpus.speaker_numbers > 0) | corpus.is_kind("transcript")
    is_speech &= corpus.is_kind("transcript", "note")
    around = _from_around(corpus, np.where(allowed, np.maximum(own, 0), 0))
    total = own + around + _boosts(index, corpus, question)
    # A glossary only lists a word, so it comes after each passage that uses it.
    total[corpus.in_glossary] = total.min() - 1
    is_match |= is_speech & (_shifted(corpus, is_match.astype(float), 1) > 0) & (vector is not None)
    if question.speakers and not question.has_topic:
        is_match |= corpus.said_by(question.speakers)
    if question.projects:
        is_own = np.isin(corpus.project_numbers, question.projects)
        total += PROJECT * is_own
        # Another project's meeting counts only where it names this one.
        names = " OR ".join(map(phrase, question.project_names))
        is_match &= is_own | (corpus.project_numbers == 0) | _matching(index, corpus, names)
        is_match |= is_own & (not question.has_topic)
    if question.period and not question.has_topic:
        is_match |= _within(corpus, question, 0)
    return np.where(allowed & is_match, total, -np.inf)


def _keywords(index: Index, corpus: Corpus, match: str, is_narrow: bool) -> Scores:
    """Score by BM25. Unless a filter can promote a poor match, only the best are fetched."""
    found = np.zeros(len(corpus.ids))
    if match:
        query = "SELECT rowid, -bm25(words, 1.0, 0.7) AS own FROM words WHERE words MATCH ?"
        query += "" if is_narrow else f" ORDER BY own DESC LIMIT {_MOST_MATCHES}"
        hits = np.fromiter(index.db.execute(query, (match,)), [("id", int), ("score", float)])
        rows, known = corpus.rows_of(hits["id"])
        found[rows] = hits["score"][known]
    return found


def _matching(index: Index, corpus: Corpus, match: str) -> Mask:
    found = np.zeros(len(corpus.ids), bool)
    ids = index.column("SELECT rowid FROM words WHERE words MATCH ?", match)
    found[corpus.rows_of(np.array(ids, int))[0]] = True
    return found


def _scaled(scores: Scores, allowed: Mask) -> Scores:
    scores = np.where(allowed, scores, 0)
    return scores / (scores.max() or 1)


def _shifted(corpus: Corpus, scores: Scores, by: int) -> Scores:
    """The score of the passage that stands `by` rows earlier in the same text."""
    rows = np.arange(len(scores)) - by
    is_same_text = (rows >= 0) & (rows < len(scores)) & (np.roll(corpus.runs, by) == corpus.runs)
    return np.where(is_same_text, np.roll(scores, by), 0)


def _from_around(corpus: Corpus, own: Scores) -> Scores:
    """Lend each passage some of its neighbours' scores, since an answer follows its question.

    A passage with no neighbours stands in for them, or short notes would always lose.
    """
    starts = np.flatnonzero(np.diff(corpus.runs, prepend=-1))
    best = np.maximum.reduceat(own, starts)[corpus.runs]
    is_alone = corpus.is_kind("memory", "minutes") | (np.bincount(corpus.runs)[corpus.runs] == 1)
    shares = {1: FROM_BEFORE, -1: FROM_AFTER, 2: FROM_SECOND, -2: FROM_SECOND}
    around = sum(share * _shifted(corpus, own, by) for by, share in shares.items())
    return np.where(is_alone, (FROM_BEFORE + FROM_FILE) * own, around + FROM_FILE * best)


def _boosts(index: Index, corpus: Corpus, question: ParsedQuery) -> Scores:
    boosts = LENGTH * np.log(np.clip(corpus.lengths, 20, 300) / 300)
    boosts = np.where(corpus.is_kind("memory"), MEMORY, boosts)
    weight = 1 if question.has_topic else _WITHOUT_TOPIC
    if question.speakers:
        boosts += weight * SPEAKER * corpus.said_by(question.speakers)
    if question.period:
        # People tell of a day in the days that follow it.
        inside, soon_after = (_within(corpus, question, days) for days in (0, _TOLD_LATER_DAYS))
        boosts += weight * PERIOD * (0.3 * inside + 0.7 * soon_after)
    if question.asks_when:
        times = " OR ".join(map(phrase, [*vocabulary()["times"].split(), *WEEKDAYS]))
        boosts += WHEN * _matching(index, corpus, times)
    return np.asarray(boosts, float)


def _within(corpus: Corpus, question: ParsedQuery, later_days: int) -> Mask:
    assert question.period
    first, last = (day.toordinal() for day in question.period)
    if question.period.first > date.min:  # "before May" ends there
        last += later_days
    return np.asarray((corpus.days >= first) & (corpus.days <= last))
