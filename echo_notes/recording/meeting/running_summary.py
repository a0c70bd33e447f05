"""Keeps the running summary and suggests names, from the speech since its last look."""

from pydantic import BaseModel

from echo_notes.core.lines import Kind
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import assemble
from echo_notes.minutes.builtin import select_lines
from echo_notes.recording.meeting.call_transcript import CallTranscript, text_of
from echo_notes.recording.meeting.dialogue import as_material
from echo_notes.recording.meeting.instructions import prompt
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.names import Guess, introduced, plausible
from echo_notes.recording.meeting.pages import generated_text, write_running_summary
from echo_notes.recording.meeting.record import RUNNING_SUMMARY, Meeting, MeetingRecord, SpeakerName
from echo_notes.vault.blocks import unescape
from echo_notes.vault.privacy import private_files
from echo_notes.vault.turns import is_numbered

MOST_POINTS = 12
_STRETCH_PHRASES, _POINT_CHARACTERS, _MOST_SPEECH_BYTES = 150, 240, 24_000
_KINDS: tuple[Kind, ...] = "questions", "actions", "decisions"


class _Notes(BaseModel):
    summary: list[str]
    names: list[Guess] = []


class RunningSummary:
    def __init__(self, meeting: Meeting, models: MeetingModels, speech: CallTranscript) -> None:
        self._meeting, self._models, self._speech = meeting, models, speech
        self._read = self._stretch = 0
        self._settled: list[str] = []
        written = generated_text(meeting.file(RUNNING_SUMMARY)).splitlines()
        self.points = [unescape(line[2:]) for line in written if line.startswith("- ")]

    def catch_up(self) -> None:
        """Update the summary and names. If the model fails, its next try gets this speech too."""
        if (end := self._speech.catch_up()) == self._read:
            return
        record, phrases = self._meeting.read(), self._speech.phrases[self._read : end]
        turns = [(phrase.speaker, text_of(phrase)) for phrase in phrases]
        said = " ".join(text for _, text in turns)
        self._suggest(introduced(turns), said, record)
        if self._may_ask(record):
            notes = self._ask(end, record)
            self._suggest(notes.names, said, record)
            points = notes.summary or self.points
        else:
            points = self._select(end)
        lines = filter(None, (one_line(point)[:_POINT_CHARACTERS] for point in points))
        self.points, self._read = list(dict.fromkeys(lines))[-MOST_POINTS:], end
        if self.points:
            write_running_summary(self._meeting, self.points)

    def _may_ask(self, record: MeetingRecord) -> bool:
        """Whether to use the model: not on own hardware, which answers need, nor if private."""
        if not self._models.has("fast") or self._models.is_on_own_hardware("fast"):
            return False
        vault = self._meeting.vault
        is_there = vault.path(record.transcript).is_file()
        return not (is_there and private_files(vault, [record.transcript]))

    def _ask(self, end: int, record: MeetingRecord) -> _Notes:
        instructions = prompt("scribe", most=MOST_POINTS)
        room = min(_MOST_SPEECH_BYTES, self._models.room("fast", instructions) // 2)
        locked = {label: own.name for label, own in record.names.items() if own.is_locked}
        material = as_material(
            summary=self.points,
            invited=record.attendees[:30],
            # A little of the earlier speech, since a name is often said just before its turn.
            speech=self._speech.between(self._read - 2, end, room, locked).lines,
        )
        return self._models.ask("fast", instructions, material, _Notes)

    def _select(self, end: int) -> list[str]:
        """Pick points by rules from the latest speech, keeping earlier decisions and actions."""
        while True:
            last = min(end, self._stretch + _STRETCH_PHRASES)
            lines = select_lines(assemble("", self._speech.phrases[self._stretch : last], 0))
            if last == end:
                latest = [line.text for kind in _KINDS for line in lines[kind][-3:]]
                return self._settled + latest
            binding = [line.text for kind in _KINDS[1:] for line in lines[kind]]
            self._settled, self._stretch = (self._settled + binding)[-MOST_POINTS:], last

    def _suggest(self, guesses: list[Guess], said: str, record: MeetingRecord) -> None:
        unnamed = filter(is_numbered, list(self._speech.speakers))
        found = plausible(guesses, unnamed, said, record.attendees)
        suggested = {label: SpeakerName(name=name) for label, name in found.items()}

        def with_suggested(now: MeetingRecord) -> dict[str, object]:
            locked = {label: own for label, own in now.names.items() if own.is_locked}
            return {"names": now.names | suggested | locked}

        if suggested:
            self._meeting.change(with_suggested)
