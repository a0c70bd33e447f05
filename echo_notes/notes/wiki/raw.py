"""Raw notes, which are only ever read, and the record of what has been refined of each."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.files import fold
from echo_notes.core.settings.features import UpkeepSettings
from echo_notes.core.stored import Stored, read_stored
from echo_notes.core.strings import fingerprint, one_line
from echo_notes.core.writer import as_typed, is_revision, read_text
from echo_notes.notes.wiki.points import digest, recording_code
from echo_notes.search.keywords import folded
from echo_notes.search.passages import paragraphs
from echo_notes.vault.finding import original_of, title_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link, link_text
from echo_notes.vault.properties import body_start, read_properties
from echo_notes.vault.sources import is_generated, locate
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import is_transcript

RECORDS_FOLDER = ".echo-notes/refined"
INDEX_NAME = "index.md"
MAX_CHARACTERS = 2_000_000
_LEAST_LIKENESS = 85
_COMMENT = re.compile(r"<!--(?>(?:[^<-]|<(?!!--)|-(?!->))*)-->|%%(?>(?:[^%]|%(?!%))*)%%")


class RawParagraph(NamedTuple):
    text: str
    lead: str = ""
    """The heading above it, or its speaker."""
    turn: str = ""

    @property
    def code(self) -> str:
        return digest(self.text)


class RefinementRecord(Stored):
    """What was refined of a note. It is filed by content, so a moved or copied note keeps it."""

    path: str
    revision: str
    passages: list[str]
    pages: list[str]
    refined_at: str
    recording: str = ""

    def file(self, vault: Vault) -> Path:
        return vault.path(f"{RECORDS_FOLDER}/{self.revision}.json")


@dataclass(frozen=True)
class RawNote:
    vault: Vault
    path: str
    paragraphs: tuple[RawParagraph, ...]
    recording_id: str = ""

    @classmethod
    def read(cls, vault: Vault, path: str) -> "RawNote":
        """Read a note. One that Echo Notes generated or translated only repeats, so it is empty."""
        with about(path):
            text = as_typed(read_text(vault.confined(path)))
            if len(text) > MAX_CHARACTERS or "\0" in text:
                raise EchoNotesError(
                    f"Not text, or longer than the limit of {MAX_CHARACTERS:,} characters. "
                    "Save it as smaller UTF-8 notes."
                )
            properties = read_properties(text)
        if is_transcript(path, properties):
            said = TranscriptFile(vault, path).read()
            turns = (
                RawParagraph(part.plain, said.speaker_name(turn.speaker_id) or "", turn.id)
                for turn in said.utterances
                for part in paragraphs(one_line(turn.text), "transcript", "")
            )
            return cls(vault, path, tuple(turns), said.recording_id)
        if is_generated(text) or "echo_translation" in properties:
            return cls(vault, path, ())
        found = paragraphs(_COMMENT.sub("", text[body_start(text) :]), "note", "")
        if found and re.fullmatch(r"#+ .*", found[-1].text):
            found.pop()  # a heading with nothing under it
        return cls(vault, path, tuple(RawParagraph(p.plain, p.speaker or p.context) for p in found))

    @cached_property
    def codes(self) -> list[str]:
        return [paragraph.code for paragraph in self.paragraphs]

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.codes)

    @cached_property
    def revision(self) -> str:
        return fingerprint(self.codes or self.path)

    @property
    def recording(self) -> str:
        return recording_code(self.recording_id)

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.recording_id or f"{self.vault.id} {self.path}", "maintain")

    def link(self, page: str, paragraph: RawParagraph) -> str:
        turn = f"#^{paragraph.turn}" if paragraph.turn else ""
        return format_link(self.vault, self.path, page, link_text(title_of(self.path)), turn)


class RefinementRecords:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        files = sorted(vault.path(RECORDS_FOLDER).glob(f"{'?' * 16}.json"))
        found = (
            read_stored(file, RefinementRecord, "Delete it, and run `maintain`.") for file in files
        )
        self.all = {record.revision: record for record in found if record}

    def is_refined(self, note: RawNote) -> bool:
        is_empty = not note.paragraphs and not self.earlier(note)
        return note.revision in self.all or is_empty

    def earlier(self, note: RawNote) -> RefinementRecord | None:
        """Find the record of the note from before it was edited, and perhaps moved."""
        if own := self._by_path.get(note.path):
            return own
        shared = ((len(note.known.intersection(own.passages)), own) for own in self._left_behind)
        return next((own for count, own in shared if count > len(own.passages) / 2), None)

    @cached_property
    def _by_path(self) -> dict[str, RefinementRecord]:
        return {own.path: own for own in sorted(self.all.values(), key=lambda own: own.refined_at)}

    @cached_property
    def _left_behind(self) -> list[RefinementRecord]:
        files = set(self._vault.files)
        return [own for own in self.all.values() if own.path not in files]


def notes_in(vault: Vault, *folders: str) -> list[str]:
    """List the notes in these folders, without backups and sync-conflict copies."""
    starts = tuple(f"{fold(folder)}/" for folder in folders)
    found = (path for path in vault.files if path.lower().endswith(".md"))
    found = (path for path in found if fold(path).startswith(starts))
    return [path for path in found if not is_revision(path) and not original_of(path)]


def choose_raw(vault: Vault, settings: UpkeepSettings, wanted: Sequence[str]) -> list[str]:
    """Choose all raw notes, or those that paths and names mean. A miss never means all."""
    folder = settings.raw_folder
    index = fold(f"{folder}/{INDEX_NAME}")
    notes = [path for path in notes_in(vault, folder) if fold(path) != index]
    if not wanted:
        return notes
    return list(dict.fromkeys(path for one in wanted for path in _meant(vault, folder, notes, one)))


def _meant(vault: Vault, folder: str, notes: list[str], given: str) -> list[str]:
    name = re.sub(r"^\[\[|(\|.*)?\]\]$", "", given.strip())
    file = locate(Path(name).expanduser(), vault)
    if name and posixpath.exists(file):
        inside = fold(vault.relative(file) or "\0")
        if found := [path for path in notes if f"{fold(path)}/".startswith(f"{inside}/")]:
            return found
        if posixpath.isfile(file):
            raise UsageError(f"{given}: Only .md notes in {folder}/ are refined. Move it there.")
    words = _words(re.sub(r"(?i)\.md$", "", name))
    titles = {path: _words(title_of(path)) for path in notes}
    fitting = [path for path in notes if words in (titles[path], _words(path[:-3]))]
    fitting = fitting or [path for path in notes if _has_all(titles[path], words)]
    if not (words and (fitting := fitting or _nearly(words, titles))):
        raise UsageError(
            f"No note in {folder}/ is named like {given!r}, so nothing was refined. Check the "
            "name, or leave it out to refine them all."
        )
    return fitting


def _has_all(title: str, words: str) -> bool:
    numbers = set(re.findall(r"\d+", words)) <= set(re.findall(r"\d+", title))
    return numbers and all(word in title for word in words.split())


def _nearly(words: str, titles: dict[str, str]) -> list[str]:
    from rapidfuzz.fuzz import partial_ratio, ratio

    def likeness(title: str) -> float:
        if re.findall(r"\d+", words) not in ([], re.findall(r"\d+", title)):
            return 0  # another day is no typing mistake
        return (partial_ratio if 6 <= len(words) <= len(title) else ratio)(words, title)

    return [path for path, title in titles.items() if likeness(title) >= _LEAST_LIKENESS]


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", folded(name)))
