"""Projects and their meetings in the vault: `<folder>/<project>/<title>-YYYYMMDD/`."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, UsageError, explain
from echo_notes.core.files import fold, move, unreserved
from echo_notes.core.lines import Kind, Line
from echo_notes.core.locks import lock
from echo_notes.core.progress import warn
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.memory.store.formats import safe_name
from echo_notes.vault.folder import Vault, as_text

GENERAL = "General"
"""Holds the meetings of no project."""
PROMPTS = "_prompts"
PERSONAL_CONTEXT, CONTEXT = "personal-context.md", "context.md"
RECORD, SUMMARY, CHAT = "meeting.json", "summary.md", "chat.md"
RUNNING_SUMMARY = "running-summary.md"


class SpeakerName(BaseModel, frozen=True):
    name: str
    is_locked: bool = False
    """The user gave it."""
    spans: tuple[tuple[float, float], ...] = ()
    """When that voice was heard. The second pass may number the speakers differently."""


class MeetingRecord(Stored):
    id: str
    session: str
    title: str = ""
    started_at: str
    attendees: tuple[str, ...] = ()
    recording: str
    transcript: str
    recording_id: str = ""
    names: dict[str, SpeakerName] = {}
    """By the speaker's label during the call."""
    people: tuple[str, ...] | None = None
    """Those who spoke and have a name. None until the names are settled."""
    summary: dict[Kind, list[Line]] | None = None
    is_rolled_up: bool = False


@dataclass
class Meeting:
    store: "MeetingStore"
    folder: str
    id: str

    @property
    def vault(self) -> Vault:
        return self.store.vault

    @property
    def project(self) -> str | None:
        name = self.folder.split("/")[-2]
        return None if name == GENERAL else name

    @property
    def context(self) -> str | None:
        return self.project and self.store.context(self.project)

    def path(self, name: str) -> str:
        """The path of one of its files, found anew if the user has moved the folder."""
        if not self.vault.path(f"{self.folder}/{RECORD}").exists():
            self.folder = self.store.find(self.id).folder
        return f"{self.folder}/{name}"

    def file(self, name: str) -> Path:
        return self.vault.path(self.path(name))

    def read(self) -> MeetingRecord:
        return _read(self.file(RECORD))

    def change(self, values: Callable[[MeetingRecord], dict[str, object]]) -> None:
        with lock("writer"):
            record = self.read()
            write_stored(self.file(RECORD), record.model_copy(update=values(record)))

    def set(self, **values: object) -> None:
        self.change(lambda _: values)

    def rename_after_title(self) -> None:
        """Name the folder after the title, if it still has an untitled meeting's name."""
        record, (parent, name) = self.read(), posixpath.split(self.folder)
        if record.title and name.startswith(_folder_name(record.model_copy(update={"title": ""}))):
            folder = self.store.free_folder(parent, record)
            move(self.vault.path(self.folder), self.vault.path(folder))
            self.folder = folder


@dataclass(frozen=True)
class MeetingStore:
    """The vault's folder of projects and their meetings."""

    vault: Vault
    folder: str

    @property
    def personal_context(self) -> str:
        return f"{self.folder}/{PERSONAL_CONTEXT}"

    def context(self, project: str) -> str:
        return f"{self.folder}/{project}/{CONTEXT}"

    def projects(self) -> list[str]:
        names = (as_text(own.name) for own in self.vault.path(self.folder).glob("*/"))
        return sorted(n for n in names if n[0] != "." and n not in (GENERAL, PROMPTS))

    def project_named(self, given: str) -> str | None:
        """A project's name as spelled on disk, if it exists. None stands for no project."""
        if not (given := given.strip()) or fold(given) == fold(GENERAL):
            return None
        known = {fold(name): name for name in self.projects()}
        if fold(given) in known:
            return known[fold(given)]
        if set(given) & set("/\\") or given[0] in "._" or not any(map(str.isalnum, given)):
            raise UsageError(
                f"{given!r} cannot name a project. Begin with a letter, and leave out slashes."
            )
        name = unreserved(safe_name(given))
        return known.get(fold(name), name)

    def add(self, project: str | None, record: MeetingRecord) -> Meeting:
        folder = self.free_folder(f"{self.folder}/{project or GENERAL}", record)
        write_stored(self.vault.path(f"{folder}/{RECORD}"), record)
        return Meeting(self, folder, record.id)

    def free_folder(self, parent: str, record: MeetingRecord) -> str:
        first = f"{parent}/{_folder_name(record)}"
        paths = (first if number == 1 else f"{first}-{number}" for number in count(1))
        return next(path for path in paths if not self.vault.path(path).exists())

    def meetings(self, project: str | None = None) -> list[tuple[Meeting, MeetingRecord]]:
        """List the meetings, newest first, and warn of those that cannot be read."""
        found = []
        for file in self._record_files(project):
            try:
                record = _read(file)
            except (EchoNotesError, OSError) as error:
                warn(explain(error))
            else:
                found.append((self._at(file, record), record))
        return sorted(found, key=lambda pair: pair[1].started_at, reverse=True)

    def find(self, key: str) -> Meeting:
        """Find a meeting by its id, or by the name of its capture session."""
        for file in self._record_files():
            with suppress(OSError):
                if f'"{key}"'.encode() in file.read_bytes():
                    return self._at(file, _read(file))
        raise EchoNotesError(
            f"The meeting's {RECORD} is no longer in a project's folder under {self.folder}. Put "
            "its folder back. The recording and its transcript are not affected."
        )

    def _at(self, file: Path, record: MeetingRecord) -> Meeting:
        return Meeting(self, self.vault.relative(file.parent) or "", record.id)

    def _record_files(self, project: str | None = None) -> Iterator[Path]:
        top = self.vault.path(f"{self.folder}/{project or ''}")
        return top.glob(f"*/{RECORD}" if project else f"*/*/{RECORD}")


def _folder_name(record: MeetingRecord) -> str:
    title = safe_name(record.title) if any(map(str.isalnum, record.title)) else "Untitled"
    return f"{title}-{record.started_at[:10].replace('-', '')}"


def _read(file: Path) -> MeetingRecord:
    next_step = "Restore it, or remove it; the meeting's notes stay readable without it."
    if not (record := read_stored(file, MeetingRecord, next_step)):
        raise EchoNotesError(f"{file}: No such file. Put the meeting's folder back.")
    return record
