"""What later meetings suggest about open actions, and the user's answer to that."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Literal

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.lines import Line
from echo_notes.core.strings import fingerprint
from echo_notes.core.transcript import Transcript
from echo_notes.memory.store.system_files import Compared
from echo_notes.memory.store.workspace import Workspace
from echo_notes.minutes.action_status import sync_ticks
from echo_notes.minutes.lines import MinutesLines, change_lines
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.projects.progress import open_lines
from echo_notes.search.briefing import CitedPoint, point_of
from echo_notes.search.library import ListedMeeting
from echo_notes.text.due_dates import spoken_deadline, with_due
from echo_notes.text.sentences import Sentence, line_of, read_sentences
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.transcript_file import TranscriptFile

_ID_LENGTH = 8


class ActionUpdate(BaseModel):
    id: str
    state: Literal["done", "moved", "dropped"]
    action: CitedPoint
    said: CitedPoint
    """The later meeting's words. For a moved action, its `due` is the new day, if one was said."""


def action_updates(workspace: Workspace, meetings: list[ListedMeeting]) -> list[ActionUpdate]:
    """List, for each open action of these meetings, the last thing that one of them said of it."""
    vault, stored = workspace.vault, workspace.read(Compared).actions
    ids = find_all_transcripts(vault) if stored else {}
    by_id = {ids[own.transcript]: own for own in meetings if own.transcript in ids}

    @cache
    def speech(recording_id: str) -> tuple[Transcript, dict[str, list[Sentence]]]:
        """A transcript, and by its fingerprint each sentence with the one after it."""
        read = TranscriptFile(vault, by_id[recording_id].transcript).read_with_chat()
        said = read_sentences(read)
        return read, {fingerprint(own.text): said[at : at + 2] for at, own in enumerate(said)}

    def updates(key: str, action: CitedPoint) -> Iterator[ActionUpdate]:
        for own in (own for own in stored[key] if own.recording_id in by_id):
            read, sentences = speech(own.recording_id)
            if not own.is_dismissed and (found := sentences.get(own.said)):
                line = (
                    _with_new_day(read, found) if own.state == "moved" else line_of(read, found[0])
                )
                said = point_of(line, read, by_id[own.recording_id])
                yield ActionUpdate(id=_id(key, own.said), state=own.state, action=action, said=said)

    found = []
    for meeting in by_id.values():
        with suppress(EchoNotesError, OSError):  # whoever lists its actions reports that
            shown = ShownMinutes.read(TranscriptFile(vault, meeting.transcript))
            for key, line in open_lines(shown).items():
                if key in stored:
                    own = updates(key, point_of(line, shown.transcript, meeting))
                    found += sorted(own, key=lambda update: update.said.date)[-1:]
    return found


def accept_update(workspace: Workspace, update: ActionUpdate) -> None:
    """Close the action in its minutes, or give it the new day."""
    file = TranscriptFile(workspace.vault, update.action.transcript)
    shown = ShownMinutes.read(file)
    if update.state != "moved":
        lines = open_lines(shown).values()
        sync_ticks(file, {line: True for line in lines if line.text == update.action.text})
        return
    if not (day := update.said.due_date):
        raise UsageError("No new day was said. Set the action's date in its minutes.")
    for template_id in shown.by_template:
        for piece in MinutesLines(shown, template_id).pieces():
            if piece.line and piece.entry.line and piece.entry.line.text == update.action.text:
                id = piece.line.id
                change_lines(file, template_id, partial(_with_day, id=id, day=day))
    dismiss_update(workspace, update.id)


def dismiss_update(workspace: Workspace, id: str) -> None:
    def change(stored: Compared) -> None:
        for key, found in stored.actions.items():
            for own in found:
                own.is_dismissed |= _id(key, own.said) == id

    with workspace.lock:
        workspace.change(Compared, change)


def _with_new_day(read: Transcript, sentences: list[Sentence]) -> Line:
    """Cite the speaker's sentence that names a day, as in "Not yet. I will send it on Monday"."""
    for said in sentences:
        if said.speaker_id == sentences[0].speaker_id and (due := spoken_deadline(said.text)):
            return with_due(line_of(read, said), due, read.recorded_at)
    return line_of(read, sentences[0])


def _with_day(lines: MinutesLines, id: str, day: str) -> str:
    return lines.reworded(id, None, None, day)


def _id(key: str, said: str) -> str:
    return fingerprint(key, said)[:_ID_LENGTH]
