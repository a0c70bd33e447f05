"""`brief`: what to know about a person or a project before a call, from minutes and memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.lines import Kind, Line, is_past
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.memory.store.entry import Entry, Mention
from echo_notes.minutes.action_status import distinct, done_actions
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.search.focus import Focus, Records, read_records
from echo_notes.search.library import ListedMeeting
from echo_notes.search.store import Index
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile

RECENT_MEETINGS, MOST_LINES, _MEETINGS_FOR_ACTIONS = 8, 30, 100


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
    due_date: str | None = None
    done: bool = False
    overdue: bool = False
    unverified: bool = False
    superseded_on: str | None = None


class Brief(BaseModel):
    """What is known about a person or project. Each list is newest first."""

    name: str
    meetings: list[ListedMeeting] = []
    memory: list[CitedPoint] = []
    decisions: list[CitedPoint] = []
    actions: list[CitedPoint] = []
    """Those still open, the overdue ones first."""
    questions: list[CitedPoint] = []
    history: list[CitedPoint] = []
    omitted: int = 0
    """Meetings and lines that did not fit."""
    private: bool = False
    """Whether it draws on anything private."""


def make_brief(
    index: Index, settings: Settings, name: str, since: date, withholds_private: bool
) -> Brief:
    records = read_records(index, settings, withholds_private)
    focus, colon = Focus(index, records, name), LABELS[index.vault.notes.label_language]["colon"]
    approved = (entry for entry in reversed(records.entries) if entry.status == "approved")
    own = list(filter(focus.has_entry, approved))
    sources = {entry.transcript for entry in own}
    brief = Brief(
        name=focus.name,
        meetings=[
            meeting
            for meeting in records.meetings
            if meeting.date >= str(since)
            if focus.has_meeting(meeting) or meeting.transcript in sources
        ],
        memory=[memory_point(entry, colon) for entry in own if not entry.hidden],
        history=[memory_point(entry, colon) for entry in own if entry.hidden],
    )
    if not (brief.meetings or own):
        raise EchoNotesError(
            f"No meeting or memory names {name}. Check the spelling, or try `echo-notes search`."
        )
    recent = {meeting.transcript for meeting in brief.meetings[:RECENT_MEETINGS]}
    held = brief.meetings[:_MEETINGS_FOR_ACTIONS]
    for kind, point in own_points(index.vault, records, held, [focus]):
        if kind == "actions" or point.transcript in recent:
            getattr(brief, kind).append(point)
    brief.actions.sort(key=lambda point: not point.overdue)
    private = set(index.column("SELECT path FROM files WHERE private"))
    has_private_meeting = any(meeting.transcript in private for meeting in brief.meetings)
    brief.private = has_private_meeting or any(entry.private for entry in own)
    return _bounded(brief)


def own_points(
    vault: Vault,
    records: Records,
    held: Sequence[ListedMeeting],
    foci: Sequence[Focus],
    with_done: bool = False,
) -> Iterator[tuple[str, CitedPoint]]:
    """Yield the lines of these meetings' minutes that belong to each of `foci`, with their kinds.

    A line that was approved or rejected as memory is left out, unless it is an action.
    """
    reviewed = defaultdict[str, list[Mention]](list)
    for entry in records.entries:
        for said in [entry, *entry.also_said] if entry.status in ("approved", "rejected") else ():
            reviewed[said.transcript].append(said)
    # One quote may bear several lines, of which only some are reviewed.
    pending = {(own.transcript, own.value) for own in records.entries if own.status == "pending"}
    for meeting in held:
        for kind, point in minutes_points(vault, meeting, with_done):
            is_reviewed = any(rests_on(point, said) for said in reviewed[meeting.transcript])
            is_reviewed &= (meeting.transcript, point.text) not in pending
            if belongs(kind, point, foci) and (kind == "actions" or not is_reviewed):
                point.owner = point.owner and records.preferred("person", point.owner)
                yield kind, point


def belongs(kind: str, point: CitedPoint, foci: Sequence[Focus]) -> bool:
    if kind == "actions":
        return all(focus.has_action(point.transcript, point.text, point.owner) for focus in foci)
    return all(focus.has_line(point.transcript, point.text, point.speaker) for focus in foci)


def memory_point(entry: Entry, colon: str = ": ") -> CitedPoint:
    return CitedPoint(
        text=f"{entry.subject} · {entry.predicate}{colon}{one_line(entry.value)}",
        date=entry.day,
        superseded_on=entry.superseded_on,
        **entry.model_dump(
            include={"quote", "speaker", "start_s", "transcript", "recording", "turn"}
        ),
    )


def rests_on(point: CitedPoint, entry: Mention) -> bool:
    return bool(point.quote) and (point.quote in entry.quote or entry.quote in point.quote)


def minutes_points(
    vault: Vault, meeting: ListedMeeting, with_done: bool = False
) -> Iterator[tuple[str, CitedPoint]]:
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
    for kind, line in (pair for pair in found if with_done or pair[1] not in done):
        state = {"done": line in done, "overdue": line not in done and is_past(line.due_date)}
        yield kind, point_of(line, transcript, meeting).model_copy(update=state)


def point_of(line: Line, transcript: Transcript, meeting: ListedMeeting) -> CitedPoint:
    said = line.evidence[0] if line.evidence else None
    return CitedPoint(
        **meeting.model_dump(include={"date", "transcript", "recording"}),
        text=line.text,
        quote=said.quote if said else "",
        speaker=transcript.speaker_name(said.speaker_id) if said else None,
        start_s=said.start_s if said else None,
        turn=said.utterance_id if said else None,
        owner=transcript.speaker_name(line.owner_id) or line.owner,
        due=line.deadline,
        due_date=line.due_date,
        unverified=bool(line.doubts),
    )


def _bounded(brief: Brief) -> Brief:
    for name, items in brief:
        if isinstance(items, list):
            most = RECENT_MEETINGS if name in ("meetings", "history") else MOST_LINES
            brief.omitted += len(items[most:])
            del items[most:]
    return brief
