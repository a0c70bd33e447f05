"""Entries: a package's assertions with their reviews, current names and relations applied."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from echo_notes.core.evidence import Evidence, holds_quote
from echo_notes.core.lines import Line
from echo_notes.core.strings import one_line
from echo_notes.memory.store.claim import Category, SubjectType
from echo_notes.memory.store.origin import Origin
from echo_notes.memory.store.package import Assertion, Package, review_path
from echo_notes.memory.store.relations import HIDING, RelationType
from echo_notes.memory.store.reviews import Filing, Review
from echo_notes.memory.store.series import series_name
from echo_notes.memory.store.subjects import Subject, is_unnamed, resolve, speaker_subject
from echo_notes.memory.store.system_files import Aliases
from echo_notes.memory.store.workspace import Workspace
from echo_notes.minutes.action_status import share_quote
from echo_notes.minutes.merge import role_of

EntryStatus = Literal["pending", "approved", "rejected", "repeat", "outdated"]
"""The last two are pending in their sidecars, but need no review."""
_SECTIONS = {"decision": "decisions", "goal": "actions"}
_OF_MEETING = ("project", "meeting")


class Mention(BaseModel):
    """One time that something was said. Paths are relative to the vault."""

    id: str
    observed_at: str
    quote: str
    speaker: str | None
    start_s: float | None
    end_s: float | None
    transcript: str
    recording: str | None
    candidate: str
    review: str
    private: bool
    turn: str | None = None

    @property
    def day(self) -> str:
        return self.observed_at[:10]

    @property
    def moment(self) -> str:
        """The time of the recording, in a form that sorts."""
        try:
            time = datetime.fromisoformat(self.observed_at)
        except ValueError:
            return self.observed_at
        return (time.astimezone(UTC) if time.tzinfo else time).strftime("%Y-%m-%dT%H:%M:%S")

    @property
    def order(self) -> str:
        return f"{self.moment} {self.start_s or 0:09.3f} {self.id}"


class RelationLink(BaseModel):
    """A relation that is in force, seen from one of its ends."""

    id: str
    type: RelationType
    is_source: bool
    other: Mention
    other_value: str | None
    """None if the other end is itself hidden."""


class Entry(Mention):
    status: EntryStatus
    subject: str
    subject_type: SubjectType
    predicate: str
    value: str
    original_value: str
    note: str
    category: Category
    topic: str | None
    confidence: float
    assertion_id: str
    recording_id: str
    filed_by_meeting: bool
    """It is about the project of a meeting that has none, so its subject is no real project."""
    series: str = ""
    """For such an entry, the series that the meeting's title names."""
    proposed_as: tuple[str, str] | None = None
    """Its `scope` and predicate before the user changed either."""
    project: str | None = None
    """The project of its meeting, by its preferred name."""
    short_term: bool
    """In the plugin's `working` tier, which profiles leave out."""
    valid: str | None
    done: bool
    """A commitment whose action was ticked."""
    quote_is_gone: bool
    reopened: bool = False
    """Approved, and pending again because its quote has since been corrected."""
    is_withdrawn: bool = False
    """Pending, and its line has been deleted from the minutes."""
    hidden: bool = False
    """Superseded or invalidated."""
    repeat_of: str | None = None
    also_said: list[Mention] = []
    relations: list[RelationLink] = []

    @property
    def subject_key(self) -> str:
        return Subject(self.subject_type, self.subject).key

    @property
    def scope(self) -> str:
        # Meetings that have no project may still say the same.
        return "" if self.filed_by_meeting else self.subject_key

    @property
    def is_shown(self) -> bool:
        return self.status == "approved" and not self.hidden

    @property
    def superseded_on(self) -> str | None:
        hiding = (link for link in self.relations if link.type in HIDING and not link.is_source)
        return min((link.other.day for link in hiding), default=None)

    @property
    def first_said(self) -> Mention:
        return min([self, *self.also_said], key=lambda mention: mention.order)

    @property
    def last_said(self) -> Mention:
        return max([self, *self.also_said], key=lambda mention: mention.order)

    @property
    def touches_private(self) -> bool:
        others = [*self.also_said, *(link.other for link in self.relations)]
        return self.private or any(other.private for other in others)


