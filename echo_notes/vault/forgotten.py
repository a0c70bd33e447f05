"""Recordings that the user has had forgotten, which automation must leave alone.

Each is one small file in the vault, so that two devices that forget at once cannot conflict. It
holds neither the recording's name nor any of its words.
"""

from pathlib import Path

from echo_notes.stored import Stored, write_stored
from echo_notes.text import fingerprint
from echo_notes.vault.folder import Vault
from echo_notes.vault.properties import timestamp
from echo_notes.vault.recording import Recording

FOLDER = ".echo-notes/forgotten"


class _Forgotten(Stored):
    forgotten_at: str


def is_forgotten(vault: Vault, recording_id: str) -> bool:
    return _marker(vault, recording_id).exists()


def holds_forgotten(vault: Vault, recording: str) -> bool:
    """Whether the file at this path is one. It is hashed only where something was forgotten."""
    if not (vault.path(FOLDER).exists() and vault.path(recording).is_file()):
        return False
    return is_forgotten(vault, Recording.read(vault, recording).id)


def mark_forgotten(vault: Vault, recording_id: str) -> None:
    if not is_forgotten(vault, recording_id):
        write_stored(_marker(vault, recording_id), _Forgotten(forgotten_at=timestamp()))


def _marker(vault: Vault, recording_id: str) -> Path:
    # The id can come from frontmatter, so it is never used as a path as it stands.
    return vault.path(f"{FOLDER}/{fingerprint(recording_id)}.json")
