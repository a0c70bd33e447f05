"""What follows a meeting, step by step. Each is noted in its record, so a retry goes on from it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from echo_notes.core.errors import about
from echo_notes.core.lines import Kind, Line
from echo_notes.core.progress import report
from echo_notes.core.strings import as_list
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import read_text, update
from echo_notes.editing.propagation import follow_edits
from echo_notes.minutes.builtin import select_lines
from echo_notes.minutes.digest.stored import read_digests
from echo_notes.minutes.titles import plain_title
from echo_notes.models.llm.windows import windows
from echo_notes.recording.meeting import context, names
from echo_notes.recording.meeting.dialogue import as_material
from echo_notes.recording.meeting.instructions import prompt
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.pages import BLOCK, generated_text, render_page, words
from echo_notes.recording.meeting.record import CHAT, SUMMARY, Meeting
from echo_notes.vault.blocks import escape, unescape
from echo_notes.vault.citations import Moment, moment_link
from echo_notes.vault.details import offer_details
from echo_notes.vault.links import format_link
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY, private_files
from echo_notes.vault.properties import Bare, Value, write_properties
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.turns import is_numbered

_SECTIONS: tuple[Kind, ...] = "summary", "decisions", "actions", "questions", "risks"
_ROLLED: dict[str, Kind] = {"state": "summary", **{kind: kind for kind in _SECTIONS[1:4]}}
_STATE_LINES, _TITLE_CHARACTERS = 3, 70


class _Outdated(BaseModel):
    outdated: list[int]


@dataclass(frozen=True)
class WrapUp:
    meeting: Meeting
    file: TranscriptFile
    models: MeetingModels

    def note_recording(self) -> None:
        """Save the recording's id and paths, for `forget` and for later meetings."""
        recording_id, recording = self.file.read().recording_id, self.file.recording_path()
        self.meeting.set(recording_id=recording_id, recording=recording, transcript=self.file.path)

    def settle_names(self) -> None:
        file, record = self.file, self.meeting.read()
        if record.people is not None:
            return
        if locked := names.locked_names(record.names, file.read()):
            names.give_locked(file, locked)
            follow_edits(file, self.models.settings)
        transcript = file.read()
        if unnamed := list(filter(is_numbered, transcript.speakers.values())):
            turns = [(transcript.speaker_name(u.speaker_id), u.text) for u in transcript.utterances]
            guesses, said = names.introduced(turns), " ".join(text for _, text in turns)
            invited = record.attendees or as_list(file.properties().get("attendees"))
            if self.models.has_outside("heavy") and transcript.utterances:
                suggested = [own.name for own in record.names.values() if not own.is_locked]
                known = {"unnamed": unnamed, "invited": invited[:30], "suggested": suggested}
                instructions = prompt("names")
                room = self.models.room("heavy", instructions) * 3 // 4
                speech = [part.text for part in windows(transcript, "", room, room)][:1]
                material = as_material(**known, speech=speech)
                guesses[:0] = self.models.ask("heavy", instructions, material, names.Guesses).names
            names.give_guessed(file, names.plausible(guesses, unnamed, said, invited))
        spoke = file.read().speakers.values()
        self.meeting.set(people=tuple(n for n in spoke if not (is_numbered(n) or n in names.YOU)))

    def write_summary(self) -> None:
        meeting, transcript = self.meeting, self.file.read()
        if (record := meeting.read()).summary is None:
            title, lines = _summary(self.file, transcript)
            own = record.title or str(self.file.properties().get("title", ""))
            meeting.set(title=own or title[:_TITLE_CHARACTERS].strip(), summary=lines)
        if not generated_text(meeting.file(SUMMARY)):
            meeting.rename_after_title()
            self._draw_summary(transcript)

    def roll_up(self) -> None:
        meeting, record = self.meeting, self.meeting.read()
        if record.is_rolled_up or not (path := meeting.context):
            return
        if self.file.is_private():
            report(f"{self.file.path} is private, so nothing of it goes into {path}.")
            return
        file, own, transcript = meeting.vault.path(path), words(meeting.vault), self.file.read()
        day = format_link(meeting.vault, meeting.path(SUMMARY), path, record.started_at[:10])
        new = {
            section: [
                f"{self._line(line, transcript, path)} · {day}"
                for line in (record.summary or {}).get(kind, [])
                if line.evidence and not line.doubts
            ][: _STATE_LINES if section == "state" else context.MOST_LINES[section]]
            for section, kind in _ROLLED.items()
        }
        outdated = self._outdated(path, [line for lines in new.values() for line in lines])

        def change(text: str) -> str:
            text = context.rolled_up(text, record.id, new, outdated, own)
            return context.with_people(text, record.people or (), own["people"])

        update(file, change)
        meeting.set(is_rolled_up=True)

    def _draw_summary(self, transcript: Transcript) -> None:
        meeting, record, vault = self.meeting, self.meeting.read(), self.meeting.vault
        path, own, lines = meeting.path(SUMMARY), words(vault), record.summary or {}
        targets = {self.file.path: own["transcript"], meeting.path(CHAT): own["chat"]}
        targets |= {meeting.context: meeting.project or ""} if meeting.context else {}
        body = render_page(
            "summary",
            title=record.title or own["untitled"],
            links=[
                format_link(vault, target, path, escape(text))
                for target, text in targets.items()
                if vault.path(target).exists()
            ],
            people=record.people,
            sections=[
                (own[kind], [self._line(line, transcript, path) for line in lines.get(kind, [])])
                for kind in _SECTIONS
            ],
            words=own,
            labels=LABELS[vault.notes.label_language],
        )
        properties: dict[str, Value] = {
            "date": Bare(record.started_at[:10]),
            "project": meeting.project,
            HOLDS_PRIVATE_KEY: Bare("true") if self.file.is_private() else None,
        }
        update(vault.path(path), lambda text: BLOCK.write(write_properties(text, properties), body))
        offer_details(self.file, record.title, project=meeting.project)

    def _line(self, line: Line, transcript: Transcript, note: str) -> str:
        vault, recording = self.meeting.vault, self.file.find_recording()
        text = escape(line.text).replace(" — ", ", ")
        for said in line.evidence[:1]:
            moment = Moment(self.file.path, said.utterance_id, recording, said.start_s)
            speaker = escape(transcript.speaker_name(said.speaker_id) or "")
            text += f" — {speaker} {moment_link(vault, note, moment)}".replace("  ", " ")
        unverified = LABELS[vault.notes.label_language]["unverified"]
        return f"{text} **{unverified}**" if line.doubts else text

    def _outdated(self, path: str, latest: Sequence[str]) -> set[str]:
        file, models = self.meeting.vault.path(path), self.models
        if not (latest and models.has_outside("heavy") and file.exists()):
            return set()
        private = private_files(self.meeting.vault, self.meeting.vault.files)
        with about(path):
            text = context.without_private(self.meeting.store, read_text(file), private)
            earlier = context.replaceable_lines(text)
        if not earlier or path in private:
            return set()
        numbered = {str(number): line for number, line in enumerate(earlier, 1)}
        material = as_material(
            earlier={number: unescape(line) for number, line in numbered.items()},
            latest=[unescape(context.claim_of(line)) for line in latest],
        )
        chosen = self.models.ask("heavy", prompt("roll-up"), material, _Outdated).outdated
        return {numbered[str(number)] for number in chosen if str(number) in numbered}


def _summary(file: TranscriptFile, transcript: Transcript) -> tuple[str, dict[Kind, list[Line]]]:
    """The title and the lines of the digest, or without one the builtin highlights."""
    if digest := read_digests(file).get("analysis"):
        return digest.title or plain_title(transcript), {
            k: list(digest.lines(k)) for k in _SECTIONS
        }
    lines = select_lines(transcript) if transcript.utterances else {}
    return plain_title(transcript), {kind: lines.get(kind, []) for kind in _SECTIONS}
