"""The recording to forget, and the form in which each store says what it holds of it."""

import posixpath
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from echo_notes.audio.formats import is_recording
from echo_notes.errors import EchoNotesError, UsageError
from echo_notes.settings import Settings
from echo_notes.text import fingerprint
from echo_notes.vault.finding import TRANSCRIPT_SUFFIX, find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.writer import read_text, update


@dataclass(frozen=True)
class Target:
    """Paths are relative to the vault, and the files may be gone already."""

    vault: Vault
    settings: Settings
    recording_ids: frozenset[str]
    recordings: frozenset[str]
    transcripts: frozenset[str]


class Removal(NamedTuple):
    action: Literal["delete", "edit"]
    file: Path
    do: Callable[[], object]


def deletion(file: Path) -> Removal:
    return Removal("delete", file, lambda: file.unlink(missing_ok=True))


def folder_deletions(folders: Iterable[Path]) -> list[Removal]:
    """Of those that exist."""
    existing = filter(Path.exists, folders)
    return [Removal("delete", folder, partial(shutil.rmtree, folder)) for folder in existing]


def edit(file: Path, change: Callable[[str], str]) -> list[Removal]:
    """None, unless the file exists and `change` changes it."""
    if not file.is_file() or change(text := read_text(file)) == text:
        return []
    return [Removal("edit", file, lambda: update(file, change, create=False))]


def find_target(vault: Vault, settings: Settings, path: str) -> Target:
    """From a recording or a transcript to the other, and to every copy of the transcript."""
    known = {p: _identity(vault, p) for p in find_all_transcripts(vault)}
    if path in known or path.endswith(TRANSCRIPT_SUFFIX):
        recording_id, recording = known.get(path, ("", ""))
        transcripts = {path}
    elif is_recording(path):
        recording_id, recording = _content_id(vault, path), path
        transcripts = {found for found, (_, source) in known.items() if source == path}
    else:
        raise UsageError(f"{path}: Give a recording, or its {TRANSCRIPT_SUFFIX} file.")
    # The plugin's transcripts name no content, so theirs is whatever lies at the path.
    ids = {recording_id or _content_id(vault, recording)}
    ids |= {known[found][0] for found in transcripts & known.keys()}
    transcripts |= {found for found, (own_id, _) in known.items() if own_id and own_id in ids}
    sources = {recording, *(known[found][1] for found in transcripts & known.keys())} - {""}
    # A path that now holds another recording is not this one's.
    recordings = {source for source in sources if _content_id(vault, source) in {"", *ids}}
    if recording_id and not any(vault.path(found).is_file() for found in recordings):
        moved = vault.named(posixpath.basename(recording))
        recordings |= {found for found in moved if _content_id(vault, found) == recording_id}
    ids |= {fingerprint(found) for found in transcripts if not known.get(found, ("", ""))[0]}
    return Target(
        vault, settings, frozenset(ids - {""}), frozenset(recordings), frozenset(transcripts)
    )


def _identity(vault: Vault, transcript: str) -> tuple[str, str]:
    """Its recording's id and path, as far as they can be read."""
    file = TranscriptFile(vault, transcript)
    with suppress(EchoNotesError, OSError):
        return str(file.properties().get("echo_recording_id", "")), file.recording_path()
    with suppress(EchoNotesError, OSError):
        return (heard.transcript.recording_id if (heard := file.heard()) else ""), ""
    return "", ""


def _content_id(vault: Vault, recording: str) -> str:
    return Recording.read(vault, recording).id if vault.path(recording).is_file() else ""
