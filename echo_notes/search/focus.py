"""Decides which meetings, lines and memories belong to a person, a project or a topic."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Literal, NamedTuple

from echo_notes.core.errors import UsageError
from echo_notes.core.progress import report
from echo_notes.core.settings import Settings
from echo_notes.core.strings import one_line
from echo_notes.memory.session import reading
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.location import find_workspace
from echo_notes.memory.store.subjects import Subject, without_project_word
from echo_notes.search.keywords import folded, phrase
from echo_notes.search.library import ListedMeeting, meetings
from echo_notes.search.store import Index
from echo_notes.text.terms import terms

FocusType = Literal["person", "project", "topic"]
_LONGEST_NAME = 200
_MENTIONING = """SELECT DISTINCT transcript FROM files f JOIN passages p ON p.file = f.id
    WHERE p.id IN (SELECT rowid FROM words WHERE words MATCH ?)"""


class Records(NamedTuple):
    """A vault's meetings, newest first, and its memory, oldest first."""

    meetings: list[ListedMeeting]
    entries: list[Entry]
    aliases: dict[str, str]
    inbox: str | None
    """None if memory is not set up."""

    def preferred(self, type: Literal["person", "project"], name: str) -> str:
        return self.aliases.get(Subject(type, name).key, name)

    def names(self, type: Literal["person", "project"]) -> dict[str, str]:
        """Return the preferred names of the people or the projects, by each folded spelling."""
        types = ("person", "user") if type == "person" else ("project",)
        found = [e.subject for e in self.entries if e.subject_type in types and e.scope]
        for meeting in self.meetings:
            people = [*meeting.speakers, *meeting.people]
            found += people if type == "person" else filter(None, [meeting.project])
        for key, name in self.aliases.items():
            found += [Subject.of(key).name, name] if Subject.of(key).type == type else []
        return {normal_name(name): self.preferred(type, name) for name in sorted(set(found))[::-1]}


def read_records(index: Index, settings: Settings, withholds_private: bool) -> Records:
    listed = meetings(index, withholds_private, date.min, date.max)
    if not (workspace := find_workspace(index.vault, settings.memory.folder)):
        return Records(listed, [], {}, None)
    with reading(workspace) as store:
        entries = [entry for entry in store.entries() if not (entry.private and withholds_private)]
    for entry in entries if withholds_private else ():
        entry.also_said = [said for said in entry.also_said if not said.private]
    entries.sort(key=lambda entry: entry.order)
    return Records(listed, entries, store.aliases.names, workspace.path("inbox"))


class Focus:
    """A person, project or topic. Unless `type` says which, the name decides."""

    def __init__(
        self, index: Index, records: Records, name: str, type: FocusType | None = None
    ) -> None:
        if not any(map(str.isalnum, name := one_line(name))) or len(name) > _LONGEST_NAME:
            raise UsageError("Give the name of one person, project or topic.")
        self._records = records
        self.type, self.name, spellings, known = _identify(records, name, type)
        self._spellings = set(map(normal_name, spellings))
        self._own = _pattern(spellings)
        # "Priya" in "Priya Shah" is someone else.
        others = known.keys() - self._spellings
        self._longer = _pattern(other for other in others if self._own.search(folded(other)))
        self._terms = terms(name) if self.type == "topic" else frozenset()
        phrases = list(map(phrase, spellings))
        phrases += [" AND ".join(map(phrase, name.split()))] if self.type == "topic" else []
        self._mentioning = set(index.column(_MENTIONING, " OR ".join(f"({p})" for p in phrases)))
        self._about = self._meetings_about()

    def is_about(self, meeting: ListedMeeting) -> bool:
        """Whether all of a meeting belongs to it."""
        return meeting.transcript in self._about

    def has_meeting(self, meeting: ListedMeeting) -> bool:
        was_there = any(map(self._is_person, [*meeting.speakers, *meeting.people]))
        return was_there or self.is_about(meeting) or meeting.transcript in self._mentioning

    def has_line(self, transcript: str, text: str, speaker: str | None) -> bool:
        return transcript in self._about or self._is_person(speaker) or self._is_in(text)

    def has_action(self, transcript: str, text: str, owner: str | None) -> bool:
        if self.type == "person" and owner:
            return any(
                map(self._is_person, re.split(r"\s*(?:[,、&和]|\band\b)\s*", owner))
            ) or self._is_person(owner)
        return transcript in self._about or self._is_in(text) or self._is_in(owner or "")

    def has_entry(self, entry: Entry) -> bool:
        if self.type == "person":
            is_said = entry.subject_type == "project" and self._is_person(entry.speaker)
            return is_said or self._is_person(entry.subject) or self._is_in(entry.value)
        if self.type == "topic":
            said = f"{entry.subject} {entry.predicate} {entry.topic or ''} {entry.value}"
            return self._is_in(said) or (entry.filed_by_meeting and entry.transcript in self._about)
        if entry.subject_type == "project" and entry.scope:
            return normal_name(entry.subject) in self._spellings or self._is_in(entry.value)
        return entry.transcript in self._about or self._is_in(f"{entry.subject} {entry.value}")

    def _meetings_about(self) -> set[str]:
        """Find a project's meetings. Those without a project count if their title names it."""
        if self.type == "person":
            return set()
        return {
            meeting.transcript
            for meeting in self._records.meetings
            if (
                normal_name(meeting.project) in self._spellings
                if meeting.project and self.type == "project"
                else self._own.search(folded(meeting.title))
            )
        }

    def _is_person(self, name: str | None) -> bool:
        return self.type == "person" and normal_name(name or "") in self._spellings

    def _is_in(self, text: str) -> bool:
        is_named = self._own.search(self._longer.sub(" ", folded(text)))
        return bool(is_named or (self._terms and self._terms <= terms(text)))


def _identify(
    records: Records, name: str, type: FocusType | None
) -> tuple[FocusType, str, list[str], dict[str, str]]:
    """Return what a name is, its preferred form, its spellings and all names of that type."""
    projects, people, key = records.names("project"), records.names("person"), normal_name(name)
    project = projects.get(key) or projects.get(without_project_word(key))
    if type == "project" or (project and not type):
        return "project", project or name, _spellings(projects, project or name), projects
    namesakes = sorted({full for own, full in people.items() if key in own.split()})
    is_person = key in people or (namesakes and not name.islower())
    if type == "topic" or not (type or is_person):
        return "topic", name, [name], {}
    if key not in people and len(namesakes) > 1:
        report(f"Several people have this name: {', '.join(namesakes)}. Give the full name of one.")
    full = people.get(key) or (namesakes[0] if len(namesakes) == 1 else name)
    return "person", full, [name, *_spellings(people, full)], people


def _spellings(names: dict[str, str], preferred: str) -> list[str]:
    own = normal_name(preferred)
    return [preferred, *(key for key, name in names.items() if normal_name(name) == own)]


def _pattern(names: Iterable[str]) -> re.Pattern[str]:
    either = "|".join(re.escape(folded(name)) for name in sorted(names, key=len, reverse=True))
    return re.compile(rf"(?<![a-z\d])(?:{either or '(?!)'})(?![a-z\d])")
