"""The transcript of a live recording, once that has stopped."""

from prefect.runtime import flow_run

from echo_notes.capture.completion import Completion, MissedSpeechError, is_superseded
from echo_notes.capture.page import Page
from echo_notes.capture.session import read_session
from echo_notes.editing.terms import vault_aids
from echo_notes.errors import EchoNotesError
from echo_notes.home import lock
from echo_notes.progress import holding
from echo_notes.vault.calendar import name_after_event
from echo_notes.vault.placement import link_from_note, locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.checkpointed import run_checkpointed
from tasks.job import Job

_OFFERED = "offered the offline provider"


def complete_transcript(job: Job, name: str, source: str, note: str | None) -> TranscriptFile:
    """A provider that the user must pay is asked only on their retry of a run that offered it."""
    job.outcome.note = note
    if not (session := read_session(name)):
        # A retry, long after the transcript was finished.
        return locate_transcript(Recording.read(job.vault, source, note))
    with holding(lock(f"recording-{session.recording_id}"), "another command on this recording"):
        if not session.folder.exists():
            raise EchoNotesError(f"{source} was forgotten. To have it again, process it yourself.")
        page = Page(session, job.vault)
        job.outcome.transcript = session.transcript
        if is_superseded(page):
            job.outcome.transcription = "reused"
        else:
            _complete(job, page)
        recording = page.recording()
        job.outcome.transcript, job.outcome.note = session.transcript, session.note
        link_from_note(page.file, recording)
        name_after_event(page.file, job.settings.calendar)
    return page.file


def _complete(job: Job, page: Page) -> None:
    aids = vault_aids(job.vault, job.settings)
    completion = Completion(page, job.settings, run_checkpointed, job.gate, aids)
    try:
        with job.stage("transcription"):
            completion.run(f"echo-notes tasks retry {flow_run.id}", job.record.has(_OFFERED))
    except MissedSpeechError:
        job.record.mark(_OFFERED)
        raise
    job.outcome.transcription = "written"
