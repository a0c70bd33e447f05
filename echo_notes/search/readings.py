"""Chooses what a small model reads for a question: a few excerpts, grouped by meeting."""

from collections.abc import Sequence
from typing import NamedTuple

from echo_notes.search.citations import Citation, NumberedSources
from echo_notes.search.excerpts import Excerpt, Part, excerpts_of
from echo_notes.search.keywords import folded, shared_terms
from echo_notes.search.searcher import Hit, Searcher
from echo_notes.text.lexicon import is_chinese
from echo_notes.text.terms import is_english
from echo_notes.vault.folder import Vault

_MOST_SCORED, _MOST_READ, _MOST_READINGS, _MOST_QUOTED = 45, 5, 3, 3
# In log odds.
_RERANKER_WEIGHT, _COST_OF_A_RANK = 0.5, 0.02
_RIVALS_WITHIN, _READ_WITHIN = 2.5, 5.0
_HOPELESS, _RELEVANT, _BEYOND_DOUBT = -8.0, -2.5, 8.0


class ScoredExcerpt(NamedTuple):
    excerpt: Excerpt
    question: str
    """In the excerpt's language."""
    score: float
    is_sure: bool
    """The reranker and the reader both hold that it answers."""
    sentence: Part
    """The likeliest to hold the answer."""
    marked: str | None
    """The words that the reader takes for the answer. None if it cannot read the language."""
    replaces: str = ""
    """The sentence of an earlier meeting whose answer it changes."""


class Reading(NamedTuple):
    """The best excerpts of one meeting or note, best first."""

    excerpts: list[ScoredExcerpt]

    @property
    def best(self) -> ScoredExcerpt:
        return self.excerpts[0]

    @property
    def day(self) -> str:
        """Empty for a note, whose date is often only that of its file."""
        return hit.date if (hit := self.best.excerpt.hit).transcript else ""

    def is_near(self, best: "Reading", within: float = _RIVALS_WITHIN) -> bool:
        """Whether it scores nearly as well. Of two clear answers, neither is the better."""
        return self.best.score > min(best.best.score, _BEYOND_DOUBT) - within


def score_excerpts(
    searcher: Searcher, question: str, hits: Sequence[Hit], around: Sequence[str] = ()
) -> list[ScoredExcerpt]:
    """Cut and score an excerpt for each hit, `around` these words or else the question's."""
    asked = searcher.understand(question)
    excerpts = excerpts_of(searcher, hits, [*map(folded, around)] or asked.terms)[:_MOST_SCORED]
    texts = [f"{excerpt.hit.follows} {excerpt.text}".strip() for excerpt in excerpts]
    relevance = searcher.relevance(asked.topic, texts) or [0] * len(excerpts)
    readable = [own.text for own in excerpts if _is_readable(f"{asked.topic} {own.text}")]
    spans = dict(zip(readable, searcher.answer_spans(asked.topic, readable), strict=False))
    found = []
    for rank, (excerpt, odds) in enumerate(zip(excerpts, relevance, strict=True)):
        if span := spans.get(excerpt.text):
            sentence, marked = excerpt.part_at(span.start), excerpt.text[span.start : span.end]
        else:
            sentence = max(excerpt.parts, key=lambda part: shared_terms(part.text, asked.terms))
            marked = None
        # Later news of a memory shares no words with the question, so the reader misjudges it.
        answer_odds = span.odds if span and not excerpt.hit.follows else odds
        score = answer_odds + _RERANKER_WEIGHT * odds - _COST_OF_A_RANK * rank
        is_sure = answer_odds > 0 and odds > _RELEVANT
        found.append(ScoredExcerpt(excerpt, asked.topic, score, is_sure, sentence, marked))
    return found


def choose_readings(scored: Sequence[ScoredExcerpt]) -> list[Reading]:
    """Group the best excerpts by meeting. The best one's rivals come first, the latest leading."""
    by_source: dict[tuple[str, str], Reading] = {}
    for own in ranked(scored)[:_MOST_READ]:
        source = own.excerpt.hit.transcript or own.excerpt.hit.path, own.question
        by_source.setdefault(source, Reading([])).excerpts.append(own)
    found = [*by_source.values()][:_MOST_READINGS]
    found = [own for own in found if own.is_near(found[0], _READ_WITHIN)]
    rivals = [own for own in found if own.is_near(found[0])]
    return sorted(rivals, key=lambda own: own.day, reverse=True) + found[len(rivals) :]


def nearest_quotes(vault: Vault, scored: Sequence[ScoredExcerpt]) -> list[Citation]:
    """Quote the sentences that are likeliest to hold the answer."""
    sentences = [*{own.sentence.place: own.sentence for own in ranked(scored)}.values()]
    sources = NumberedSources(vault, [part.hit for part in sentences[:_MOST_QUOTED]])
    return [
        sources.span(number, part.start, part.end)
        for number, part in zip(sources.hits, sentences, strict=False)
    ]


def ranked(scored: Sequence[ScoredExcerpt]) -> list[ScoredExcerpt]:
    """Return the best first, without the hopeless and with each hit once."""
    found: dict[int, ScoredExcerpt] = {}
    for own in sorted(scored, key=lambda own: -own.score):
        if own.score > _HOPELESS:
            found.setdefault(own.excerpt.hit.id, own)
    return [*found.values()]


def _is_readable(text: str) -> bool:
    return is_english(text) and not is_chinese(text)
