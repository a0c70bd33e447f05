"""Recordings that the user has had forgotten, which automation must leave alone.

Each is one small note, which every sync tool carries, and two devices that forget at once cannot
conflict. It holds neither the recording's name nor any of its words, and may be moved anywhere.
"""

import re
import shutil

from echo_notes.core.files import delete_file
from echo_notes.core.home import home_folder
from echo_notes.core.strings import fingerprint
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import write_unless_there
from echo_notes.vault.finding import JSON_SUFFIXES, find_all_transcripts, orphaned_json_files
from echo_notes.vault.folder import Vault
from echo_notes.vault.properties import Bare, Value, timestamp, write_properties
from echo_notes.vault.recording import content_id

FOLDER = "Echo Notes/Forgotten"
_FORMAT_VERSION = 1
_NAME = re.compile(r"(?:^|/)echo-forgotten-([0-9a-f]+)[^/]*\.md$")
_JSON_FOLDER = ".echo-notes/forgotten"


def forgotten_codes(vault: Vault) -> set[str]:
    """Return the fingerprints of forgotten ids. An id from frontmatter is unsafe in a path."""
    notes = (_NAME.search(path) for path in vault.files if "echo-forgotten-" in path)
    return {found[1] for found in notes if found} | _in_json(vault)


def is_forgotten(vault: Vault, recording_id: str) -> bool:
    return fingerprint(recording_id) in forgotten_codes(vault)


def is_marker(path: str) -> bool:
    return bool(_NAME.search(path))


def holds_forgotten(vault: Vault, recording: str) -> bool:
    """Say whether this file is a forgotten recording. It is hashed only if the vault has any."""
    codes = forgotten_codes(vault)
    return bool(codes) and fingerprint(content_id(vault, recording)) in codes


def mark_forgotten(vault: Vault, recording_id: str) -> None:
    if not is_forgotten(vault, recording_id):
        _write(vault, fingerprint(recording_id))


def drop_forgotten_copies(vault: Vault) -> None:
    """Delete what a `forget` on another computer could not reach: unsynced JSON and local caches.

    A recording that has been processed again keeps its files.
    """
    if not (codes := forgotten_codes(vault)):
        return
    _migrate_markers(vault)
    left = [
        (code, file)
        for code in codes
        for part in ("checkpoints", "voices", "playable")
        for file in home_folder(part).glob(f"{code}*")
    ]
    for base, recording_id in orphaned_json_files(vault).items():
        if fingerprint(recording_id) in codes:
            left += [(fingerprint(recording_id), vault.path(base + own)) for own in JSON_SUFFIXES]
    present = set(map(fingerprint, find_all_transcripts(vault).values())) if left else set()
    for file in (file for code, file in left if code not in present):
        if file.is_dir():
            shutil.rmtree(file)
        else:
            delete_file(file)
            vault.clear_listing()


def _migrate_markers(vault: Vault) -> None:
    """Turn JSON markers into notes, since Obsidian Sync does not carry their hidden folder."""
    for code in _in_json(vault):
        _write(vault, code)
        delete_file(vault.path(f"{_JSON_FOLDER}/{code}.json"))


def _in_json(vault: Vault) -> set[str]:
    return {file.stem for file in vault.path(_JSON_FOLDER).glob("*.json")}


def _write(vault: Vault, code: str) -> None:
    values: dict[str, Value] = {"echo_forgotten": _FORMAT_VERSION, "created": Bare(timestamp())}
    text = write_properties(f"{LABELS[vault.notes.label_language]['forgotten']}\n", values)
    write_unless_there(vault.path(f"{FOLDER}/echo-forgotten-{code}.md"), text)
    vault.clear_listing()
