"""What has been read of each source, and what is left to do for it.

Each is a file in the vault, so that another device adds nothing twice either. A finished one holds
only digests and ids.
"""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from echo_notes.core.stored import Stored, read_stored
from echo_notes.core.writer import write_text
from echo_notes.notes.atomic.note import Evolution
from echo_notes.vault.folder import Vault

FOLDER = ".echo-notes/zettel/read"


class NewNote(BaseModel):
    id: str
    path: str
    text: str


class Pending(BaseModel):
    """Each step is saved when it is decided, before it changes a note."""

    unwritten: list[NewNote]
    atoms: list[str]
    neighbours: dict[str, list[str]] | None = None
    is_linked: bool = False
    evolutions: list[Evolution] | None = None


class Reading(Stored):
    recording_id: str = ""
    paragraphs: list[str] = []
    """The digest of each one that was read."""
    atoms: list[str] = []
    pending: Pending | None = None


def reading_file(vault: Vault, key: str) -> Path:
    return vault.path(f"{FOLDER}/{key}.json")


def readings(vault: Vault) -> Iterator[tuple[str, Reading]]:
    """Each with its source's key."""
    for file in sorted(vault.path(FOLDER).glob("*.json")):
        if reading := read_stored(
            file, Reading, "Restore it, or delete it. No note depends on it."
        ):
            yield file.stem, reading


def save_reading(vault: Vault, key: str, reading: Reading) -> None:
    write_text(reading_file(vault, key), reading.model_dump_json() + "\n")
