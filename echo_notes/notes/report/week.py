"""What a period holds, from the index, the minutes, memory, the wiki and the conversations."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Literal

from pydantic import BaseModel, Field

from echo_notes.chat.usage import Usage, usage
from echo_notes.core.errors import EchoNotesError, UsageError, explain
from echo_notes.core.outcome import Health
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.wording import LABELS
from echo_notes.notes.wiki.health import check_links
from echo_notes.notes.wiki.raw import INDEX_NAME, RawNote, RefinementRecords, choose_raw, notes_in
from echo_notes.search.briefing import CitedPoint, belongs, memory_point, minutes_points
from echo_notes.search.focus import Focus, Records, read_records
from echo_notes.search.library import ListedMeeting
from echo_notes.search.periods import Period, read_days, read_period
from echo_notes.search.store import Index
from echo_notes.vault.finding import title_of

Step = Literal["day", "week", "month"]
EARLIER_WEEKS = 12
"""How far back open actions are carried over."""
_MOST_BARS = 14
_QUARTER = re.compile(r"(?P<year>\d{4})[- ]?q(?P<number>[1-4])")
_WEEKS_AGO = {"this": 0, "current": 0, "本周": 0, "last": 1, "previous": 1, "上周": 1}


class Day(BaseModel):
    """A bar of the chart. In a long period it is the week or the month that begins on `date`."""

    date: date
    meetings: int
    minutes: int
    decisions: int
    messages: int


class PageLink(BaseModel):
    path: str
    title: str


class Knowledge(Health):
    files: dict[str, int] = {}
    """Notes by folder."""
    refined: int = 0
    """Raw notes, in this week."""
    unrefined: list[PageLink] = []


class Week(BaseModel):
    """A period's contents. Open actions, pending reviews and file counts are as of `made_on`."""

    first: date
    last: date
    made_on: date
    usage: Usage | None
    """None in the report of one project."""
    project: str | None = None
    step: Step = "day"
    days: list[Day] = []
    meetings: list[ListedMeeting] = []
    decisions: list[CitedPoint] = []
    actions: list[CitedPoint] = []
    earlier_actions: list[CitedPoint] = []
    learned: list[CitedPoint] = []
    """Approved memory that was said in this week."""
    replaced: list[CitedPoint] = []
    """Approved memory that was superseded in this week."""
    atomic_notes: list[PageLink] = []
    pages: list[PageLink] = []
    pending: list[CitedPoint] = []
    inbox: str | None = None
    knowledge: Knowledge = Knowledge()
    private: bool = False
    recordings: set[str] = Field(set(), exclude=True)
    """The ids and transcripts of those that it draws on."""

    @property
    def is_week(self) -> bool:
        return self.first.weekday() == 0 and (self.last - self.first).days == 6

    def holds(self, moment: str) -> bool:
        return str(self.first) <= moment[:10] <= str(self.last)


def find_week(given: str, today: date) -> Period:
    """Find the week that the user means, from Monday to Sunday."""
    typed = unicodedata.normalize("NFKC", given).strip().lower()
    try:
        if (ago := _WEEKS_AGO.get(typed.removesuffix(" week"))) is not None:
            day = today - timedelta(weeks=ago)
        elif numbered := re.fullmatch(r"(\d{4})[- ]?w(\d\d?)", typed):
            day = date.fromisocalendar(int(numbered[1]), int(numbered[2]), 1)
        else:
            day, last = read_period(typed)
            if (last - day).days > 6:
                raise ValueError
    except (ValueError, UsageError):
        raise UsageError(
            f"{given!r} is no week. Give this, last, a week such as 2026-W10, or a day in it."
        ) from None
    if (monday := day - timedelta(day.weekday())) > today:
        raise UsageError(f"The week of {monday} has not begun. Give this week or an earlier one.")
    return Period(monday, monday + timedelta(6))


def find_days(period: str | None, since: str | None, until: str | None, today: date) -> Period:
    """Find a named period, such as a month or a quarter, or the days from `since` to `until`."""
    if quarter := _QUARTER.fullmatch((period or "").strip().lower()):
        month = 3 * int(quarter["number"])
        since, until = (f"{quarter['year']}-{number:02}" for number in (month - 2, month))
    elif period:
        since = until = period
    first, last = read_days(since, until)
    if first == date.min:
        raise UsageError("Say on which day the report begins.")
    if first > today:
        raise UsageError(f"The period from {first} has not begun. Give an earlier one.")
    return Period(first, today if last == date.max else last)


