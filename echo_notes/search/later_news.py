"""Finds what later meetings say of an answer: "we leave Jira" shares no word with "tracker"."""

from datetime import date, timedelta

from echo_notes.search.corpus import Filters
from echo_notes.search.readings import ScoredExcerpt, ranked, score_excerpts
from echo_notes.search.searcher import Hit, Searcher
from echo_notes.text.lexicon import has
from echo_notes.text.support import names_in
from echo_notes.text.terms import terms

_NEAREST = 3


def with_news_of_memories(searcher: Searcher, hits: list[Hit], filters: Filters) -> list[Hit]:
    """Add later news of the best memories, each ranked as high as its memory."""
    found = {hit.id: hit for hit in hits}
    for known in [hit for hit in hits[:_NEAREST] if hit.kind == "memory"]:
        for hit in _later_news(searcher, known, known.plain.partition(": ")[2], filters):
            own = found.setdefault(hit.id, hit)
            if known.relevance is not None:
                own.relevance = max(known.relevance, own.relevance or known.relevance)
            own.score, own.follows = max(own.score, known.score), known.plain
    return sorted(found.values(), key=lambda hit: -hit.score)


def with_news_of_answer(
    searcher: Searcher, scored: list[ScoredExcerpt], filters: Filters
) -> list[ScoredExcerpt]:
    """Add the excerpts in which a later meeting changes what the best one names as the answer."""
    best = next(iter(ranked(scored)), None)
    if not (best and best.marked and best.excerpt.hit.transcript):
        return scored
    names = " ".join(name for name in names_in(best.sentence.text) if name in best.marked)
    later = _later_news(searcher, best.excerpt.hit, names, filters) if names else []
    news = [
        hit.model_copy(update={"follows": best.sentence.text})
        for hit in later
        if has("change", hit.plain) and not hit.superseded_on
    ]
    return scored + score_excerpts(searcher, best.question, news)


def _later_news(searcher: Searcher, known: Hit, value: str, filters: Filters) -> list[Hit]:
    def is_news(hit: Hit) -> bool:
        shared = terms(value) & terms(hit.plain.rpartition(" · ")[2])
        is_named = shared & terms(" ".join(names_in(value))) and hit.kind != "transcript"
        return bool(is_named or (shared and has("change", hit.plain)))

    since = date.fromisoformat(known.date) + timedelta(days=1)
    later = filters._replace(since=since, kinds=("memory", "minutes", "transcript"))
    hits = searcher.search(value, _NEAREST, later)
    return [hit for hit in hits if hit.project == known.project and is_news(hit)]
