"""Finds what later meetings say of an answer: "we leave Jira" shares no word with "tracker"."""

import re
from datetime import date, timedelta

from echo_notes.core.strings import sentence_spans
from echo_notes.search.corpus import Filters
from echo_notes.search.keywords import vocabulary
from echo_notes.search.passages import Kind
from echo_notes.search.readings import ScoredExcerpt, ranked, score_excerpts
from echo_notes.search.searcher import Hit, Searcher
from echo_notes.text.lexicon import has
from echo_notes.text.support import names_in
from echo_notes.text.terms import terms

_NEAREST, _MENTIONS = 3, 40
_SUREST_FIRST: tuple[Kind, ...] = ("memory", "transcript", "minutes")
_LEAD = 0.01


def with_news_of_memories(searcher: Searcher, hits: list[Hit], filters: Filters) -> list[Hit]:
    """Add later news of the best memories, each ranked as high as its memory."""
    found = {hit.id: hit for hit in hits}
    for known in [hit for hit in hits[:_NEAREST] if hit.kind == "memory"]:
        value = known.plain.partition(": ")[2]
        for hit in _later_hits(searcher, known, value, _NEAREST, filters):
            shared = terms(value) & terms(hit.plain.rpartition(" · ")[2])
            is_named = shared & terms(" ".join(names_in(value))) and hit.kind != "transcript"
            if is_named or (shared and has("change", hit.plain)):
                own = found.setdefault(hit.id, hit)
                if known.relevance is not None:
                    own.relevance = max(known.relevance, own.relevance or known.relevance)
                own.score, own.follows = max(own.score, known.score), known.plain
    return sorted(found.values(), key=lambda hit: -hit.score)


def with_changed_answers(
    searcher: Searcher, scored: list[ScoredExcerpt], filters: Filters
) -> list[ScoredExcerpt]:
    """Put before each of the best excerpts the later ones that move away from its answer."""
    changes = []
    for known in ranked(scored)[:_NEAREST]:
        # Each step leads to a later day, so this ends.
        while change := _change_of(searcher, known, filters):
            changes.append(known := change)
    return scored + changes


def _change_of(searcher: Searcher, known: ScoredExcerpt, filters: Filters) -> ScoredExcerpt | None:
    names = [name for name in names_in(known.sentence.text) if name in (known.marked or "")]
    # A reason may mention a name without changing with it, and "DevNet 4" is more than "DevNet".
    is_a_name = names and (known.marked or "").strip(" .,") == " ".join(names)
    if not (is_a_name and known.excerpt.hit.transcript):
        return None
    later = _later_hits(searcher, known.excerpt.hit, " ".join(names), _MENTIONS, filters)
    if not (changing := [hit for hit in later if _moves_away(hit.plain, names)]):
        return None
    hit = min(changing, key=lambda hit: (hit.date, _SUREST_FIRST.index(hit.kind)))
    for change in score_excerpts(searcher, known.question, [hit], around=names):
        for part in change.excerpt.parts:
            if _moves_away(part.text, names):
                score, replaces = known.score + _LEAD, known.sentence.text
                return change._replace(score=score, is_sure=True, sentence=part, replaces=replaces)
    return None


def _moves_away(text: str, names: list[str]) -> bool:
    """Whether one sentence has a change and all the names, but not as what it changes to."""
    sentences = (text[start:end] for start, end in sentence_spans(text))
    return any(
        has("change", said)
        and terms(" ".join(names)) <= terms(said)
        and not re.search(vocabulary()["changes_to"].format(name=re.escape(names[0])), said)
        for said in sentences
    )


def _later_hits(
    searcher: Searcher, known: Hit, query: str, limit: int, filters: Filters
) -> list[Hit]:
    since = date.fromisoformat(known.date) + timedelta(days=1)
    hits = searcher.search(query, limit, filters._replace(since=since, kinds=_SUREST_FIRST))
    return [hit for hit in hits if hit.project == known.project]
