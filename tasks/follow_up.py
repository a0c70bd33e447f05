"""What follows a finished transcript, however it was made."""

from echo_notes.errors import EchoNotesError
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.analysis import write_minutes
from tasks.indexing import index_written
from tasks.job import Job
from tasks.memory import remember


def follow_up(job: Job, transcript: TranscriptFile, templates: list[str] | None) -> None:
    """Memory reads the speech, not the minutes, so their failure does not stop it."""
    try:
        if job.settings.analysis.enabled:
            write_minutes(job, transcript, templates)
    except EchoNotesError:
        remember(job, transcript)
        raise
    finally:
        index_written(job)
    remember(job, transcript)
