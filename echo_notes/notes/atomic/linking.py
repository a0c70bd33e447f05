"""Carries out what is pending for a source. Each step can be done again without harm."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.locks import holding
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.writer import update
from echo_notes.models.gate import Gate
from echo_notes.notes.atomic.catalogue import Atom, link_to, read_atoms
from echo_notes.notes.atomic.neighbours import find_neighbours
from echo_notes.notes.atomic.note import Evolution, evolved, with_links
from echo_notes.notes.atomic.source_records import Pending
from echo_notes.search.embedding import complete_vectors
from echo_notes.search.store import Index, vectors_lock
from echo_notes.vault.folder import Vault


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