def gather(
    index: Index, settings: Settings, days: Period, today: date, project: str | None = None
) -> Week:
    """Gather a period. That of one project leaves out the conversations and the knowledge base."""
    records = read_records(index, settings, withholds_private=False)
    foci = [Focus(index, records, project, "project")] if project else []
    is_known = foci and foci[0].name in records.names("project").values()
    if foci and not (is_known or any(map(foci[0].is_about, records.meetings))):
        raise UsageError(f"No meeting is of the project {project}. Check the spelling.")
    used = None if foci else usage(index.vault, settings, *days)
    week = Week(first=days.first, last=days.last, made_on=today, usage=used)
    _add_meetings(week, index, records, foci)
    _add_chart(week)
    _add_memory(week, index, records, foci)
    if foci:
        week.project = foci[0].name
    else:
        _add_knowledge(week, index, settings)
    points = [*week.decisions, *week.actions, *week.earlier_actions, *week.learned, *week.pending]
    points += week.replaced
    transcripts = {own.transcript for own in week.meetings} | {own.transcript for own in points}
    pages = {page.path for page in [*week.atomic_notes, *week.pages, *week.knowledge.unrefined]}
    for row in index.rows("SELECT path, private, recording_id FROM files"):
        if row["path"] in transcripts or row["path"] in pages:
            week.private |= bool(row["private"])
            week.recordings |= {row["recording_id"]} - {None}
    week.recordings |= transcripts
    return week


def _add_meetings(week: Week, index: Index, records: Records, foci: list[Focus]) -> None:
    since = week.first - timedelta(weeks=EARLIER_WEEKS)
    for meeting in reversed(records.meetings):
        is_own = all(focus.has_meeting(meeting) for focus in foci)
        if not (is_own and str(since) <= meeting.date <= str(week.last)):
            continue
        points = [own for own in minutes_points(index.vault, meeting) if belongs(*own, foci)]
        actions = [point for kind, point in points if kind == "actions"]
        if not week.holds(meeting.date):
            week.earlier_actions[:0] = actions
        elif points or all(focus.is_about(meeting) for focus in foci):
            week.meetings.append(meeting)
            week.decisions += [point for kind, point in points if kind == "decisions"]
            week.actions += actions
    week.earlier_actions.sort(key=lambda point: not point.overdue)


def _add_chart(week: Week) -> None:
    days = [week.first + timedelta(number) for number in range((week.last - week.first).days + 1)]
    week.step = "day" if len(days) <= _MOST_BARS else "week" if len(days) <= 93 else "month"
    begins = {
        "day": days,
        "week": [day for day in days if day.weekday() == 0],
        "month": [day for day in days if day.day == 1],
    }
    messages = (week.usage.messages_by_day if week.usage else {}).items()
    starts = sorted({week.first, *begins[week.step]})
    for start, end in pairwise([*map(str, starts), f"{week.last}~"]):
        held = [own.duration_s or 0 for own in week.meetings if start <= own.date < end]
        week.days.append(
            Day(
                date=date.fromisoformat(start),
                meetings=len(held),
                minutes=max(1, round(sum(held) / 60)) if held else 0,
                decisions=sum(start <= point.date < end for point in week.decisions),
                messages=sum(count for day, count in messages if start <= day < end),
            )
        )


def _add_memory(week: Week, index: Index, records: Records, foci: list[Focus]) -> None:
    entries = [own for own in records.entries if all(focus.has_entry(own) for focus in foci)]
    approved = [entry for entry in entries if entry.status == "approved"]
    learned = [
        entry
        for entry in approved
        if week.holds(entry.day) and (entry.superseded_on or "~") > str(week.last)
    ]
    replaced = [entry for entry in approved if week.holds(entry.superseded_on or "")]
    pending = [entry for entry in reversed(entries) if entry.status == "pending"]
    colon = LABELS[index.vault.notes.label_language]["colon"]
    week.learned = [memory_point(entry, colon) for entry in learned]
    week.replaced = [memory_point(entry, colon) for entry in replaced]
    week.pending = [memory_point(entry, colon) for entry in pending]
    week.inbox = records.inbox
    week.private |= any(entry.private for entry in [*learned, *replaced, *pending])
    week.recordings |= {entry.recording_id for entry in [*learned, *replaced, *pending]}


def _add_knowledge(week: Week, index: Index, settings: Settings) -> None:
    vault, own, knowledge = index.vault, settings.upkeep, week.knowledge
    atoms = index.rows("SELECT path, heading, created FROM files WHERE atom NOT NULL ORDER BY path")
    week.atomic_notes = [
        PageLink(path=atom["path"], title=atom["heading"])
        for atom in atoms
        if week.holds(_local(atom["created"]))
    ]
    for name, found in check_links(vault, own):
        setattr(knowledge, name, found)
    for folder in own.raw_folder, own.wiki_folder, own.projects_folder:
        knowledge.files[folder] = len(set(notes_in(vault, folder)) - {f"{folder}/{INDEX_NAME}"})
    records, files = RefinementRecords(vault), set(vault.files)
    refined = [record for record in records.all.values() if week.holds(record.refined_at)]
    knowledge.refined = len(refined)
    week.pages = _pages(sorted({page for record in refined for page in record.pages} & files))
    week.recordings |= {record.path for record in refined if record.recording}
    for path in choose_raw(vault, own, ()):
        try:
            if not records.is_refined(RawNote.read(vault, path)):
                knowledge.unrefined += _pages([path])
        except (EchoNotesError, OSError) as error:
            warn(explain(error))
            knowledge.unreadable.append(path)


def _pages(paths: Iterable[str]) -> list[PageLink]:
    return [PageLink(path=path, title=title_of(path)) for path in paths]


def _local(moment: str) -> str:
    try:
        return datetime.fromisoformat(moment).astimezone().isoformat()
    except (ValueError, OverflowError):
        return moment
