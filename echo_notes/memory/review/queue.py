"""Review, one candidate at a time: which is next, and which relations are worth a look."""

from typing import NamedTuple

from echo_notes.core.transcript import Transcript, Utterance
from echo_notes.memory.review.suggestions import Suggestion, suggest
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.status import ends_of

_MOST_PAIRS, _NEIGHBOURS = 5, 2


class Pair(NamedTuple):
    later: Entry
    type: RelationType
    earlier: Entry


class ReviewQueue(NamedTuple):
    entry: Entry | None
    place: int
    pending: int
    pairs: list[Pair]
    """Of this candidate and an approved one."""
    other_pairs: list[Pair]
    """Of two approved ones."""


class ContextTurn(NamedTuple):
    """A turn, with the candidate's quote set apart if it holds that."""

    speaker: str | None
    start_s: float
    before: str
    quote: str = ""
    after: str = ""


def context_turns(transcript: Transcript, entry: Entry) -> list[ContextTurn]:
    """Return the turn that a candidate quotes, between its neighbours."""
    turns = transcript.utterances
    nearest = sorted(range(len(turns)), key=lambda n: _distance_s(turns[n], entry.start_s or 0))
    if (own := next((n for n in nearest if entry.quote in turns[n].text), None)) is None:
        if entry.start_s is None or not turns:
            return []
        own = nearest[0]
    return [
        ContextTurn(transcript.speaker_name(turn.speaker_id), turn.start_s, *parts)
        for turn in turns[max(0, own - _NEIGHBOURS) : own + _NEIGHBOURS + 1]
        for parts in [turn.text.partition(entry.quote) if turn is turns[own] else [turn.text]]
    ]


def _distance_s(turn: Utterance, second: float) -> float:
    return max(0, turn.start_s - second, second - turn.end_s)


def review_queue(store: MemoryStore, wanted: str | None, after: str | None) -> ReviewQueue:
    """Pick the next pending candidate in spoken order, wrapping around after the last."""
    rows = store.rows
    pending = [row for row in rows.values() if store.status_of(row) == "pending"]
    pending.sort(key=lambda row: row.position)
    start = rows[after].position if after in rows else ""
    places = (
        *(place for place, row in enumerate(pending) if row.id == wanted),
        *(place for place, row in enumerate(pending) if row.position > start),
        0,
    )
    entry = store.entry(pending[places[0]].id) if pending else None
    own = entry and entry.id
    # A relation that was undone with its approval may be wanted in another form.
    undone = (
        Suggestion(source.id, relation.type, target.id)
        for relation, source, target in ends_of(rows.values(), store.relations)
        if not relation.active and own in (source.id, target.id)
    )
    pairs, other_pairs = dict[frozenset[str], Suggestion](), list[Suggestion]()
    for pair in *suggest(store), *undone:
        open_ends = [end for end in pair[::2] if rows[end].status != "approved"]
        if open_ends == [own]:
            pairs[frozenset(pair[::2])] = pair
        elif not open_ends:
            other_pairs.append(pair)

    def whole(found: list[Suggestion]) -> list[Pair]:
        return [Pair(store.entry(a), type, store.entry(b)) for a, type, b in found[:_MOST_PAIRS]]

    return ReviewQueue(
        entry, places[0] + 1, len(pending), whole([*pairs.values()]), whole(other_pairs)
    )
