"""The warm dialogue with the fast model: each turn adds what is new, and its size is bounded."""

from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.wording import LABELS
from echo_notes.recording.meeting.dialogue import (
    Dialogue,
    Hear,
    Reach,
    as_material,
    clipped,
    ignore,
)
from echo_notes.recording.meeting.instructions import background, prompt
from echo_notes.recording.meeting.models import Models
from echo_notes.recording.meeting.record import Meeting
from echo_notes.recording.meeting.retrieval import source_row
from echo_notes.recording.meeting.speech import Speech
from echo_notes.search.searcher import Hit

MOST_CONTEXT_BYTES = 40_000
"""Of a dialogue, with its instructions. A longer one would make each answer slower and dearer."""


class Known(NamedTuple):
    """What the slower paths have found out so far."""

    summary: Sequence[str]
    names: Mapping[str, str]
    findings: Sequence[str]
    """Screenshots and research, oldest first."""


@dataclass
class _Thread:
    """A dialogue, and how much of the meeting it has been told."""

    dialogue: Dialogue
    room: int
    phrases: int = 0
    findings: int = 0
    names: Mapping[str, str] = field(default_factory=dict)
    sources: dict[tuple[str, int, str], int] = field(default_factory=dict)
    offered: dict[int, Hit] = field(default_factory=dict)
    is_new: bool = True

    @property
    def is_full(self) -> bool:
        """A turn takes at most half of the room."""
        return self.dialogue.used_bytes > self.room // 2


class Turns:
    """For one thread at a time."""

    def __init__(self, meeting: Meeting, models: Models, speech: Speech, reach: Reach) -> None:
        self._meeting, self._models, self._speech = meeting, models, speech
        self._reach = models.reach(reach)
        self._labels = LABELS[meeting.vault.notes.label_language]
        self._thread: _Thread | None = None
        self._spare: Future[_Thread] | None = None
        self._starter = ThreadPoolExecutor(1)
        self._exchanges = deque[dict[str, str]](maxlen=2)
        self._sources = 0

    def warm(self) -> None:
        self._thread = self._thread or self._open(is_warmed=True)

    def take(
        self, request: str, hits: Sequence[Hit], known: Known, hear: Hear
    ) -> tuple[str, Mapping[int, Hit]]:
        """The reply, and the sources that it may cite."""
        thread = self._current()
        try:
            reply = thread.dialogue.say(f"{self._news(thread, hits, known)}\n\n{request}", hear)
        except BaseException:
            # The next one starts over, so nothing that this one was told is lost.
            self._thread = None
            thread.dialogue.close()
            raise
        self._exchanges.append({"request": request, "reply": reply})
        if self._models.program and thread.dialogue.used_bytes > thread.room // 4:
            self._spare = self._spare or self._starter.submit(self._open, True)
        return reply, thread.offered

    def close(self) -> None:
        spare = self._spare
        if self._thread:
            self._thread.dialogue.close()
        if spare and spare.done() and not spare.exception():
            spare.result().dialogue.close()

    def _current(self) -> _Thread:
        if self._thread and self._thread.is_full:
            self._thread.dialogue.close()
            self._thread = None
        if not self._thread and (spare := self._spare):
            self._spare = None
            with suppress(EchoNotesError, OSError):
                self._thread = spare.result()
        self._thread = self._thread or self._open(is_warmed=False)
        return self._thread

    def _open(self, is_warmed: bool) -> _Thread:
        models, record = self._models, self._meeting.read()
        room = min(MOST_CONTEXT_BYTES, models.room("fast"))
        context = background(self._meeting, room // 4, models.is_embedded("fast"))
        instructions = prompt(
            "live",
            you=self._labels["you"],
            code=self._reach.code,
            names_folder=bool(models.program),
            background=as_material(**context, title=record.title, invited=record.attendees[:30]),
        )
        dialogue = models.open("fast", instructions, self._reach)
        try:
            if is_warmed:
                dialogue.say(prompt("warm"), ignore)
        except BaseException:
            dialogue.close()
            raise
        return _Thread(dialogue, room - len(instructions.encode()))

    def _news(self, thread: _Thread, hits: Sequence[Hit], known: Known) -> str:
        share, end = thread.room // 20, self._speech.catch_up()
        said = self._speech.between(thread.phrases, end, 4 * share, known.names)
        sides = [self._labels["you"], self._labels["participant"].format(number="").strip()]
        guesses = sorted(self._speech.unconfirmed().items())
        exchanges = [
            {key: clipped(text, share // 4) for key, text in own.items()} for own in self._exchanges
        ]
        findings = known.findings[thread.findings :][-3:]
        material = as_material(
            summary_so_far=not said.is_whole and clipped("\n".join(known.summary), share),
            earlier_exchanges=thread.is_new and exchanges,
            names={old: new for old, new in known.names.items() if thread.names.get(old) != new},
            sources=self._new_sources(thread, hits, 2 * share),
            findings=[clipped(text, 3 * share // 2 // len(findings)) for text in findings],
            speech=said.lines,
            unconfirmed=[f"{sides[side]}: {text[-300:]}" for side, text in guesses],
        )
        thread.phrases, thread.findings = end, len(known.findings)
        thread.names, thread.is_new = dict(known.names), False
        return material

    def _new_sources(self, thread: _Thread, hits: Sequence[Hit], room: int) -> list[str]:
        rows = []
        for hit in hits:
            key, row = (hit.path, hit.line, hit.plain), source_row(self._sources + 1, hit)
            if key not in thread.sources and len(row.encode()) <= room:
                self._sources += 1
                thread.sources[key], thread.offered[self._sources] = self._sources, hit
                room -= len(row.encode())
                rows.append(row)
        return rows
