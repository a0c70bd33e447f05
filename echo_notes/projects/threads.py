"""`thread` and `actions`: the dated, cited history of a matter, and what is still to be done."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.wording import LABELS
from echo_notes.memory.extract.by_hand import is_decision, kind_of
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.relations import HIDING
from echo_notes.projects.updates import ActionUpdate
from echo_notes.search.briefing import CitedPoint, memory_point, own_points, rests_on
from echo_notes.search.focus import Focus, FocusType, Records
from echo_notes.search.library import ListedMeeting
from echo_notes.search.periods import Period
from echo_notes.search.store import Index
from echo_notes.text.terms import terms

MOST_MEETINGS = 200
_SAME_TERMS = 0.7
EventKind = Literal["decided", "noted", "changed", "action", "question"]
_KINDS: dict[str, EventKind] = {
    "decisions": "decided",
    "actions": "action",
    "questions": "question",
}


class UnknownNameError(EchoNotesError):
    """Nothing in the vault is about the name that was asked for."""


class Event(CitedPoint):
    kind: EventKind
    memory_id: str | None = None
    unreviewed: bool = False
    """A decision of the minutes that is not approved as memory."""
    replaced: list[CitedPoint] = []


class Thread(BaseModel):
    """The history of a person, project or topic, oldest first."""

    name: str
    type: FocusType
    events: list[Event]
    overdue: list[CitedPoint]
    omitted: int
    """Older meetings that were not read."""


class OpenActions(BaseModel):
    actions: list[CitedPoint]
    """By due date, and then by the day on which they were said."""
    updates: list[ActionUpdate] = []
    """What later meetings seem to say of them."""
    omitted: int
    """Older meetings that were not read."""


def make_thread(
    index: Index, records: Records, focus: Focus, days: Period, within: Focus | None = None
) -> Thread:
    """Make the thread of `focus`, or of only the part that also belongs to the project `within`."""
    foci, (first, last) = [focus, *filter(None, [within])], map(str, days)
    held = _meetings(records, foci, days)
    events = [
        Event(
            **dict(point),
            kind=_KINDS[kind],
            unreviewed=kind == "decisions" and records.inbox is not None,
        )
        for kind, point in own_points(index.vault, records, held[:MOST_MEETINGS], foci, True)
    ]
    actions = defaultdict[str, list[Event]](list)
    for event in events:
        actions[event.transcript] += [event] if event.kind == "action" else []
    events = [
        event
        for event in events
        if event.kind != "decided" or not any(_is_same(event, a) for a in actions[event.transcript])
    ]
    colon = LABELS[index.vault.notes.label_language]["colon"]
    approved = {entry.id: entry for entry in records.entries if entry.status == "approved"}
    for entry in _with_changes(approved, foci):
        if not first <= entry.first_said.day <= last:
            continue
        event = _event(entry, approved, focus, colon, last)
        if action := _action_of(entry, actions):
            action.memory_id, action.replaced = entry.id, action.replaced + event.replaced
            action.superseded_on = action.superseded_on or event.superseded_on
        else:
            events.append(event)
    if not (events or held):
        raise UnknownNameError(
            f"No meeting or memory names {focus.name}. "
            "Check the spelling, or try `echo-notes search`."
        )
    times = {meeting.transcript: meeting.time for meeting in records.meetings}
    events.sort(
        key=lambda own: (
            *(own.date, times.get(own.transcript, "~"), own.transcript),
            *(own.start_s or 0, own.kind, own.text),
        )
    )
    return Thread(
        name=focus.name,
        type=focus.type,
        events=events,
        overdue=_by_due_date([event for event in events if event.overdue]),
        omitted=len(held[MOST_MEETINGS:]),
    )


def open_actions(
    index: Index, records: Records, foci: list[Focus], days: Period, only_overdue: bool
) -> OpenActions:
    """List the open actions that belong to each of `foci`."""
    held = _meetings(records, foci, days)
    points = own_points(index.vault, records, held[:MOST_MEETINGS], foci)
    found = [own for kind, own in points if kind == "actions" and (own.overdue or not only_overdue)]
    return OpenActions(actions=_by_due_date(found), omitted=len(held[MOST_MEETINGS:]))


def _meetings(records: Records, foci: list[Focus], days: Period) -> list[ListedMeeting]:
    return [
        meeting
        for meeting in records.meetings
        if str(days.first) <= meeting.date <= str(days.last)
        if all(focus.has_meeting(meeting) for focus in foci)
    ]


def _by_due_date(actions: list[CitedPoint]) -> list[CitedPoint]:
    return sorted(
        actions, key=lambda own: (own.due_date or "~", own.date, own.transcript, own.start_s or 0)
    )


def _is_same(decision: CitedPoint, action: CitedPoint) -> bool:
    """One sentence may hold both a decision and another task, so the words must agree too."""
    is_same_quote = bool(decision.quote and action.quote) and (
        decision.quote in action.quote or action.quote in decision.quote
    )
    return is_same_quote and _says(decision.text, action)


def _action_of(entry: Entry, actions: dict[str, list[Event]]) -> Event | None:
    """Find the action of the minutes that is the same commitment, wherever each quotes it."""
    for said in entry, *entry.also_said:
        for action in actions.get(said.transcript, ()):
            is_quoted, is_said = rests_on(action, said), _says(entry.value, action)
            is_owners = bool(action.owner) and action.owner in (entry.subject, said.speaker)
            if (is_quoted and not is_decision(entry.predicate)) or (
                is_said and (is_quoted or is_owners)
            ):
                return action
    return None


def _says(text: str, action: CitedPoint) -> bool:
    """Whether a text says little more than an action, with its owner and due date."""
    own = terms(text)
    shared = own & terms(f"{action.text} {action.owner or ''} {action.due or ''}")
    return len(shared) >= _SAME_TERMS * max(1, len(own), len(terms(action.text)))


def _with_changes(approved: dict[str, Entry], foci: list[Focus]) -> Iterator[Entry]:
    """Yield the entries that belong, with those that replaced them or that they replaced."""
    waiting = [own for own in approved.values() if all(focus.has_entry(own) for focus in foci)]
    seen = {entry.id for entry in waiting}
    while waiting:
        yield (entry := waiting.pop())
        ends = {link.other.id for link in entry.relations if link.type in HIDING}
        new = (ends - seen) & approved.keys()
        waiting += [approved[end] for end in new]
        seen |= new


def _event(entry: Entry, approved: dict[str, Entry], focus: Focus, colon: str, last: str) -> Event:
    def point(own: Entry) -> CitedPoint:
        made = memory_point(own.model_copy(update=dict(own.first_said)))
        subject = "" if own.filed_by_meeting or own.subject == focus.name else own.subject
        kind = "" if is_decision(own.predicate) else kind_of(own.predicate)
        label = " · ".join(filter(None, [subject, kind]))
        made.text = f"{label}{colon}{own.value}" if label else own.value
        if (made.superseded_on or "") > last:
            made.superseded_on = None
        return made

    links = (link for link in entry.relations if link.is_source and link.type in HIDING)
    replaced = [approved[link.other.id] for link in links if link.other.id in approved]
    return Event(
        **dict(point(entry)),
        kind="changed" if replaced else "decided" if is_decision(entry.predicate) else "noted",
        memory_id=entry.id,
        replaced=[point(own) for own in sorted(replaced, key=lambda own: own.order)],
    )
