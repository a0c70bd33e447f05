"""Finds the meetings in one of the user's notes."""

import glob
import posixpath
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from echo_notes.audio.formats import (
    is_document,
    is_original,
    is_recording,
)
from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.files import fold
from echo_notes.core.writer import read_text
from echo_notes.speech.imports.copying import import_file, import_pasted
from echo_notes.speech.imports.reading import (
    UnsupportedError,
)
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import Link, find_links, property_links, resolve
from echo_notes.vault.properties import body_start, read_properties
from echo_notes.vault.sources import InputFile, is_generated, is_source
from echo_notes.vault.transcript_format import is_transcript

EVICTED = "It is only in iCloud. Choose Download Now for it in Finder, and try again."


def sources_in_note(vault: Vault, note: str, named: bool, audio: str | None) -> Iterator[InputFile]:
    """Yield the recordings that a note links to, or the transcript that is pasted in it."""
    text = read_text(vault.path(note))
    if not named and not (is_recording(text, anywhere=True) and is_source(note, text)):
        return
    if is_generated(text):
        raise EchoNotesError("Echo Notes wrote this page. Name the recording or its own note.")
    if is_transcript(note, read_properties(text)):
        raise EchoNotesError(
            "This is a transcript. Use `echo-notes analyze`, or name its recording."
        )
    every = [*property_links(text), *find_links(text)]
    links = [link for link in every if is_original(link.target)]
    links = links or [link for link in every if named and is_document(link.target)]
    chosen = [link for link in links if is_chosen(unquote(link.target), audio)]
    if named and not links:
        yield InputFile(_pasted_in(vault, note, text), note)
    elif named and not chosen:
        names = ", ".join(dict.fromkeys(link.name for link in links))
        raise EchoNotesError(f"It has no link to {audio}. Give --audio one of: {names}.")
    for link in {link.target: link for link in chosen}.values():
        try:
            with about(note):
                yield InputFile(import_file(vault, vault.path(_resolved(vault, link, note))), note)
        except EchoNotesError as error:
            yield InputFile(link.target, note, error)


def _pasted_in(vault: Vault, note: str, text: str) -> str:
    try:
        return import_pasted(vault, text[body_start(text) :], Path(note).stem)
    except UnsupportedError:
        raise EchoNotesError(
            "It links to no recording. Add a link such as ![[meeting.m4a]] and try again."
        ) from None


def _resolved(vault: Vault, link: Link, note: str) -> str:
    try:
        return resolve(vault, link.target, note)
    except EchoNotesError:
        if any(vault.root.rglob(glob.escape(f".{unquote(link.name)}.icloud"))):
            raise EchoNotesError(f"{link.name}: {EVICTED}") from None
        raise


def is_chosen(target: str, audio: str | None) -> bool:
    whole = fold(f"/{target}")
    endings = whole, posixpath.splitext(whole)[0]
    return audio is None or any(ending.endswith(fold(f"/{audio.strip()}")) for ending in endings)
