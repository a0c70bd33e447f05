"""Pairs of assertions that are likely to be related. Only the user confirms one."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from echo_notes.core.strings import fingerprint
from echo_notes.core.wording import LANGUAGES, wording
from echo_notes.memory.store.cache import memoised
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.status import EntryRow, ends_of, share_subject
from echo_notes.memory.store.system_files import Dismissed

# Each assertion is compared with the latest few that share a word, which keeps the work linear.
_COMPARED_PER_WORD = 4
_LEAST_SHARED_WORDS = 3
_LEAST_OVERLAP = 0.6


class Suggestion(NamedTuple):
    later: str
    type: RelationType
    earlier: str


def suggest(store: MemoryStore) -> list[Suggestion]:
    """Suggest the relations that a correction has ended, then new pairs, latest first."""
    rows = [
        row
        for row in store.rows.values()
        if store.status_of(row) in ("pending", "approved") and not store.effects_on(row.id).hidden
    ]
    rows.sort(key=lambda row: row.position)
    made_from = fingerprint([(row.position, row.claim, row.subject) for row in rows])
    found = memoised(store.cache, "suggestions", made_from, lambda: list(_find(rows)))
    related = ends_of(store.rows.values(), store.relations)
    settled = {frozenset((source.id, target.id)) for _, source, target in related}
    dismissed = set(map(frozenset, store.workspace.read(Dismissed).pairs))
    again = [
        Suggestion(source.id, relation.type, target.id)
        for relation, source, target in store.lapsed_relations()
    ]
    new = [Suggestion(*pair) for pair in reversed(found) if frozenset(pair[::2]) not in settled]
    return [pair for pair in again + new if frozenset(pair[::2]) not in dismissed]


def _find(rows: list[EntryRow]) -> Iterator[Suggestion]:
    broad = {name for code in LANGUAGES for name in wording("memory", code)["inbox"]["broad"]}
    words = {row.id: set(row.words.split()) for row in rows}
    seen: defaultdict[tuple[str, str], deque[EntryRow]]
    seen = defaultdict(lambda: deque(maxlen=_COMPARED_PER_WORD))
    for row in rows:
        keys, own = [f"={row.predicate}", *words[row.id]], words[row.id]
        looks_in, stands_in = [row.subject], [row.subject]
        if row.subject.startswith("project:"):  # one that nobody named may be any project
            looks_in.append("any" if row.filed_by_meeting else "unnamed")
            stands_in.append("any")
        if row.filed_by_meeting:
            stands_in.append("unnamed")
        others = {o.id: o for scope in looks_in for key in keys for o in seen.get((scope, key), ())}
        likely = [
            (same_matter, other.subject == row.subject, other.position, other)
            for other in others.values()
            if other.recording_id != row.recording_id and other.claim != row.claim
            for same_matter in [other.predicate == row.predicate and row.predicate not in broad]
            if (same_matter or _say_much_the_same(own, words[other.id]))
            and share_subject(row, other)
        ]
        if likely:
            same_matter, *_, other = max(likely)
            replaces = same_matter and not words[other.id] < own
            is_at_once = other.moment == row.moment
            type: RelationType = "conflicts" if is_at_once else "supersedes"
            yield Suggestion(row.id, type if replaces else "supplements", other.id)
        for place in product(stands_in, keys):
            seen[place].append(row)


def _say_much_the_same(first: set[str], second: set[str]) -> bool:
    least = max(_LEAST_SHARED_WORDS, _LEAST_OVERLAP * min(len(first), len(second)))
    return len(first & second) >= least
