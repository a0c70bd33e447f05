"""Compares a newly read meeting with the rest of its project."""

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.workspace import Workspace
from echo_notes.minutes.digest.queries import Reader
from echo_notes.projects.changes import compare_entries
from echo_notes.projects.judge import Judge
from echo_notes.projects.progress import compare_actions
from echo_notes.search.focus import read_records
from echo_notes.search.refreshing import with_fresh_index
from echo_notes.vault.transcript_file import TranscriptFile


def compare_meeting(
    workspace: Workspace, file: TranscriptFile, reader: Reader, settings: Settings
) -> None:
    """A failure only warns: the candidates are saved, and shared words still give suggestions."""
    judge = Judge(reader)
    try:
        if compare_entries(workspace, file.read().recording_id, judge, settings.embedding):
            with open_memory(workspace, settings.memory):
                pass  # which puts the suggestions in the inbox
        records = with_fresh_index(
            file.vault, settings, lambda own: read_records(own, settings, False)
        )
        compare_actions(workspace, records, file.path, judge)
    except EchoNotesError as error:
        warn(f"The meeting was not compared with earlier ones. {error}")
