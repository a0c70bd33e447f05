"""Finds the notes that the user wrote about the meeting, which forgetting leaves alone."""

from contextlib import suppress

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.writer import read_text
from echo_notes.forgetting.live_sessions import pages_with_notes
from echo_notes.forgetting.target import Target
from echo_notes.minutes.my_notes import notes_under_link
from echo_notes.minutes.note_points import points_in
from echo_notes.vault.properties import body_start
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import users_part


def files_with_notes(target: Target) -> set[str]:
    found = set(pages_with_notes(target))
    for file in (TranscriptFile(target.vault, path) for path in target.transcripts):
        with suppress(EchoNotesError, OSError):
            own = users_part(read_text(file.file))
            if own[body_start(own) :].strip():
                found.add(file.path)
            if (note := file.source_note()) and any(points_in(notes_under_link(file))):
                found.add(note)
    return found
