"""The calendar event at a recording's time, from an .ics file."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from echo_notes.core.decoding import decode
from echo_notes.core.errors import EchoNotesError, about, explain
from echo_notes.core.settings.features import CalendarSettings
from echo_notes.core.strings import one_line
from echo_notes.core.writer import MAX_TEXT_BYTES
from echo_notes.vault.transcript_file import TranscriptFile

_EARLY = timedelta(minutes=10)
"""How long before its event a recording may begin."""
_LONGEST = timedelta(hours=20)
"""Anything longer is a trip or a holiday, not the meeting."""
_EVENT = re.compile(r"^BEGIN:VEVENT\s.*?^(?:END:VEVENT[ \t\r]*$\n?|\Z)", re.M | re.S | re.I)
_RECURS = re.compile(r"^(?:RRULE|RDATE|RECURRENCE-ID)[;:]", re.M | re.I)
_START_DAY = re.compile(r"^DTSTART\b.*:(\d{8})(?:T\d{6}Z?)?\s*$", re.M | re.I)


class Event(NamedTuple):
    title: str
    attendees: tuple[str, ...]
    """Names, or else addresses. The organiser is first; rooms and those who declined are not."""
    start: datetime
    end: datetime


def event_of(file: TranscriptFile, settings: CalendarSettings) -> Event | None:
    transcript, recording = file.read(), file.find_recording()
    if "T" not in (recorded_at := transcript.recorded_at or ""):
        return None
    start = datetime.fromisoformat(recorded_at)
    if recording and start.timestamp() == int(file.vault.path(recording).stat().st_mtime):
        start -= timedelta(seconds=transcript.duration_s)  # a file's own time is that of its end
    return event_at(settings, start, transcript.duration_s)


def event_at(settings: CalendarSettings, start: datetime, duration_s: float = 0) -> Event | None:
    """The event that fits a recording best. Leave out the duration of one that is beginning."""
    if not settings.file:
        return None
    start = start.astimezone()
    end = start + (timedelta(seconds=duration_s) or _EARLY)

    def shared(event: Event) -> timedelta:
        return min(end, event.end) - max(start, event.start)

    def fit(event: Event) -> tuple[float, int]:
        if not duration_s:
            return -abs(event.start - start).total_seconds(), len(event.attendees)
        return shared(event) / (max(end, event.end) - min(start, event.start)), len(event.attendees)

    def is_candidate(event: Event) -> bool:
        shorter = min(end - start, event.end - event.start)
        return shared(event) > (shorter / 3 if duration_s else timedelta())

    events = _events(Path(settings.file), start, end)
    return max(filter(is_candidate, events), key=fit, default=None)


def _events(file: Path, start: datetime, end: datetime) -> Iterator[Event]:
    import icalendar
    import recurring_ical_events

    # A day on either side, since times without a zone are compared as they stand.
    first, last = start - timedelta(days=2), end + timedelta(days=2)
    try:
        text = _unfolded(file)
    except OSError as error:
        raise EchoNotesError(f"calendar.file: {explain(error)}") from None
    try:
        calendars = icalendar.Calendar.from_ical(_near(text, first, last), multiple=True)
        if not calendars or not text.upper().endswith("END:VCALENDAR"):
            raise ValueError
        queries = (recurring_ical_events.of(own, skip_bad_series=True) for own in calendars)
        found = [component for query in queries for component in query.between(first, last)]
    except (ValueError, KeyError):
        raise EchoNotesError(
            f"{file}: Not a whole iCalendar file. Export it again, or change calendar.file."
        ) from None
    return filter(None, map(_event, found))


def _unfolded(file: Path) -> str:
    """Read the calendar, joining folded lines before decoding: a fold may split a character."""
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise EchoNotesError(
            f"{file}: Larger than the limit of {MAX_TEXT_BYTES // 10**6} MB. Export fewer years."
        )
    content = re.sub(rb"\r?\n[ \t](?=[\x80-\xbf])", b"", file.read_bytes())
    with about(file):
        return re.sub(r"\r?\n[ \t]", "", decode(content)).strip()


def _near(text: str, first: datetime, last: datetime) -> str:
    """Drop the single events of other days, since years of them take many seconds to parse."""

    def kept(event: re.Match[str]) -> str:
        if not (day := _START_DAY.search(event[0])):
            return event[0]
        has_begun = day[1] <= f"{last:%Y%m%d}"
        is_near = has_begun and day[1] >= f"{first:%Y%m%d}"
        return event[0] if is_near or _RECURS.search(event[0]) else ""

    return _EVENT.sub(kept, text)


def _event(component: Any) -> Event | None:
    start, end = component["DTSTART"].dt, component["DTEND"].dt
    is_cancelled = str(component.get("STATUS", "")).upper() == "CANCELLED"
    if is_cancelled or not isinstance(start, datetime) or end - start > _LONGEST:
        return None
    end = end if end > start else start + 3 * _EARLY
    title = one_line(str(component.get("SUMMARY", "")))
    return Event(title, _attendees(component), start.astimezone(), end.astimezone())


def _attendees(component: Any) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for key in "ORGANIZER", "ATTENDEE":
        listed = component.get(key, [])
        for person in listed if isinstance(listed, list) else [listed]:
            address = re.sub("(?i)^mailto:", "", str(person).strip())
            given = person.params.get("CN", "")  # a list, if a comma in it was not quoted
            name = one_line(",".join(given) if isinstance(given, list) else str(given)) or address
            kind, reply = (str(person.params.get(p, "")).upper() for p in ("CUTYPE", "PARTSTAT"))
            identity = address.casefold() if "@" in address else name
            if kind in ("ROOM", "RESOURCE") or reply == "DECLINED":
                names.pop(identity, None)
            elif name and "@" in names.get(identity, "@"):
                names[identity] = name
    return tuple(names.values())
