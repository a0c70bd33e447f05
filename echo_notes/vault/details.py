"""A meeting's title, date, people and project, which are properties of its transcript."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from echo_notes.audio.formats import is_original
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import warn
from echo_notes.core.settings.features import CalendarSettings
from echo_notes.core.strings import as_list, one_line, well_formed, without_controls
from echo_notes.core.writer import read_text, update
from echo_notes.vault.calendar import event_of
from echo_notes.vault.dates import date_matches, find_date
from echo_notes.vault.links import find_every_link
from echo_notes.vault.platform_names import meeting_key, platform_title
from echo_notes.vault.properties import Bare, Value, read_properties, write_properties
from echo_notes.vault.transcript_file import TranscriptFile

MINUTES_TITLE = "analysis_title"
"""The title that the minutes gave. While `title` equals it, a better one may take its place."""
MAX_CHARACTERS = 200


class Details(NamedTuple):
    title: str
    date: str | None
    """ISO 8601, with the time of day if that is known."""
    people: list[str]
    project: str | None


def read_details(file: TranscriptFile) -> Details:
    transcript, properties = file.read(), file.properties()
    ids = sorted(transcript.speakers, key=lambda own: (len(own), own))  # renaming keeps the order
    speakers = [transcript.speakers[own] for own in ids]
    people = attendees_in(properties) or speakers
    return Details(file.title, transcript.recorded_at, people, project_of(file, properties))


def attendees_in(properties: Mapping[str, Any]) -> list[str]:
    given = properties.get("attendees") or properties.get("people")
    names = given if isinstance(given, list) else as_list(given)  # a name may hold a comma
    return [name for own in names if (name := _link_name(str(own)))]


def project_of(file: TranscriptFile, properties: Mapping[str, Any]) -> str | None:
    """The transcript's project, or else that of its note. Several projects count as none."""
    given = properties["project"] if "project" in properties else _of_note(file).get("project")
    projects = given if isinstance(given, list) else [given or ""]
    return _link_name(str(projects[0])) or None if len(projects) == 1 else None


def change_details(
    file: TranscriptFile,
    title: str | None = None,
    date: str | None = None,
    people: Iterable[str] | None = None,
    project: str | None = None,
) -> None:
    """Save those that are given. An empty title or list goes back to the automatic one."""
    now, values = read_details(file), dict[str, Value]()
    if title is not None and (title := _checked(title)) != now.title:
        values["title"] = title or file.properties().get(MINUTES_TITLE) or None
    if date is not None:
        if not (moment := find_date(date)):
            raise UsageError(f"{date}: Not a date. Write it as YYYY-MM-DD, or YYYY-MM-DD HH:MM.")
        if not (now.date or "").startswith(moment[:16]):
            values["recorded_at"] = Bare(moment)
    if people is not None and (names := [*filter(None, map(_checked, people))]) != now.people:
        values |= {"attendees": list(dict.fromkeys(names)) or None, "people": None}
    if project is not None and (project := _checked(project)) != (now.project or ""):
        values["project"] = project
    update(file.file, lambda text: write_properties(text, values), create=False)


def set_project(file: TranscriptFile, project: str) -> None:
    """Save the project. An empty one says that the meeting has none, whatever its note says."""
    values: dict[str, Value] = {"project": _checked(project)}
    update(file.file, lambda text: write_properties(text, values), create=False)


def name_meeting(file: TranscriptFile, calendar: CalendarSettings) -> None:
    """Give a meeting the title and people that it lacks, from its note, calendar or platform."""
    properties, event = file.properties(), None
    if calendar.file and (_lacks_title(properties) or "attendees" not in properties):
        try:
            event = event_of(file, calendar)
        except EchoNotesError as error:
            warn(f"{file.path} gets no title from the calendar. {error}")
    named = map(platform_title, [file.recording_path(), *file.companions()])
    title = _title_of_note(file) or (event.title if event else "") or next(filter(None, named), "")
    offer_details(file, title, event.attendees if event else ())


def offer_details(
    file: TranscriptFile, title: str, people: Iterable[str] = (), project: str | None = None
) -> None:
    """Set those that the meeting lacks. A title from the minutes gives way."""

    def change(text: str) -> str:
        own = read_properties(text)
        values: dict[str, Value] = {"attendees": list(people), "project": project}
        values = {key: value for key, value in values.items() if value and key not in own}
        return write_properties(
            text, values | ({"title": title} if title and _lacks_title(own) else {})
        )

    update(file.file, change, create=False)


def with_minutes_title(text: str, title: str) -> str:
    # In a property, brackets would make a link.
    if not (title := one_line(re.sub(r"[\[\]]", " ", title))):
        return text
    replaced = {"title": title} if _lacks_title(read_properties(text)) else {}
    return write_properties(text, replaced | {MINUTES_TITLE: title})


def _lacks_title(properties: Mapping[str, Any]) -> bool:
    return properties.get("title", "") in ("", properties.get(MINUTES_TITLE))


def _title_of_note(file: TranscriptFile) -> str:
    """The `title` of a note that is about this meeting alone, and is not just named after a day."""
    title, note = _of_note(file).get("title"), file.source_note()
    if not (note and isinstance(title, str)):
        return ""
    links = find_every_link(read_text(file.vault.path(note)))
    is_alone = len({meeting_key(link.name) for link in links if is_original(link.target)}) < 2
    is_day = any(found[0] == title.strip() for found in date_matches(title))
    return one_line(title) if is_alone and not is_day else ""


def _of_note(file: TranscriptFile) -> dict[str, Any]:
    with suppress(EchoNotesError, OSError):
        return (
            read_properties(read_text(file.vault.path(note)))
            if (note := file.source_note())
            else {}
        )
    return {}


def _checked(text: str) -> str:
    if len(text := one_line(without_controls(well_formed(text)))) > MAX_CHARACTERS:
        raise UsageError(f"A title or a name has at most {MAX_CHARACTERS} characters. Shorten it.")
    return text


def _link_name(value: str) -> str:
    """Return the name in a link: `[[Projects/Atlas|the project]]` gives Atlas."""
    target = value.strip("[]'\" ").partition("|")[0]
    return one_line(posixpath.basename(target) if value.startswith("[") else value)
