"""Finds the recordings and transcripts that the paths on a command line mean."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from echo_notes.audio.formats import is_original, is_recording, is_subtitles
from echo_notes.core.errors import EchoNotesError, UsageError, about, explain
from echo_notes.core.settings import Settings
from echo_notes.core.writer import is_revision, read_text
from echo_notes.vault.atomic import may_be_atomic
from echo_notes.vault.finding import (
    TRANSCRIPT_SUFFIX,
    find_all_transcripts,
    original_of,
    reattach_json_files,
)
from echo_notes.vault.folder import AnyPath, Vault, as_text, find_vault, fold, walk
from echo_notes.vault.forgotten import holds_forgotten
from echo_notes.vault.importing import copy_into
from echo_notes.vault.links import Link, find_links, resolve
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


def find_sources(vault: Vault, paths: list[Path], audio: str | None = None) -> list[InputFile]:
    """Every recording once for each note that links to it. Files from outside are copied in."""
    found = [
        source._replace(in_folder=file is not path)
        for path in paths
        for file in (walk(path) if posixpath.isdir(path) else [path])
        for source in _sources_in(vault, file, audio, named=file is path)
        if file is path or source.error or not holds_forgotten(vault, source.path)
    ]
    linked = {source.path for source in found if source.note}
    once = {own[:3]: own for own in sorted(found, key=lambda own: not own.in_folder)}
    distinct = (once[key] for key in dict.fromkeys(own[:3] for own in found))
    return [source for source in distinct if source.note or source.path not in linked]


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


def _sources_in(vault: Vault, file: Path, audio: str | None, named: bool) -> Iterator[InputFile]:
    """Yield a file's recordings. An unsuitable file is an error only if it was named."""
    inside = vault.relative(file)
    try:
        if named:
            file.stat()
        with about(file):
            if file.suffix.lower() == ".md":
                if named and not inside:
                    raise EchoNotesError(
                        f"This note is outside the vault {vault.root}. Add `--vault FOLDER`."
                    )
                if inside:
                    yield from _linked(vault, inside, audio, named)
            elif named or (is_original(file.name) and _is_chosen(file.name, audio)):
                if not file.is_file():
                    raise EchoNotesError("Not a regular file. Save the recording to a file first.")
                yield InputFile(inside or _import(vault, file))
    except (EchoNotesError, OSError) as error:
        yield InputFile(inside or as_text(str(file)), error=explain(error))


def _linked(vault: Vault, note: str, audio: str | None, named: bool) -> Iterator[InputFile]:
    text = read_text(vault.path(note))
    if not named and not (is_recording(text, anywhere=True) and is_source(note, text)):
        return
    if is_generated(text):
        raise EchoNotesError("Echo Notes wrote this page. Name the recording or its own note.")
    if is_transcript(note, read_properties(text)):
        raise EchoNotesError(
            "This is a transcript. Use `echo-notes analyze`, or name its recording."
        )
    links = [link for link in find_links(text) if is_original(link.target)]
    chosen = [link for link in links if _is_chosen(unquote(link.target), audio)]
    if named and not chosen:
        raise EchoNotesError(_no_link_message(links, audio))
    for link in {link.target: link for link in chosen}.values():
        try:
            with about(note):
                yield InputFile(resolve(vault, link.target, note), note)
        except EchoNotesError as error:
            yield InputFile(link.target, note, error)


def _is_chosen(target: str, audio: str | None) -> bool:
    whole = fold(f"/{target}")
    endings = whole, posixpath.splitext(whole)[0]
    return audio is None or any(ending.endswith(fold(f"/{audio.strip()}")) for ending in endings)


def _no_link_message(links: list[Link], audio: str | None) -> str:
    if not links:
        return "It links to no recording. Add a link such as ![[meeting.m4a]] and try again."
    names = ", ".join(dict.fromkeys(link.name for link in links))
    return f"It has no link to {audio}. Give --audio one of: {names}."


def _import(vault: Vault, file: Path) -> str:
    if not is_subtitles(file.name):
        from echo_notes.audio.decode import probe

        probe(file)
    return copy_into(vault, file)
