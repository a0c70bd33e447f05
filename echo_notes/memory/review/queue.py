"""What waits for review: the next candidate or those of one meeting, with their likely pairs."""

from collections import Counter
from typing import NamedTuple

from echo_notes.core.transcript import Transcript, Utterance
from echo_notes.memory.review.pairs import open_pairs
from echo_notes.memory.review.suggestions import Suggestion
from echo_notes.memory.store.cache import column
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.status import EntryRow, share_subject

_MOST_PAIRS, _NEIGHBOURS, _MOST_REPLACEABLE = 5, 2, 30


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


class PendingMeeting(NamedTuple):
    transcript: str
    day: str
    pending: int


class MeetingReview(NamedTuple):
    entries: list[Entry]
    """In spoken order, with those that are decided."""
    pairs: dict[str, list[Pair]]
    """By the id of a pending entry, its pairs with approved ones."""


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
    pairs, other_pairs = list[Suggestion](), list[Suggestion]()
    for pair in open_pairs(store):
        open_ends = [end for end in pair[::2] if rows[end].status != "approved"]
        if open_ends == [own]:
            pairs.append(pair)
        elif not open_ends:
            other_pairs.append(pair)

    def whole(found: list[Suggestion]) -> list[Pair]:
        return [Pair(store.entry(a), type, store.entry(b)) for a, type, b in found[:_MOST_PAIRS]]

    return ReviewQueue(entry, places[0] + 1, len(pending), whole(pairs), whole(other_pairs))


def pending_meetings(store: MemoryStore) -> list[PendingMeeting]:
    """List the meetings that have pending candidates, oldest first."""
    transcripts = dict(store.cache.execute("SELECT path, transcript FROM packages"))
    rows = (row for row in store.rows.values() if store.status_of(row) == "pending")
    pending = sorted(rows, key=lambda row: row.position)
    ids = {transcripts[row.package]: row.id for row in pending}
    counts = Counter(transcripts[row.package] for row in pending)
    return [PendingMeeting(path, store.stored(ids[path]).day, counts[path]) for path in counts]


def meeting_review(store: MemoryStore, transcript: str) -> MeetingReview:
    packages = column(store.cache, "SELECT path FROM packages WHERE transcript = ?", transcript)
    found = (entry for package in packages for entry in store.entries(package))
    entries = [entry for entry in found if entry.status not in ("repeat", "outdated")]
    pairs = {entry.id: list[Pair]() for entry in entries if entry.status == "pending"}
    for later, type, earlier in open_pairs(store) if pairs else ():
        open_ends = [end for end in (later, earlier) if store.rows[end].status != "approved"]
        if len(open_ends) == 1 and open_ends[0] in pairs:
            pairs[open_ends[0]].append(Pair(store.entry(later), type, store.entry(earlier)))
    return MeetingReview(sorted(entries, key=lambda entry: entry.order), pairs)


def holds_words(text: str, words: str) -> bool:
    text = normal_name(text)
    return all(word in text for word in normal_name(words).split())


def replaceable(store: MemoryStore, entry: Entry, words: str) -> list[Entry]:
    """List the current memories that hold all these words, those most like `entry` first."""
    own = store.rows[entry.id]
    own_words = set(own.words.split())

    def likeness(row: EntryRow) -> tuple[bool, int, bool, str]:
        shared = len(own_words.intersection(row.words.split()))
        return share_subject(own, row), shared, row.predicate == own.predicate, row.position

    found = [
        row
        for row in store.rows.values()
        if row.status == "approved" and row.id != own.id and not store.effects_on(row.id).hidden
        if holds_words(f"{row.subject} {row.predicate} {row.value}", words)
    ]
    found.sort(key=likeness, reverse=True)
    return [store.entry(row.id) for row in found[:_MOST_REPLACEABLE]]
