"""`brief`: what to know about a person or a project before a call, from minutes and memory."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, UsageError, explain
from echo_notes.core.lines import Kind, Line
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import Transcript
from echo_notes.memory.session import reading
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.location import find_workspace
from echo_notes.minutes.action_status import distinct, done_actions
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.search.keywords import folded, phrase
from echo_notes.search.library import ListedMeeting, meetings
from echo_notes.search.store import Index
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile

RECENT_MEETINGS, MOST_LINES, _MEETINGS_FOR_ACTIONS = 8, 30, 100
_LONGEST_NAME = 200


class CitedPoint(BaseModel):
    text: str
    date: str
    quote: str
    speaker: str | None
    start_s: float | None
    transcript: str
    recording: str | None
    turn: str | None = None
    owner: str | None = None
    due: str | None = None
    unverified: bool = False
    superseded_on: str | None = None


class Brief(BaseModel):
    """What is known about a person or project. Each list is newest first."""

    name: str
    meetings: list[ListedMeeting] = []
    memory: list[CitedPoint] = []
    decisions: list[CitedPoint] = []
    actions: list[CitedPoint] = []
    """Those still open."""
    questions: list[CitedPoint] = []
    history: list[CitedPoint] = []
    omitted: int = 0
    """Meetings and lines that did not fit."""
    private: bool = False
    """Whether it draws on anything private."""


def make_brief(
    index: Index, settings: Settings, name: str, since: date, withholds_private: bool
) -> Brief:
    if not any(map(str.isalnum, name := one_line(name))) or len(name) > _LONGEST_NAME:
        raise UsageError("Give the name of one person or project, as in `brief Atlas`.")
    spellings, entries = _spellings_and_entries(index, settings, name)
    entries = [entry for entry in entries if not (entry.private and withholds_private)]
    names = "|".join(re.escape(folded(spelling)) for spelling in spellings)
    pattern = re.compile(rf"(?<![a-z\d])(?:{names})(?![a-z\d])")

    def is_named(*texts: str | None) -> bool:
        return any(pattern.search(folded(text)) for text in texts if text)

    own = [entry for entry in reversed(entries) if is_named(entry.subject, entry.value)]
    covering: dict[str, list[Entry]] = {}
    for entry in *own, *(entry for entry in entries if entry.hidden):
        covering.setdefault(entry.transcript, []).append(entry)
    about = {e.transcript for e in own if e.subject_type == "project" and is_named(e.subject)}
    query = """SELECT DISTINCT transcript FROM files f JOIN passages p ON p.file = f.id
        WHERE p.id IN (SELECT rowid FROM words WHERE words MATCH ?)"""
    mentioning = set(index.column(query, " OR ".join(map(phrase, spellings))))
    brief = Brief(
        name=spellings[0],
        memory=[memory_point(entry) for entry in own if not entry.hidden],
        history=[memory_point(entry) for entry in own if entry.hidden],
    )
    for meeting in meetings(index, withholds_private, since, date.max):
        is_about = is_named(meeting.title) or meeting.transcript in about
        was_there = is_named(*meeting.speakers)
        if is_about or was_there or meeting.transcript in mentioning:
            brief.meetings.append(meeting)
            if len(brief.meetings) > _MEETINGS_FOR_ACTIONS:
                continue
            is_recent = len(brief.meetings) <= RECENT_MEETINGS
            for kind, point in minutes_points(index.vault, meeting):
                is_own = is_about or is_named(point.text, point.owner)
                is_own |= was_there and kind != "actions"
                is_covered = any(_rests_on(point, e) for e in covering.get(point.transcript, ()))
                if is_own and (kind == "actions" or (is_recent and not is_covered)):
                    getattr(brief, kind).append(point)
    if not (brief.meetings or own):
        raise EchoNotesError(
            f"No meeting or memory names {name}. Check the spelling, or try `echo-notes search`."
        )
    private = set(index.column("SELECT path FROM files WHERE private"))
    has_private_meeting = any(meeting.transcript in private for meeting in brief.meetings)
    brief.private = has_private_meeting or any(entry.private for entry in own)
    return _bounded(brief)


def _spellings_and_entries(
    index: Index, settings: Settings, name: str
) -> tuple[list[str], list[Entry]]:
    """Return the name's spellings, the preferred first, and all approved entries, oldest first."""
    if not (workspace := find_workspace(index.vault, settings.memory.folder)):
        return [name], []
    with reading(workspace) as store:
        aliases = {key.partition(":")[2]: own for key, own in store.aliases.names.items()}
        entries = [entry for entry in store.entries() if entry.status == "approved"]
    name = aliases.get(normal_name(name), name)
    others = [other for other, own in aliases.items() if normal_name(own) == normal_name(name)]
    return [name, *others], sorted(entries, key=lambda entry: entry.order)


def memory_point(entry: Entry, colon: str = ": ") -> CitedPoint:
    return CitedPoint(
        text=f"{entry.subject} · {entry.predicate}{colon}{one_line(entry.value)}",
        date=entry.day,
        superseded_on=entry.superseded_on,
        **entry.model_dump(
            include={"quote", "speaker", "start_s", "transcript", "recording", "turn"}
        ),
    )


def _rests_on(point: CitedPoint, entry: Entry) -> bool:
    return bool(point.quote) and (point.quote in entry.quote or entry.quote in point.quote)


def minutes_points(vault: Vault, meeting: ListedMeeting) -> Iterator[tuple[str, CitedPoint]]:
    """Yield a meeting's decisions, open actions and questions, each with its kind."""
    try:
        shown = ShownMinutes.read(TranscriptFile(vault, meeting.transcript))
        if not shown.by_template:
            return
        transcript, done = shown.transcript, done_actions(shown)
    except (EchoNotesError, OSError) as error:
        warn(f"The minutes of {meeting.transcript} are left out. {explain(error)}")
        return
    kinds: tuple[Kind, ...] = "decisions", "actions", "questions"
    found = [(kind, line) for kind in kinds for line in distinct(shown.lines(kind).values())]
    for kind, line in (pair for pair in found if pair[1] not in done):
        place = meeting.model_dump(include={"date", "transcript", "recording"})
        yield kind, CitedPoint(**place, **_of_line(line, transcript))


def _of_line(line: Line, transcript: Transcript) -> dict[str, Any]:
    said = line.evidence[0] if line.evidence else None
    return {
        "text": line.text,
        "quote": said.quote if said else "",
        "speaker": said and transcript.speaker_name(said.speaker_id),
        "start_s": said and said.start_s,
        "turn": said and said.utterance_id,
        "owner": transcript.speaker_name(line.owner_id) or line.owner,
        "due": line.deadline,
        "unverified": bool(line.doubts),
    }


def _bounded(brief: Brief) -> Brief:
    for name, items in brief:
        if isinstance(items, list):
            most = RECENT_MEETINGS if name in ("meetings", "history") else MOST_LINES
            brief.omitted += len(items[most:])
            del items[most:]
    return brief
