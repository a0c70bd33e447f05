"""Transcription: a cached task a chunk, then the link in the source note."""

from echo_notes.audio.formats import is_subtitles
from echo_notes.capture.session import require_closed
from echo_notes.editing.following import follow_edits
from echo_notes.editing.terms import vault_aids
from echo_notes.errors import EchoNotesError
from echo_notes.speech.transcription import SUBTITLE_PROVIDER, Transcribed, transcribe
from echo_notes.vault.calendar import name_after_event
from echo_notes.vault.forgotten import is_forgotten
from echo_notes.vault.placement import link_from_note
from echo_notes.vault.recording import Recording
from tasks.checkpointed import run_checkpointed
from tasks.job import Job


def transcribe_and_link(job: Job, source: str, note: str | None) -> Transcribed:
    job.outcome.note = note
    require_closed(job.vault.id, source)
    with job.stage("transcription") as force:
        if is_subtitles(source):
            job.record.note(provider=SUBTITLE_PROVIDER, model="")
        recording = Recording.read(job.vault, source, note)
        if job.gate.background and is_forgotten(job.vault, recording.id):
            raise EchoNotesError(f"{source} was forgotten. To have it again, process it yourself.")
        settings = job.settings.transcription
        aids = vault_aids(job.vault, job.settings)
        transcribed = transcribe(recording, settings, force, run_checkpointed, job.gate, aids)
    job.outcome.transcript = transcribed.transcript.path
    job.outcome.transcription = transcribed.work
    link_from_note(transcribed.transcript, recording)
    name_after_event(transcribed.transcript, job.settings.calendar)
    follow_edits(transcribed.transcript, job.settings)
    return transcribed
