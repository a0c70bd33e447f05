"""What a vault and its inbox hold now. A note is read again only when it has changed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from echo_notes.audio.formats import is_media, is_recording
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.writer import read_text
from echo_notes.vault.folder import Vault, walk
from echo_notes.vault.links import (
    find_every_link,
    find_links,
    possible_targets,
    property_links,
    resolve,
)
from echo_notes.vault.privacy import is_closed_to_automation
from echo_notes.vault.recording import with_same_content
from echo_notes.vault.sources import is_source

Signature = tuple[int, int]
_DICTATION = re.compile(r"(?:^|/)Dictation \d{14}(?:-\w+)?\.webm$")
_ENTRY = re.compile(r"<!-- echo-notes-dictation:start .*?(?:<!-- echo-notes-dictation:|\Z)", re.S)


class Candidate(NamedTuple):
    file: Path
    note: str | None
    signature: Signature
    is_closed: bool = False
    """A note that links to it keeps automation out."""


class _Note(NamedTuple):
    signature: Signature
    targets: list[str]
    is_closed: bool
    is_source: bool
    dictated: tuple[str, ...] = ()
    """The targets that are the audio of its dictations, under whatever name."""


class Inventory:
    def __init__(self, vault: Vault, inbox: Path | None) -> None:
        self._vault, self._inbox = vault, inbox
        self._notes: dict[str, _Note] = {}

    def candidates(self) -> Iterator[Candidate]:
        """Each recording once by itself, and once for each note that links to it."""
        vault = self._vault
        vault.clear_listing()
        self._notes = dict(self._read_notes())
        sources: dict[str, list[str]] = defaultdict(list)
        closed, dictated = set[str](), set()
        for path, note in self._notes.items():
            for target in note.targets:
                if note.is_closed:
                    closed.update(possible_targets(vault, target, path))
                # A link may come before its file, which is then found on a later look.
                with suppress(EchoNotesError):
                    recording = resolve(vault, target, path)
                    if note.is_source and path not in sources[recording]:
                        sources[recording].append(path)
                    if target in note.dictated:
                        dictated.add(recording)
        closed |= with_same_content(vault, closed)
        for path in filter(_is_audio, vault.files):
            if path not in dictated and (found := signature(vault.path(path))):
                # A linked folder may be a whole music library.
                is_inside = vault.path(path).parent.resolve().is_relative_to(vault.root)
                for source in [*sources[path], *([None] if is_inside else [])]:
                    yield Candidate(vault.path(path), source, found, path in closed)
        for file in walk(self._inbox) if self._inbox else ():
            if _is_audio(file.name) and not vault.relative(file) and (found := signature(file)):
                yield Candidate(file, None, found)

    def _read_notes(self) -> Iterator[tuple[str, _Note]]:
        for path in self._vault.files:
            if path.lower().endswith(".md") and (found := signature(self._vault.path(path))):
                known = self._notes.get(path)
                with suppress(OSError):
                    if not known or known.signature != found:
                        known = self._read(path, found)
                    yield path, known

    def _read(self, path: str, found: Signature) -> _Note:
        try:
            text = read_text(self._vault.path(path))
        except EchoNotesError:
            return _Note(found, [], False, False)
        if not is_recording(text, anywhere=True):
            return _Note(found, [], False, False)
        try:
            is_closed = is_closed_to_automation(text)
            # A citation plays one moment. It is our own output, or at least no new recording.
            links = [
                link
                for link in find_links(text)
                if "#t=" not in text[link.offset : link.offset + 600].split("]]")[0]
            ] + property_links(text)
        except EchoNotesError:  # broken frontmatter may hide a flag
            is_closed = True
        links = list(find_every_link(text)) if is_closed else links
        targets = dict.fromkeys(link.target for link in links if _is_audio(link.target))
        dictated = (link.target for entry in _ENTRY.findall(text) for link in find_links(entry))
        return _Note(found, list(targets), is_closed, is_source(path, text), tuple(dictated))


def signature(file: Path) -> Signature | None:
    with suppress(OSError):
        if file.is_file():
            return (status := file.stat()).st_size, status.st_mtime_ns
    return None


def _is_audio(name: str) -> bool:
    # Subtitles in a vault are as often our own exports as someone's recordings.
    # A dictation has its note already.
    return is_media(name) and not _DICTATION.search(name)
