"""Applies a correction that the user typed in plain words to approved memory."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.memory.extract.packaging import TypedMessage, store_message_claims
from echo_notes.memory.review.decisions import Verdict, decide, relate
from echo_notes.memory.store.claim import Claim
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.relations import HIDING, RelationType

Action = Literal["supersede", "close", "forget"]
MOST_CHANGES = 12
_RELATIONS: dict[Action, RelationType] = {"supersede": "supersedes", "close": "invalidates"}


class MemoryChange(BaseModel):
    """A change to one approved memory, with the value that it had when the preview was made."""

    action: Action
    memory_id: str
    subject: str
    predicate: str
    was: str
    value: str
    """Empty if it is to be forgotten."""


def change_of(entry: Entry, action: Action, value: str) -> MemoryChange:
    return MemoryChange(
        action=action,
        memory_id=entry.id,
        subject=entry.subject,
        predicate=entry.predicate,
        was=entry.value,
        value="" if action == "forget" else value,
    )


def with_replaced_memories(
    changes: Sequence[MemoryChange], approved: dict[str, Entry]
) -> list[MemoryChange]:
    """Also forget what each forgotten memory had replaced, which would otherwise come back."""

    def whole(change: MemoryChange) -> Iterator[MemoryChange]:
        yield change
        for link in approved[change.memory_id].relations if change.action == "forget" else ():
            if link.is_source and link.type in HIDING:
                yield from whole(change_of(approved[link.other.id], "forget", ""))

    return list({own.memory_id: own for change in changes for own in whole(change)}.values())


def apply_changes(
    store: MemoryStore, message: TypedMessage, changes: Sequence[MemoryChange]
) -> None:
    """Apply all changes, or none if a memory is no longer as the preview showed it."""
    forgotten = {change.memory_id for change in changes if change.action == "forget"}
    targets = [(change, _as_shown(store, change)) for change in changes]
    replaced = [(change, entry) for change, entry in targets if entry.id not in forgotten]
    if replaced:
        claims = [_claim(store, message, change, entry) for change, entry in replaced]
        made = store_message_claims(store, message, claims, "user", "correction")
        decide(store, [Verdict(entry, "approved") for entry in made])
        ids = {_statement_key(entry, entry.value): entry.id for entry in made}
        for change, entry in replaced:
            source = store.entry(ids[_statement_key(entry, change.value)])
            relate(store, source, _RELATIONS[change.action], entry)
    decide(store, [Verdict(entry, "rejected") for _, entry in targets if entry.id in forgotten])


def _as_shown(store: MemoryStore, change: MemoryChange) -> Entry:
    if change.memory_id in store.rows:
        entry = store.entry(change.memory_id)
        stands = entry.is_shown or (change.action == "forget" and entry.status == "approved")
        if stands and entry.value == change.was:
            return entry
    raise EchoNotesError(
        "Memory has changed since this preview, so nothing was written. Say it again for a new one."
    )


def _claim(store: MemoryStore, message: TypedMessage, change: MemoryChange, entry: Entry) -> Claim:
    return Claim(
        subject_type=entry.subject_type,
        subject_name=entry.subject,
        category=entry.category,
        predicate=entry.predicate,
        value=change.value,
        memory_type="fact",
        confidence=1,
        evidence=message.as_evidence(store.workspace),
        topic=entry.topic,
    )


def _statement_key(entry: Entry, value: str) -> tuple[str, ...]:
    return tuple(map(normal_name, (entry.subject, entry.predicate, value)))
