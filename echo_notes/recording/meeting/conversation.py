"""The warm dialogue with the fast model: each turn adds what is new, and its size is bounded."""

from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.wording import LABELS
from echo_notes.recording.meeting.call_transcript import CallTranscript
from echo_notes.recording.meeting.dialogue import (
    Access,
    Dialogue,
    OnText,
    as_material,
    clipped,
    ignore,
)
from echo_notes.recording.meeting.instructions import context_files, prompt
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.record import Meeting
from echo_notes.recording.meeting.retrieval import source_row
from echo_notes.search.searcher import Hit

MOST_CONTEXT_BYTES = 40_000
"""Of a dialogue, with its instructions. A longer one would make each answer slower and dearer."""


class CallNotes(NamedTuple):
    """What the slower paths have found out so far."""

    summary: Sequence[str]
    names: Mapping[str, str]
    findings: Sequence[str]
    """Screenshots and research, oldest first."""


@dataclass
class _OpenDialogue:
    """A dialogue, and how much of the meeting it has been told."""

    dialogue: Dialogue
    room: int
    phrases: int = 0
    findings: int = 0
    names: Mapping[str, str] = field(default_factory=dict)
    sources: set[tuple[str, int, str]] = field(default_factory=set)
    offered: dict[int, Hit] = field(default_factory=dict)
    is_new: bool = True

    @property
    def is_full(self) -> bool:
        """Whether a further turn, which takes at most half of the room, might not fit."""
        return self.dialogue.used_bytes > self.room // 2


class Conversation:
    """The fast model's dialogue, replaced when it is full. For one thread at a time."""

    def __init__(
        self, meeting: Meeting, models: MeetingModels, speech: CallTranscript, access: Access
    ) -> None:
        self._meeting, self._models, self._speech = meeting, models, speech
        self._access = models.access(access)
        self._labels = LABELS[meeting.vault.notes.label_language]
        self._active: _OpenDialogue | None = None
        self._spare: Future[_OpenDialogue] | None = None
        self._starter = ThreadPoolExecutor(1)
        self._exchanges = deque[dict[str, str]](maxlen=2)
        self._sources = 0

    def warm(self) -> None:
        self._active = self._active or self._open(is_warmed=True)

    def take(
        self, request: str, hits: Sequence[Hit], notes: CallNotes, on_text: OnText
    ) -> tuple[str, Mapping[int, Hit]]:
        """Send a request with what is new. Returns the reply, and the sources it may cite."""
        current = self._current()
        try:
            reply = current.dialogue.say(
                f"{self._new_material(current, hits, notes)}\n\n{request}", on_text
            )
        except BaseException:
            # The next one starts over, so nothing that this one was told is lost.
            self._active = None
            current.dialogue.close()
            raise
        self._exchanges.append({"request": request, "reply": reply})
        if self._models.program and current.dialogue.used_bytes > current.room // 4:
            self._spare = self._spare or self._starter.submit(self._open, True)
        return reply, current.offered

    def close(self) -> None:
        spare = self._spare
        if self._active:
            self._active.dialogue.close()
        if spare and spare.done() and not spare.exception():
            spare.result().dialogue.close()

    def _current(self) -> _OpenDialogue:
        if self._active and self._active.is_full:
            self._active.dialogue.close()
            self._active = None
        if not self._active and (spare := self._spare):
            self._spare = None
            with suppress(EchoNotesError, OSError):
                self._active = spare.result()
        self._active = self._active or self._open(is_warmed=False)
        return self._active

    def _open(self, is_warmed: bool) -> _OpenDialogue:
        models, record = self._models, self._meeting.read()
        room = min(MOST_CONTEXT_BYTES, models.room("fast"))
        context = context_files(self._meeting, room // 4, models.is_embedded("fast"))
        instructions = prompt(
            "live",
            you=self._labels["you"],
            code=self._access.code,
            names_folder=bool(models.program),
            background=as_material(**context, title=record.title, invited=record.attendees[:30]),
        )
        dialogue = models.open("fast", instructions, self._access)
        try:
            if is_warmed:
                dialogue.say(prompt("warm"), ignore)
        except BaseException:
            dialogue.close()
            raise
        return _OpenDialogue(dialogue, room - len(instructions.encode()))

    def _new_material(self, current: _OpenDialogue, hits: Sequence[Hit], notes: CallNotes) -> str:
        share, end = current.room // 20, self._speech.catch_up()
        said = self._speech.between(current.phrases, end, 4 * share, notes.names)
        sides = [self._labels["you"], self._labels["participant"].format(number="").strip()]
        guesses = sorted(self._speech.unconfirmed().items())
        exchanges = [
            {key: clipped(text, share // 4) for key, text in own.items()} for own in self._exchanges
        ]
        findings = notes.findings[current.findings :][-3:]
        material = as_material(
            summary_so_far=not said.is_whole and clipped("\n".join(notes.summary), share),
            earlier_exchanges=current.is_new and exchanges,
            names={old: new for old, new in notes.names.items() if current.names.get(old) != new},
            sources=self._new_sources(current, hits, 2 * share),
            findings=[clipped(text, 3 * share // 2 // len(findings)) for text in findings],
            speech=said.lines,
            unconfirmed=[f"{sides[side]}: {text[-300:]}" for side, text in guesses],
        )
        current.phrases, current.findings = end, len(notes.findings)
        current.names, current.is_new = dict(notes.names), False
        return material

    def _new_sources(self, current: _OpenDialogue, hits: Sequence[Hit], room: int) -> list[str]:
        rows = []
        for hit in hits:
            key, row = (hit.path, hit.line, hit.plain), source_row(self._sources + 1, hit)
            if key not in current.sources and len(row.encode()) <= room:
                self._sources += 1
                current.sources.add(key)
                current.offered[self._sources] = hit
                room -= len(row.encode())
                rows.append(row)
        return rows
