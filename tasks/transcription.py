"""The stages from a recording to a transcript that its note links to."""

from functools import partial
from typing import TYPE_CHECKING

from echo_notes.audio.formats import is_text
from echo_notes.core.errors import EchoNotesError
from echo_notes.editing.propagation import follow_edits
from echo_notes.editing.terms import vault_terms
from echo_notes.recording.capture.session import require_closed
from echo_notes.speech.transcription import Transcription, plan_transcription
from echo_notes.vault.details import name_meeting
from echo_notes.vault.forgotten import is_forgotten
from echo_notes.vault.placement import link_from_note
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import IMPORT_PROVIDER
from tasks.job import Job
from tasks.kinds import log, part_task, stage_task

if TYPE_CHECKING:
    from echo_notes.audio.chunks import Chunk
    from echo_notes.speech.chunks import ChunkPlan
    from echo_notes.speech.recogniser import Recognised


@stage_task("plan chunks")
def plan_chunks(
    job: Job, source: str, note: str | None, companions: list[str] | None
) -> Transcription:
    """Find out whether the recording needs a transcript, and prepare its chunks if so."""
    job.outcome.note = note
    require_closed(job.vault.id, source)
    if is_text(source):
        job.record.note(provider=IMPORT_PROVIDER, model="")
    recording = Recording.read(job.vault, source, note)
    if job.gate.background and is_forgotten(job.vault, recording.id):
        raise EchoNotesError(f"{source} was forgotten. To have it again, process it yourself.")
    force, terms = job.is_forced("transcription"), partial(vault_terms, job.vault, job.settings)
    plan = job.hold(
        plan_transcription(recording, job.settings, job.gate, force, terms, companions or ())
    )
    if plan.chunks:
        speech = job.settings.transcription
        log(f"The chunks go to {speech.provider} {speech.model_name}.")
    elif plan.imported:
        job.record.note(provider=IMPORT_PROVIDER, model="")
        log("The imported transcript needs no recogniser.")
    else:
        log("The transcript is current.")
    return plan


@part_task("transcribe chunk", "transcribe {label}")
def transcribe_chunk(plan: "ChunkPlan", chunk: "Chunk") -> "Recognised":
    """Recognise the speech of one chunk."""
    recognised = plan.do(chunk)
    log(f"Recognised {len(recognised.words)} words.")
    return recognised


@stage_task("find speakers")
def find_speakers(plan: Transcription) -> Transcription:
    """Group the voices of all chunks into speakers."""
    found = plan.find_speakers()
    log(f"Voices that were told apart: {found}." if found else "There are no voices to tell apart.")
    return plan


@stage_task("assemble")
def assemble(job: Job, plan: Transcription) -> Transcription:
    """Join the chunks and their speakers, and save the transcript."""
    plan.assemble()
    job.outcome.transcript, job.outcome.transcription = plan.file.path, plan.work
    job.outcome.files = [plan.files.recording.path, *plan.file.companions()]
    job.note_done("transcription")
    log(f"The transcript {plan.file.path} was {plan.work}.")
    if plan.damage:  # what could be read goes through the later stages, but the run is no success
        job.note_failure("transcription", plan.damage_error())
    return plan


@stage_task("link note")
def link_note(job: Job, plan: Transcription) -> TranscriptFile:
    """Link the transcript from the recording's note, and give the meeting its title."""
    link_from_note(plan.file, plan.given)
    name_meeting(plan.file, job.settings.calendar)
    follow_edits(plan.file, job.settings)
    note = job.outcome.note
    log(f"{note} links to the transcript." if note else "No note was named for the recording.")
    return plan.file
