"""Pairs of entries: those that wait for an answer, and those that have one."""

from typing import Literal, NamedTuple

from echo_notes.memory.review.suggestions import Suggestion, suggest
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.status import ends_of
from echo_notes.memory.store.system_files import Dismissed


class AnsweredPair(NamedTuple):
    later: Entry
    type: RelationType | Literal["unrelated"]
    earlier: Entry
    relation: str | None
    """The relation's id. An unrelated pair has none."""


def open_pairs(store: MemoryStore) -> list[Suggestion]:
    """List the pairs whose relation was taken back, and then the suggested ones."""
    related = list(ends_of(store.rows.values(), store.relations))
    answered = {frozenset((a.id, b.id)) for relation, a, b in related if relation.active}
    answered |= set(map(frozenset, store.workspace.read(Dismissed).pairs))
    undone = [
        Suggestion(source.id, relation.type, target.id)
        for relation, source, target in related
        if frozenset((source.id, target.id)) not in answered
        if "rejected" not in (source.status, target.status)
    ]
    pairs: dict[frozenset[str], Suggestion] = {}
    for pair in *undone, *suggest(store):
        pairs.setdefault(frozenset((pair.later, pair.earlier)), pair)
    return list(pairs.values())


def unrelated_pairs(store: MemoryStore) -> list[tuple[str, str]]:
    pairs = store.workspace.read(Dismissed).pairs
    return [pair for pair in pairs if all(end in store.rows for end in pair)]


def answered_pairs(store: MemoryStore) -> list[AnsweredPair]:
    """List the confirmed relations and the pairs that were called unrelated, latest said first."""
    found = [
        AnsweredPair(store.stored(source.id), relation.type, store.stored(target.id), relation.id)
        for relation, source, target in ends_of(store.rows.values(), store.relations)
        if relation.active
    ]
    found += [
        AnsweredPair(store.stored(later), "unrelated", store.stored(earlier), None)
        for later, earlier in unrelated_pairs(store)
    ]
    return sorted(found, key=lambda pair: pair.later.order, reverse=True)
