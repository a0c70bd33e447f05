"""Finds a note's nearest neighbours: by the index's vectors, and without those by shared words."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from echo_notes.core.settings import Settings
from echo_notes.notes.atomic.catalogue import Atom
from echo_notes.search.embedding import model_id
from echo_notes.search.store import Index
from echo_notes.search.words import phrase, query_terms
from echo_notes.text.terms import terms

_MOST_SIBLINGS = 2
"""Notes of one source are all alike, and would crowd out the links that tell something new."""
_MIN_SHARED_TERMS = 0.15
_KEYWORD_CANDIDATES = 60


def find_neighbours(
    index: Index, atoms: Mapping[str, Atom], new: Sequence[str], settings: Settings
) -> dict[str, list[str]]:
    """Find each new note's nearest ids. Links show titles, so private pairs only with private."""
    vectors, siblings, found = _Vectors(index, settings), set(new), {}
    for own in new:
        nearest: list[str] = []
        for other in vectors.nearest(own) if own in vectors else _sharing_words(index, own):
            if len(nearest) == settings.zettel.neighbours:
                break
            is_crowding = other in siblings and len(siblings & {*nearest}) == _MOST_SIBLINGS
            is_alike = other in atoms and atoms[other].private == atoms[own].private
            if is_alike and not is_crowding and other not in (own, *nearest):
                nearest.append(other)
        found[own] = nearest
    return found


def content_of(index: Index, atom: Atom) -> str:
    query = "SELECT plain FROM passages p JOIN files f ON f.id = file WHERE path = ? ORDER BY p.id"
    return " ".join(index.column(query, atom.path))


class _Vectors:
    """A row for each paragraph of an atomic note."""

    def __init__(self, index: Index, settings: Settings) -> None:
        query = """SELECT atom, vector FROM files f JOIN passages ON file = f.id
            JOIN vectors USING (digest) WHERE atom NOT NULL AND ?"""
        rows = index.db.execute(query, [index.get("model") == model_id(settings.embedding)])
        found = rows.fetchall()
        self._ids: list[str] = [atom for atom, _ in found]
        blobs = [vector for _, vector in found]
        numbers = np.frombuffer(b"".join(blobs), np.int8).astype(np.float32)
        self._matrix = numbers.reshape(len(blobs), len(blobs[0]) if blobs else 0)
        self._matrix /= np.linalg.norm(self._matrix, axis=1, keepdims=True) + 1e-9
        self._least = settings.zettel.min_similarity

    def __contains__(self, atom: str) -> bool:
        return atom in self._ids

    def nearest(self, atom: str) -> Iterator[str]:
        own = self._matrix[[row for row, id in enumerate(self._ids) if id == atom]].sum(axis=0)
        cosines = self._matrix @ (own / (np.linalg.norm(own) + 1e-9))
        rows = np.flatnonzero(cosines >= self._least)
        return (self._ids[row] for row in rows[np.argsort(-cosines[rows], kind="stable")])


def _sharing_words(index: Index, atom: str) -> Iterator[str]:
    query = "SELECT plain FROM files f JOIN passages ON file = f.id WHERE atom = ?"
    text = " ".join(index.column(query, atom))
    own, wanted = terms(text), " OR ".join(map(phrase, query_terms(text)))
    query = """SELECT atom, plain FROM words JOIN passages p ON p.id = words.rowid
        JOIN files f ON f.id = file WHERE words MATCH ? AND atom NOT NULL ORDER BY rank LIMIT ?"""
    shares = []
    for other, plain in index.db.execute(query, (wanted, _KEYWORD_CANDIDATES)) if wanted else ():
        if len(shared := own & (theirs := terms(plain))) > 1:
            shares.append((len(shared) / math.sqrt(len(own) * len(theirs)), other))
    return (other for share, other in sorted(shares, reverse=True) if share >= _MIN_SHARED_TERMS)
