"""What follows a finished transcript, however it was made."""

from echo_notes.vault.transcript_file import TranscriptFile
from tasks.analysis import write_minutes
from tasks.job import Job


def follow_up(job: Job, transcript: TranscriptFile, templates: list[str] | None) -> None:
    if job.settings.analysis.enabled:
        write_minutes(job, transcript, templates)
