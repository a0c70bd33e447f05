"""Finds transcripts under any name, their sync-conflict copies and their JSON files."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress

from echo_notes.core.files import move
from echo_notes.core.locks import lock
from echo_notes.core.writer import is_revision
from echo_notes.vault.folder import Vault

TRANSCRIPT_SUFFIX = ".transcript.md"
RAW_SUFFIX = ".transcript.json"
DIGEST_SUFFIX = ".digest.json"
ANALYSIS_SUFFIX = ".analysis.json"
ACTIONS_SUFFIX = ".actions.json"
JSON_SUFFIXES = DIGEST_SUFFIX, ANALYSIS_SUFFIX, ACTIONS_SUFFIX, RAW_SUFFIX
"""The times are last, since they are what a second try would start from."""
ID_LENGTH = 20
EMPTIED_TYPE = "forgotten-transcript"
"""Of a note that has lost its transcript and minutes, and holds only its user's text."""
_HEAD_BYTES = 32_768
_FRONTMATTER = re.compile(rb"(?:\xef\xbb\xbf)?---.*?(?:\n---|\Z)", re.DOTALL)
_RECORDING_ID = re.compile(rb"^echo_recording_id: *[\"']?(\w+)", re.MULTILINE)
_TYPE = re.compile(rb"^type: *[\"']?audio-transcript", re.MULTILINE)
_EMPTIED = re.compile(rb"^type: *[\"']?" + EMPTIED_TYPE.encode(), re.MULTILINE)
_AUDIO_HASH = re.compile(rb'"audio_sha256": *"(\w+)"')
# Syncthing, Dropbox, Nextcloud, Obsidian Sync and Nutstore say what the copy is.
_LABELLED = re.compile(
    r"\.sync-conflict-\d{8}[\w-]*"
    r"| ?[(（][^()（）]*(?:conflicted copy|SFConflict|冲突副本|冲突版本)[^()（）]*[)）]"
    r"|[-_]conflict-\d{8}[\w-]*|-冲突-[^.]*",
    re.IGNORECASE,
)
# iCloud and Google Drive only number it, as users do with files of their own.
_NUMBERED = re.compile(r" (?:\d{1,2}|\(\d{1,2}\)|copy)(?=\.\w+$)")


def base_of(transcript: str) -> str:
    """Return the start that a transcript's path shares with those of its JSON files."""
    return transcript[: -len(".md")].removesuffix(".transcript")


def title_of(note: str) -> str:
    return base_of(note).rpartition("/")[2]


def find_all_transcripts(vault: Vault, with_copies: bool = False) -> dict[str, str]:
    """Map each transcript to its recording id, which the plugin's lack. Originals come first.

    Only `with_copies` adds backups and the copies that a sync tool has labelled.
    """
    found = {}
    for path in sorted(vault.files, key=originals_first):
        if path.lower().endswith(".md") and (with_copies or not is_revision(path)):
            head = frontmatter_of(vault, path)
            is_renamed = _TYPE.search(head) and (with_copies or not original_of(path))
            if is_renamed or (path.endswith(TRANSCRIPT_SUFFIX) and not _EMPTIED.search(head)):
                found[path] = match[1].decode() if (match := _RECORDING_ID.search(head)) else ""
    return found


def find_distinct_transcripts(vault: Vault) -> dict[str, str]:
    """Map one transcript of each recording to its id, leaving out duplicates."""
    found = find_all_transcripts(vault)
    first = {own or path: path for path, own in reversed(found.items())}
    return {path: own for path, own in found.items() if first[own or path] == path}


def originals_first(path: str) -> tuple[bool, int, str]:
    """A sort key that puts a file before its duplicates, whose names are longer."""
    return not path.endswith(TRANSCRIPT_SUFFIX), len(path.rpartition("/")[2]), path


def frontmatter_of(vault: Vault, note: str) -> bytes:
    """Read a note's frontmatter without reading the rest."""
    head = _head(vault, note).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return match[0] if (match := _FRONTMATTER.match(head)) else b""


def transcripts_of(vault: Vault, recording_id: str) -> list[str]:
    """Transcripts anywhere in the vault that were made from this content."""
    return [path for path, own in find_all_transcripts(vault).items() if own == recording_id]


def reattach_json_files(vault: Vault) -> None:
    """Move JSON files to their transcripts, which Obsidian renames and moves without them."""
    for former, base in list(_moves(vault)):
        with lock("writer"):
            for suffix in JSON_SUFFIXES:
                source, target = vault.path(former + suffix), vault.path(base + suffix)
                if source.exists() and not target.exists():
                    move(source, target)
        vault.clear_listing()


def orphaned_json_files(vault: Vault) -> dict[str, str]:
    """Map the base of the JSON files that have no transcript beside them to their recording id."""
    files, found = set(vault.files), {}
    for path in (path for path in vault.files if path.endswith(RAW_SUFFIX)):
        base = path.removesuffix(RAW_SUFFIX)
        named = [own for own in (base + TRANSCRIPT_SUFFIX, f"{base}.md") if own in files]
        if any(_TYPE.search(frontmatter_of(vault, own)) for own in named):
            continue
        if audio := _AUDIO_HASH.search(_head(vault, path)):
            found[base] = audio[1][:ID_LENGTH].decode()
    return found


def _moves(vault: Vault) -> Iterator[tuple[str, str]]:
    if not (left := orphaned_json_files(vault)):
        return
    files = set(vault.files)
    for path, own in find_distinct_transcripts(vault).items():
        if (base := base_of(path)) + RAW_SUFFIX not in files:
            yield from [(former, base) for former, its in left.items() if its == own][:1]


def _head(vault: Vault, path: str) -> bytes:
    with suppress(OSError):  # whoever opens it as a transcript reports that
        if vault.path(path).is_file():
            with vault.path(path).open("rb") as file:
                return file.read(_HEAD_BYTES)
    return b""


def original_of(path: str, others: Container[str] = ()) -> str | None:
    """Return the file of which this may be a sync tool's copy.

    A numbered name counts if that file is among `others`. A name only hints, so whoever deletes a
    copy must first see from its content that it is one.
    """
    folder, slash, name = path.rpartition("/")
    if _LABELLED.search(name):
        return folder + slash + _LABELLED.sub("", name)
    plain = folder + slash + _NUMBERED.sub("", name)
    return plain if plain != path and plain in others else None
