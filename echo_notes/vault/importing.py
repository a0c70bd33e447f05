"""Brings a file from outside into the vault, in a form that Obsidian can link, sync and play."""

import posixpath
import re
import unicodedata
from pathlib import Path

from echo_notes.audio.formats import (
    PLAYABLE_SUFFIX,
    is_document,
    name_in_obsidian,
    plays_in_obsidian,
)
from echo_notes.core.files import content_hash, unreserved
from echo_notes.core.strings import first_bytes, one_line
from echo_notes.core.writer import copy_file
from echo_notes.vault.finding import ID_LENGTH
from echo_notes.vault.folder import Vault, as_text
from echo_notes.vault.platform_names import is_named_by_folder
from echo_notes.vault.playable import convert
from echo_notes.vault.recording import (
    MAX_BASE_BYTES,
    begins_with,
    file_id,
    import_folder,
    recordings_with,
)

_UNSAFE = re.compile(r'[#^\[\]|?*"<>\\\x00-\x1f\x7f]|%(?=%)')


def copy_into(vault: Vault, outside: Path) -> str:
    """Copy a file into the import folder, unless the vault holds these bytes already.

    It completes an earlier import that was cut off.
    """
    sha256, size = content_hash(outside), outside.stat().st_size
    vault.clear_listing()
    if known := recordings_with(vault, sha256[:ID_LENGTH], size):
        return known[0]
    base, extension = posixpath.splitext(safe_name(as_text(outside.name)))
    folder = import_folder(vault)
    if is_named_by_folder(as_text(outside.absolute().as_posix())):
        folder = posixpath.join(folder, safe_base(as_text(outside.absolute().parent.name)))
    wanted = posixpath.join(folder, base + extension)
    code = f"a{sha256[1:8]}" if sha256[:8].isdigit() else sha256[:8]  # unlike a date
    spare = posixpath.join(folder, f"{base}-{code}{extension}")
    namesakes = [*vault.named(base + extension), *vault.named(as_text(outside.name))]
    # A document that starts like another is no copy of it that was cut off.
    namesakes = [] if is_document(outside.name) else namesakes
    files = {path: vault.path(path) for path in namesakes}
    begun = (
        p for p, own in files.items() if begins_with(outside, own.stat().st_size, file_id(own))
    )
    path = next(begun, spare if vault.path(wanted).exists() else wanted)
    copy_file(outside, vault.path(path))
    if not plays_in_obsidian(path):
        convert(vault.path(path), vault.path(path + PLAYABLE_SUFFIX), sha256[:ID_LENGTH])
    vault.clear_listing()
    return path


def safe_name(name: str) -> str:
    """Make a file name that Obsidian can link. A colon in a time of day becomes a full stop."""
    base, extension = posixpath.splitext(name_in_obsidian(unicodedata.normalize("NFC", name)))
    return safe_base(base) + extension


def safe_base(base: str) -> str:
    plain = one_line(_UNSAFE.sub(" ", re.sub(r"(?<=\d):(?=\d)", ".", base).replace(":", " ")))
    return unreserved(first_bytes(plain, MAX_BASE_BYTES).strip(". ")) or "Recording"
