"""Approved memory as passages: one for each entry, at its line in the review."""

from collections.abc import Iterator
from itertools import groupby

from echo_notes.core.strings import one_line
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.search.passages import LONGEST_PASSAGE, Document, Passage


def memory_documents(store: MemoryStore) -> Iterator[tuple[str, Document]]:
    approved = (entry for entry in store.entries() if entry.status == "approved")
    for review, found in groupby(approved, lambda entry: entry.review):
        entries, file = list(found), store.workspace.vault.path(review)
        lines = file.read_bytes().decode(errors="replace").split("\n") if file.exists() else []
        first = entries[0]
        document = Document(
            passages=[_passage(entry, lines) for entry in entries],
            kind="memory",
            date=first.day,
            transcript=first.transcript,
            recording=first.recording,
            recording_id=first.recording_id,
        )
        yield review, document


def _passage(entry: Entry, lines: list[str]) -> Passage:
    text = f"{entry.subject} · {entry.predicate}: {one_line(entry.value)}"[:LONGEST_PASSAGE]
    marks = entry.value, entry.assertion_id
    places = (number for mark in marks for number, line in enumerate(lines, 1) if mark in line)
    return Passage(
        *("memory", next(places, 1), text, text, entry.day),
        context=entry.quote,
        speaker=entry.speaker,
        start_s=entry.start_s,
        utterance=entry.turn,
        private=entry.private,
        memory_id=entry.id,
        quote=entry.quote,
        superseded_on=entry.superseded_on,
    )
