"""Finds what a meeting's candidates replace: the nearest by meaning, and then a model's word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from echo_notes.core.progress import report
from echo_notes.core.settings import EmbeddingSettings
from echo_notes.core.strings import fingerprint
from echo_notes.memory.extract.builtin.rules import predicate
from echo_notes.memory.review.suggestions import current_rows, may_relate
from echo_notes.memory.session import locked_cache, reading
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.status import EntryRow
from echo_notes.memory.store.system_files import Compared, Comparison
from echo_notes.memory.store.workspace import Workspace
from echo_notes.projects.judge import Judge
from echo_notes.search.encoder import Floats, load_encoder
from echo_notes.text.lexicon import has

_MOST_COMPARED, _NEAREST = 3, 50
_LEAST_COSINE = 0.2
_CHANGED, _DETAIL = 0, 1


def compare_entries(
    workspace: Workspace, recording_id: str, judge: Judge, embedding: EmbeddingSettings
) -> int:
    """Compare a meeting's entries with earlier ones, and later ones with them. Returns how many.

    So the suggestions are the same in whichever order meetings are imported.
    """
    encoder = (embedding if embedding.row.is_embedded else EmbeddingSettings()).model
    with reading(workspace) as store:
        readable, known = judge.readable(store), workspace.read(Compared).entries
        by_subject = defaultdict[str, list[EntryRow]](list)
        promises = tuple(predicate("commitment").wording.values())  # see `progress.py`
        for row in current_rows(store):
            if row.package in readable and not row.predicate.startswith(promises):
                by_subject[row.subject].append(row)
        gone = known.keys() - store.rows.keys() if not store.damage else set()
    due = []
    for rows in by_subject.values():
        if {recording_id} < {row.recording_id for row in rows}:
            for row, earlier in _shortlists(rows, _vectors(workspace, rows, encoder), recording_id):
                inputs = fingerprint(judge.name, [(own.id, own.value) for own in (row, *earlier)])
                if row.id not in known or known[row.id].inputs != inputs:
                    due.append((row, earlier, inputs))
    made: dict[str, Comparison] = {}
    try:
        for row, earlier, inputs in due:
            type, other = _relation(judge, row, earlier)
            made[row.id] = Comparison(inputs=inputs, type=type, earlier=other)
            report("Looking for changes", len(made), len(due))
    finally:
        if made or gone:
            _save(workspace, made, gone)
    return len(made)


def _shortlists(
    rows: list[EntryRow], vectors: Floats, recording_id: str
) -> Iterator[tuple[EntryRow, list[EntryRow]]]:
    """Yield each entry with the earlier ones nearest to it, if any of them is of this meeting."""
    first = next(place for place, row in enumerate(rows) if row.recording_id == recording_id)
    for place, row in enumerate(rows[first:], first):
        cosines = vectors[:place] @ vectors[place]
        nearest = np.argsort(-cosines, kind="stable")[:_NEAREST]
        near = (rows[other] for other in nearest if cosines[other] >= _LEAST_COSINE)
        earlier = [other for other in near if may_relate(row, other)][:_MOST_COMPARED]
        if earlier and any(own.recording_id == recording_id for own in (row, *earlier)):
            yield row, earlier


def _relation(
    judge: Judge, row: EntryRow, earlier: Sequence[EntryRow]
) -> tuple[RelationType | None, str | None]:
    for other in earlier:
        verdict = judge.choose("compare", other.value, row.value)
        if verdict == _CHANGED:
            return _replacing(row, other)
        if verdict == _DETAIL:
            return "supplements", other.id
    # A small model does not know that two products do one job, but the words may say "instead".
    shared = {other: len({*row.words.split()} & {*other.words.split()}) for other in earlier}
    nearest = max(shared, key=shared.__getitem__)
    return (
        _replacing(row, nearest) if shared[nearest] and has("change", row.value) else (None, None)
    )


def _replacing(row: EntryRow, earlier: EntryRow) -> tuple[RelationType, str]:
    # Of two that were said at one time, neither is known to be the last word.
    return "conflicts" if earlier.moment == row.moment else "supersedes", earlier.id


def _vectors(workspace: Workspace, rows: list[EntryRow], encoder: str) -> Floats:
    """Return a vector of length 1 for each entry. Memory is not locked while new ones are made."""
    sources = {row.id: fingerprint(encoder, row.value) for row in rows}
    query = "SELECT id, made_from, vector FROM vectors JOIN rows USING (id) WHERE subject = ?"
    with locked_cache(workspace) as cache:
        found = cache.execute(query, (rows[0].subject,))
        kept = {id: vector for id, made_from, vector in found if sources.get(id) == made_from}
    if missing := [row for row in rows if row.id not in kept]:
        made = load_encoder(encoder).embed([row.value for row in missing])
        made /= np.linalg.norm(made, axis=1, keepdims=True)
        kept |= {row.id: own.astype("f2").tobytes() for row, own in zip(missing, made, strict=True)}
        with locked_cache(workspace) as cache:
            cache.executemany(
                "REPLACE INTO vectors SELECT id, package, ?, ? FROM rows WHERE id = ?",
                [(sources[row.id], kept[row.id], row.id) for row in missing],
            )
    joined = np.frombuffer(b"".join(kept[row.id] for row in rows), "f2")
    return joined.reshape(len(rows), -1).astype(np.float32)


def _save(workspace: Workspace, made: dict[str, Comparison], gone: set[str]) -> None:
    def change(stored: Compared) -> None:
        stored.entries = {id: own for id, own in stored.entries.items() if id not in gone} | made

    with workspace.lock:
        workspace.change(Compared, change)
