"""What a week holds, from the index, the minutes, memory, the wiki and the conversations."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, timedelta

from pydantic import BaseModel, Field

from echo_notes.chat.usage import Usage, usage
from echo_notes.core.errors import EchoNotesError, UsageError, explain
from echo_notes.core.outcome import Health
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.wording import LABELS
from echo_notes.memory.session import reading
from echo_notes.memory.store.location import find_workspace
from echo_notes.notes.wiki.health import check_links
from echo_notes.notes.wiki.raw import INDEX_NAME, RawNote, RefinementRecords, choose_raw, notes_in
from echo_notes.search.briefing import CitedPoint, memory_point, minutes_points
from echo_notes.search.library import ListedMeeting, meetings
from echo_notes.search.periods import Period, read_period
from echo_notes.search.store import Index
from echo_notes.vault.finding import title_of

EARLIER_WEEKS = 12
"""How far back open actions are carried over."""
_WEEKS_AGO = {"this": 0, "current": 0, "本周": 0, "last": 1, "previous": 1, "上周": 1}


class Day(BaseModel):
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
    """A week's contents. Open actions, pending reviews and file counts are as of `made_on`."""

    first: date
    last: date
    made_on: date
    usage: Usage
    days: list[Day] = []
    meetings: list[ListedMeeting] = []
    decisions: list[CitedPoint] = []
    actions: list[CitedPoint] = []
    earlier_actions: list[CitedPoint] = []
    learned: list[CitedPoint] = []
    """Approved memory that was said in this week."""
    atomic_notes: list[PageLink] = []
    pages: list[PageLink] = []
    pending: list[CitedPoint] = []
    inbox: str | None = None
    knowledge: Knowledge = Knowledge()
    private: bool = False
    recordings: set[str] = Field(set(), exclude=True)
    """The ids and transcripts of those that it draws on."""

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


def gather(index: Index, settings: Settings, days: Period, today: date) -> Week:
    used = usage(index.vault, settings, *days)
    week = Week(first=days.first, last=days.last, made_on=today, usage=used)
    _add_meetings(week, index)
    _add_memory(week, index, settings)
    _add_knowledge(week, index, settings)
    points = [*week.decisions, *week.actions, *week.earlier_actions, *week.learned, *week.pending]
    transcripts = {own.transcript for own in week.meetings} | {own.transcript for own in points}
    pages = {page.path for page in [*week.atomic_notes, *week.pages, *week.knowledge.unrefined]}
    for row in index.rows("SELECT path, private, recording_id FROM files"):
        if row["path"] in transcripts or row["path"] in pages:
            week.private |= bool(row["private"])
            week.recordings |= {row["recording_id"]} - {None}
    week.recordings |= transcripts
    return week


def _add_meetings(week: Week, index: Index) -> None:
    since = week.first - timedelta(weeks=EARLIER_WEEKS)
    for meeting in reversed(meetings(index, False, since, week.last)):
        points = list(minutes_points(index.vault, meeting))
        actions = [point for kind, point in points if kind == "actions"]
        if week.holds(meeting.date):
            week.meetings.append(meeting)
            week.decisions += [point for kind, point in points if kind == "decisions"]
            week.actions += actions
        else:
            week.earlier_actions[:0] = actions
    decided = Counter(point.date for point in week.decisions)
    for day in (week.first + timedelta(number) for number in range(7)):
        held = [meeting.duration_s or 0 for meeting in week.meetings if meeting.date == str(day)]
        counts = {"meetings": len(held), "minutes": max(1, round(sum(held) / 60)) if held else 0}
        messages = week.usage.messages_by_day.get(str(day), 0)
        week.days.append(Day(date=day, decisions=decided[str(day)], messages=messages, **counts))


def _add_memory(week: Week, index: Index, settings: Settings) -> None:
    if not (workspace := find_workspace(index.vault, settings.memory.folder)):
        return
    with reading(workspace) as store:
        entries = sorted(store.entries(), key=lambda entry: entry.order)
    learned = [entry for entry in entries if entry.is_shown and week.holds(entry.day)]
    pending = [entry for entry in reversed(entries) if entry.status == "pending"]
    colon = LABELS[index.vault.notes.label_language]["colon"]
    week.learned = [memory_point(entry, colon) for entry in learned]
    week.pending = [memory_point(entry, colon) for entry in pending]
    week.inbox = workspace.path("inbox")
    week.private |= any(entry.private for entry in [*learned, *pending])
    week.recordings |= {entry.recording_id for entry in [*learned, *pending]}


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
