"""Finds the notes and transcripts that the paths on a command line mean."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.settings import Settings
from echo_notes.core.writer import is_revision
from echo_notes.vault.atomic import may_be_atomic
from echo_notes.vault.finding import (
    TRANSCRIPT_SUFFIX,
    find_all_transcripts,
    original_of,
    reattach_json_files,
)
from echo_notes.vault.folder import AnyPath, Vault, as_text, find_vault, walk
from echo_notes.vault.privacy import private_files
from echo_notes.vault.properties import read_properties
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import is_transcript


class InputFile(NamedTuple):
    path: str
    note: str | None = None
    error: EchoNotesError | None = None
    in_folder: bool = False
    """The user named a folder, and not this file or its note."""
    companions: tuple[str, ...] = ()
    """Files that the user has said are of the same meeting."""


def locate(path: Path, vault: Vault) -> Path:
    """Try a relative path from the current folder, then from the vault's root."""
    in_vault = vault.root / path
    return in_vault if not os.path.lexists(path) and os.path.lexists(in_vault) else path


def open_transcript(
    transcript: AnyPath, vault: AnyPath | None, settings: Settings
) -> TranscriptFile:
    advice = "Give the .transcript.md file that `process` wrote."
    return open_with_json_files(*find_note(transcript, vault, settings, "transcript", advice))


def find_note(
    given: AnyPath, vault: AnyPath | None, settings: Settings, kind: str, advice: str
) -> tuple[Vault, str]:
    """A Markdown file's vault, and its path there."""
    path = Path(given).expanduser()
    opened = find_vault(vault, [path], settings)
    path = locate(path, opened)
    if not path.is_file() or path.suffix.lower() != ".md":
        cause = f"Not a {kind}" if path.exists() else "No such file"
        raise UsageError(f"{path}: {cause}. {advice}")
    if not (inside := opened.relative(path)):
        raise UsageError(f"{path}: Outside the vault {opened.root}. Add `--vault FOLDER`.")
    return opened, inside


def open_with_json_files(vault: Vault, transcript: str) -> TranscriptFile:
    """Open a transcript, fetching its JSON files if it was moved without them."""
    file = TranscriptFile(vault, transcript)
    if not file.raw_file.exists() and "echo_recording_id" in file.properties():
        reattach_json_files(vault)
    return file


def unnamed_private(vault: Vault, sources: list[InputFile]) -> set[str]:
    """Return the private files that a folder brought in. A yes to the command is no yes to them."""
    paths = {source.path for source in sources if source.in_folder}
    return paths and paths & private_files(vault, vault.files)


def find_transcripts(vault: Vault, paths: list[Path]) -> list[InputFile]:
    reattach_json_files(vault)
    found, known = [], find_all_transcripts(vault)
    for path in paths:
        for file in walk(path) if path.is_dir() else [path]:
            inside = vault.relative(file)
            is_named = file is path and inside and inside.endswith(TRANSCRIPT_SUFFIX)
            if inside and file.is_file() and (inside in known or is_named):
                found.append(InputFile(inside, in_folder=file is not path))
            elif file is path:
                cause = "Not a transcript of this vault" if file.exists() else "No such file"
                error = UsageError(f"{file}: {cause}. Give a {TRANSCRIPT_SUFFIX} file or a folder.")
                found.append(InputFile(inside or as_text(str(file)), error=error))
    return list(dict.fromkeys(found))


def is_generated(text: str) -> bool:
    """Whether it is memory's or an atomic note. Its links to recordings are only citations."""
    return "<!-- echo-memory" in text or may_be_atomic(text)


def is_source(note: str, text: str) -> bool:
    """Whether its recordings are taken unasked: not if it is ours, a backup or a conflict copy."""
    is_copy = is_revision(note) or original_of(note)
    return not (is_copy or is_generated(text) or is_transcript(note, _legible_properties(text)))


def _legible_properties(text: str) -> dict[str, object]:
    with suppress(EchoNotesError):
        return read_properties(text)
    return {}