def read_entries(
    workspace: Workspace,
    aliases: Aliases,
    candidate: str,
    package: Package,
    reviews: dict[str, Review],
    origin: Origin,
    private: bool,
) -> list[Entry]:
    transcript, source = origin.transcript, package.source
    recording_id = source.recording_id or source.transcript_path
    project = (
        origin.project and resolve(workspace, aliases, Subject("project", origin.project)).name
    )
    entries = []
    for assertion in {assertion.id: assertion for assertion in package.assertions}.values():
        review, evidence = reviews.get(assertion.id), _evidence(assertion, origin)
        speaker = assertion.speaker
        if transcript and evidence:
            speaker = transcript.speaker_name(evidence.speaker_id)
        elif transcript and (turn := origin.utterances.get(assertion.utterance_id or "")):
            speaker = transcript.speaker_name(turn.speaker_id)
        if assertion.subject_origin in _OF_MEETING:
            subject, is_unfiled = _meetings_project(workspace, aliases, assertion, origin)
        else:
            named = _subject(workspace, assertion, origin, speaker, recording_id)
            subject = resolve(workspace, aliases, named)
            is_unfiled = subject == Subject("project", workspace.words["no_project"])
        filing = (review and review.filing) or Filing()
        proposed_as = ("" if is_unfiled else subject.key), assertion.predicate
        if filing.subject_type:
            chosen = Subject(filing.subject_type, filing.subject_name or "")
            subject, is_unfiled = resolve(workspace, aliases, chosen), False
        promise = [evidence] if evidence and assertion.memory_type == "goal" else []
        tier = (review and review.effective_tier) or assertion.proposed_tier
        status = review.status if review else "pending"
        # The plugin's quotes have no place, and may never have been in the speech.
        is_corrected = bool(transcript and assertion.utterance_id and not evidence)
        reopened = is_corrected and status == "approved" and not (review and review.without_quote)
        value: str | None = review.effective_value if review else assertion.value
        if status == "pending" and value == assertion.value:
            value = _edited_value(assertion, origin, is_corrected)
        entries.append(
            Entry(
                id=assertion.id,
                observed_at=origin.recorded_at or assertion.observed_at,
                quote=assertion.evidence_quote,
                speaker=speaker,
                start_s=evidence.start_s if evidence else assertion.start_seconds,
                end_s=evidence.end_s if evidence else assertion.end_seconds,
                transcript=origin.file.path,
                turn=evidence and evidence.utterance_id,
                recording=origin.recording or None,
                candidate=candidate,
                review=review_path(candidate),
                private=private,
                status="pending" if reopened else status,
                is_withdrawn=value is None,
                subject=one_line(subject.name),
                subject_type=subject.type,
                predicate=filing.predicate or assertion.predicate,
                value=value or assertion.value,
                original_value=assertion.value,
                note=review.note if review else "",
                category=filing.category or assertion.category,
                topic=assertion.topic,
                confidence=assertion.confidence,
                assertion_id=assertion.id,
                recording_id=recording_id,
                filed_by_meeting=is_unfiled,
                series=origin.series if is_unfiled else "",
                proposed_as=proposed_as if filing != Filing() else None,
                project=project,
                short_term=tier == "working",
                valid=_validity(assertion, review),
                done=any(share_quote(promise, action.evidence) for action in origin.closed),
                quote_is_gone=bool(transcript and not evidence),
                reopened=reopened,
            )
        )
    return entries


def _evidence(assertion: Assertion, origin: Origin) -> Evidence | None:
    """Locate the quote in the current transcript. The plugin stores no position at all."""
    if not origin.transcript:
        return None
    utterance = origin.utterances.get(assertion.utterance_id or "")
    if utterance and holds_quote(utterance, assertion.evidence_quote):
        return Evidence(
            recording_id=origin.transcript.recording_id,
            utterance_id=utterance.id,
            speaker_id=utterance.speaker_id,
            quote=assertion.evidence_quote,
            start_s=assertion.start_seconds or utterance.start_s,
            end_s=assertion.end_seconds or utterance.end_s,
        )
    return origin.quotes.locate(assertion.evidence_quote) if origin.quotes else None


def _meetings_project(
    workspace: Workspace, aliases: Aliases, assertion: Assertion, origin: Origin
) -> tuple[Subject, bool]:
    """Return the project of an assertion's meeting, and whether the meeting lacks one."""
    stored, none = Subject("project", assertion.subject_name), workspace.words["no_project"]
    if origin.project:
        return resolve(workspace, aliases, Subject("project", origin.project)), False
    if assertion.subject_origin == "project":
        is_kept = not origin.transcript and stored.name != none
        return (
            (resolve(workspace, aliases, stored), False)
            if is_kept
            else (Subject("project", none), True)
        )
    # An earlier release named it after the meeting. What the user did under that name holds.
    if stored.key in aliases.names or not origin.transcript:
        return resolve(workspace, aliases, stored), False
    return Subject("project", stored.name if series_name(stored.name) else none), True


def _subject(
    workspace: Workspace, assertion: Assertion, origin: Origin, speaker: str | None, recording: str
) -> Subject:
    name = assertion.subject_name
    if assertion.subject_origin == "speaker" and origin.transcript:
        if assertion.subject_speaker_id:
            speaker = origin.transcript.speaker_name(assertion.subject_speaker_id) or name
        return speaker_subject(workspace, speaker, origin.title, recording)
    if assertion.subject_type == "person" and is_unnamed(name):
        return speaker_subject(workspace, name, origin.title, recording)
    return Subject(assertion.subject_type, name)


def _validity(assertion: Assertion, review: Review | None) -> str | None:
    for period in review, assertion.temporal:
        if period and (period.valid_from or period.valid_until):
            return f"{period.valid_from or '…'} – {period.valid_until or '…'}"
    return None


def _edited_value(assertion: Assertion, origin: Origin, is_corrected: bool) -> str | None:
    """Return a pending value as edited in the minutes or transcript, or None if it was deleted."""
    if not (origin.transcript and assertion.utterance_id):
        return assertion.value
    said = Evidence(
        recording_id=origin.transcript.recording_id,
        utterance_id=assertion.utterance_id,
        speaker_id=assertion.speaker_id,
        quote=assertion.evidence_quote,
        start_s=assertion.start_seconds or 0,
        end_s=assertion.end_seconds or 0,
    )
    line = Line(text=assertion.value, evidence=(said,))
    line = origin.reviser.line(line, {}) if is_corrected else line
    if not (section := _SECTIONS.get(assertion.memory_type or "")):
        return line.text
    quotes = said, *line.evidence
    if not origin.edits.removed.isdisjoint(role_of(section, own.quote) for own in quotes):
        reworded = (own for own in origin.edits.own if share_quote(quotes, own.evidence[:1]))
        return next(
            (f"{own.text} ({own.deadline})" if own.due else own.text for own in reworded), None
        )
    return line.text
