"""Writes new notes, finds their nearest neighbours, and links and updates those.

Each step can be done again without harm.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.locks import holding
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.writer import update
from echo_notes.models.gate import Gate
from echo_notes.notes.atomic.catalogue import Atom, link_to, read_atoms
from echo_notes.notes.atomic.note import Evolution, evolved, with_links
from echo_notes.notes.atomic.source_records import Pending
from echo_notes.search.embedding import complete_vectors, model_id
from echo_notes.search.keywords import phrase, query_terms
from echo_notes.search.store import Index, vectors_lock
from echo_notes.text.terms import terms
from echo_notes.vault.folder import Vault

_MOST_SIBLINGS = 2
"""Notes of one source are all alike, and would crowd out the links that tell something new."""
_MIN_SHARED_TERMS = 0.15
_KEYWORD_CANDIDATES = 60


def write_notes(index: Index, pending: Pending) -> None:
    """Write the missing notes. One that exists may have been edited or moved, and stays."""
    atoms = read_atoms(index)
    for note in pending.unwritten:
        if note.id not in atoms:
            update(index.vault.confined(note.path), partial(_unless_written, note.text))


def choose_neighbours(
    index: Index, pending: Pending, settings: Settings, gate: Gate
) -> dict[str, list[str]]:
    atoms = read_atoms(index)
    if not settings.zettel.neighbours or len(atoms) < 2:
        return {}
    try:
        with holding(vectors_lock(index.vault), "another command that makes vectors"):
            complete_vectors(index, settings.embedding, gate, only_atoms=True)
    except EchoNotesError as error:
        warn(f"Neighbours are found by shared words alone. {error}")
    return find_neighbours(index, atoms, [own for own in pending.atoms if own in atoms], settings)


def link(vault: Vault, atoms: Mapping[str, Atom], neighbours: Mapping[str, list[str]]) -> int:
    """Link neighbours both ways, with one write a note. Returns the number of pairs."""
    links: dict[str, dict[str, str]] = defaultdict(dict)
    for new, nearest in neighbours.items():
        for one, other in ((atoms[new], atoms[n]) for n in nearest if {new, n} <= atoms.keys()):
            links[one.id][other.id] = link_to(vault, other, one.path)
            links[other.id][one.id] = link_to(vault, one, other.path)
    refused = set()
    # Older notes first, so that a new one gets no link to a note that could not link back.
    for atom in sorted(links, key=neighbours.__contains__):
        links[atom] = {other: text for other, text in links[atom].items() if other not in refused}
        change = partial(with_links, links=links[atom], is_new=atom in neighbours)
        if _change(vault, atoms[atom], change) is None:
            refused.add(atom)
    return sum(len(own) for atom, own in links.items() if atom not in refused) // 2


def evolve(vault: Vault, atoms: Mapping[str, Atom], evolutions: list[Evolution]) -> list[str]:
    """Apply the evolutions, and return the paths of the notes that changed."""
    changed = [
        atom.path
        for change in evolutions
        if (atom := atoms.get(change.atom)) and change.related_note in atoms
        if _change(vault, atom, partial(evolved, change=change))
    ]
    return list(dict.fromkeys(changed))


def _unless_written(new: str, text: str) -> str:
    return text or new


def _change(vault: Vault, atom: Atom, change: Callable[[str], str]) -> bool | None:
    """Update a note and say whether it changed. If that fails, warn and return None."""
    try:
        return update(vault.path(atom.path), change, create=False)
    except (EchoNotesError, FileNotFoundError, PermissionError) as error:
        warn(f"A neighbour is left as it is. {explain(error)}")
        return None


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
