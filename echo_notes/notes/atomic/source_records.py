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


class SourceRecord(Stored):
    recording_id: str = ""
    paragraphs: list[str] = []
    """The digest of each one that was read."""
    atoms: list[str] = []
    pending: Pending | None = None


def record_file(vault: Vault, key: str) -> Path:
    return vault.path(f"{FOLDER}/{key}.json")


def read_records(vault: Vault) -> Iterator[tuple[str, SourceRecord]]:
    """Yield each source's key and record."""
    for file in sorted(vault.path(FOLDER).glob("*.json")):
        if record := read_stored(
            file, SourceRecord, "Restore it, or delete it. No note depends on it."
        ):
            yield file.stem, record


def save_record(vault: Vault, key: str, record: SourceRecord) -> None:
    write_text(record_file(vault, key), record.model_dump_json() + "\n")
