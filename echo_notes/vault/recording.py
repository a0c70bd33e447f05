"""A recording in a vault: its identity, and where its transcript belongs."""

import hashlib
import posixpath
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from echo_notes.audio.formats import may_be_source
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.files import content_hash, unreserved
from echo_notes.core.strings import first_bytes
from echo_notes.vault.finding import ID_LENGTH, TRANSCRIPT_SUFFIX
from echo_notes.vault.folder import Vault

# File names end at 255 bytes, and a kept revision adds about 50 to this one.
MAX_BASE_BYTES = 190


@dataclass(frozen=True)
class Recording:
    """A media file or an exported transcript, as it was when it was hashed."""

    vault: Vault
    path: str
    sha256: str
    size: int
    mtime_ms: int
    note: str | None = None
    """The note that links to it."""

    @classmethod
    def read(cls, vault: Vault, path: str, note: str | None = None) -> "Recording":
        status = vault.path(path).stat()
        sha256 = content_hash(vault.path(path))
        return cls(vault, path, sha256, status.st_size, status.st_mtime_ns // 10**6, note)

    @property
    def id(self) -> str:
        return self.sha256[:ID_LENGTH]

    @property
    def file(self) -> Path:
        return self.vault.path(self.path)

    @property
    def note_file(self) -> Path | None:
        return self.vault.path(self.note) if self.note else None

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def base(self) -> str:
        stem = posixpath.splitext(self.name)[0]
        return stem.removesuffix(".transcript") or stem  # Zoom's subtitles end so

    def transcript_paths(self) -> list[str]:
        """List the plugin's path, then one for when another recording has taken that."""
        notes, folder = self.vault.notes, posixpath.dirname(self.path)
        base, unique = first_bytes(self.base, MAX_BASE_BYTES), path_hash(self.path)
        if notes.output_strategy == "custom-folder":
            folder, names = _clean(notes.output_folder) or "Transcripts", [f"{base}-{unique}"]
        else:
            names = [base, f"{base}-{unique}"]
        # A name of dots or with a leading one would make a hidden folder, or leave this one.
        subfolder = base.lstrip(".") or unique
        if sys.platform == "win32":  # which drops dots and spaces at the end of a folder's name
            subfolder = unreserved(subfolder.rstrip(". ")) or unique
        if notes.output_strategy == "same-name-subfolder":
            blocked = self.vault.path(posixpath.join(folder, subfolder)).is_file()
            folder = posixpath.join(folder, f"{subfolder}-{unique}" if blocked else subfolder)
        return [posixpath.join(folder, name + TRANSCRIPT_SUFFIX) for name in names]

    def require_unchanged(self) -> None:
        status = self.file.stat()
        if status.st_size != self.size or (
            status.st_mtime_ns // 10**6 != self.mtime_ms and content_hash(self.file) != self.sha256
        ):
            raise EchoNotesError(
                "It changed while it was being read. Run the command again when it is complete."
            )


def plugin_hash(text: str, seed: int = 0x811C9DC5) -> int:
    """The plugin's hash: 32-bit FNV-1a over UTF-16 code units."""
    state, encoded = seed, text.encode("utf-16-le")
    for low, high in zip(encoded[::2], encoded[1::2], strict=True):
        state = (state ^ low ^ high << 8) * 0x01000193 & 0xFFFFFFFF
    return state


def path_hash(path: str) -> str:
    """The plugin's hash of a path, in base 36."""
    state = plugin_hash(path)
    digits = "0123456789abcdefghijklmnopqrstuvwxyz"
    return "".join(digits[state // 36**place % 36] for place in reversed(range(7)))


def content_id(vault: Vault, path: str) -> str:
    """The id of the recording at this path, or nothing if no file is there."""
    with suppress(OSError):
        if (file := vault.path(path)).is_file():
            return file_id(file)
    return ""


def file_id(file: Path) -> str:
    """Return a file's recording id, hashing it again only when it has changed."""
    status = file.stat()
    return _hashed(file, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


def recordings_with(vault: Vault, recording_id: str, size: int) -> list[str]:
    """List the files that hold this recording, whatever their names. It reads those of its size."""
    alike = vault.recordings_of_size(size)
    return [path for path in alike if content_id(vault, path) == recording_id]


def with_same_content(vault: Vault, paths: Iterable[str]) -> set[str]:
    """The other names under which the vault holds the recordings among these files."""
    found = set[str]()
    for path in filter(may_be_source, paths):
        with suppress(OSError):
            size = vault.path(path).stat().st_size
            if set(vault.recordings_of_size(size)) - {path}:
                found.update(recordings_with(vault, content_id(vault, path), size))
    return found


def begins_with(whole: Path, size: int, known_hash: str) -> bool:
    """Say whether a file starts with the `size` bytes that had this content hash or id."""
    if not 0 < size <= whole.stat().st_size:
        return False
    digest = hashlib.sha256()
    with whole.open("rb") as file:
        while block := file.read(min(size - file.tell(), 2**20)):
            digest.update(block)
    return digest.hexdigest().startswith(known_hash)


def import_folder(vault: Vault) -> str:
    return _clean(vault.notes.import_folder)


@lru_cache(maxsize=4096)
def _hashed(file: Path, *_revision: int) -> str:
    return content_hash(file)[:ID_LENGTH]


def _clean(folder: str) -> str:
    return "/".join(part for part in folder.strip().replace("\\", "/").split("/") if part)
