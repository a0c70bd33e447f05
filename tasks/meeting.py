"""The steps after a meeting, with a cached task for each question to a model."""

from collections.abc import Callable

from prefect import task
from prefect.cache_policies import NO_CACHE

from echo_notes.errors import EchoNotesError, explained
from echo_notes.meeting.closing import Closing
from echo_notes.meeting.models import Models
from echo_notes.meeting.record import SUMMARY, Shelf
from echo_notes.meeting.running import read_running
from echo_notes.progress import holding
from echo_notes.search.refreshing import refresh_written
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.checkpointed import run_checkpointed
from tasks.follow_up import follow_up
from tasks.job import Job


def settle_names(job: Job, session: str, transcript: TranscriptFile) -> Closing:
    """The minutes should have the names, but are written without them if this fails."""
    try:
        closing = _open(job, session, transcript)
        _step(job, "settle names", closing.settle_names)
    except EchoNotesError:
        follow_up(job, transcript, None)
        raise
    return closing


def write_summary(job: Job, closing: Closing) -> None:
    if running := read_running(closing.meeting.id):
        with holding(running.owner, "the assistant's last research"):
            pass
    _step(job, "write summary", closing.write_summary)
    job.outcome.note = closing.meeting.path(SUMMARY)


def roll_up(job: Job, closing: Closing) -> None:
    _step(job, "roll up", closing.roll_up)
    closing.clear_checkpoints()
    refresh_written(job.vault, [closing.file.path])
    if running := read_running(closing.meeting.id):
        running.remove()


def _open(job: Job, name: str, transcript: TranscriptFile) -> Closing:
    meeting = Shelf(job.vault, job.settings.meeting.folder).find(name)
    running = read_running(meeting.id)
    gate = running.gate(job.gate) if running else job.gate
    models = Models(job.settings, gate, is_private=transcript.is_private)
    closing = Closing(meeting, transcript, models, run_checkpointed)
    closing.note_recording()
    return closing


def _step(job: Job, name: str, work: Callable[[], None]) -> None:
    @task(name=name, cache_policy=NO_CACHE)
    def step() -> None:
        with explained():
            work()

    with job.stage("analysis", name):
        step()
