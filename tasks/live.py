"""The stages that complete a live recording once it has stopped."""

from collections.abc import Sequence
from functools import partial

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.locks import holding, lock
from echo_notes.core.progress import report
from echo_notes.editing.terms import vault_terms
from echo_notes.recording.capture.completion import Completion, is_superseded
from echo_notes.recording.capture.live_transcript import LiveTranscript
from echo_notes.recording.capture.session import Session
from echo_notes.speech.chunks import ChunkPlan
from echo_notes.vault.details import name_meeting
from echo_notes.vault.placement import link_from_note, locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.fan_out import fan_out
from tasks.job import Job
from tasks.kinds import log, stage_task
from tasks.memory import extract_memory, update_memory_pages
from tasks.minutes import plan_stretches, read_stretch, synthesise, write_minutes
from tasks.search import index_transcript
from tasks.transcription import transcribe_chunk


def complete_transcript(job: Job, name: str, source: str, note: str | None) -> TranscriptFile:
    """Run these stages, unless the transcript was finished so long ago that its session is gone."""
    job.outcome.note = note
    if not (session := Session.read(name)):
        return locate_transcript(Recording.read(job.vault, source, note))
    with job.stage("transcription"):
        own = lock(f"recording-{session.recording_id}")
        job.hold(holding(own, "another command on this recording"))
        if not session.folder.exists():
            raise EchoNotesError(f"{source} was forgotten. To have it again, process it yourself.")
        job.outcome.transcript = session.transcript
        if is_superseded(page := LiveTranscript(session, job.vault)):
            job.outcome.transcription = "reused"
        else:
            page = _transcribe_again(job, page)
        return link_note(job, page)


def write_minutes_and_memory(job: Job, transcript: TranscriptFile) -> None:
    """Run the stages that follow the transcript, as `process` does."""
    minutes, written = None, transcript
    if job.settings.analysis.enabled:
        with job.going_on(), job.stage("analysis"):
            minutes = plan_stretches(job, transcript)
            stretches = fan_out(read_stretch, minutes.stretches, after=minutes)
            synthesise(job, minutes, wait_for=stretches)
            for template in minutes.templates:
                with job.going_on("analysis"):
                    written = write_minutes(job, minutes, template)
    with job.going_on("memory"):
        if job.settings.memory.enabled:
            extract_memory(job, transcript, minutes)
        else:
            update_memory_pages(job, wait_for=[transcript])
    index_transcript(job, written)


def _transcribe_again(job: Job, page: LiveTranscript) -> LiveTranscript:
    terms = partial(vault_terms, job.vault, job.settings)
    completion = Completion(page, job.settings, terms)
    with completion.showing_failure():
        try:
            if passes := plan_chunks(completion):
                chunks = [fan_out(transcribe_chunk, plan, after=passes) for plan in passes]
                find_speakers(completion, wait_for=chunks)
        except EchoNotesError as error:
            report(f"The live text stays as it is, since it could not be refined: {error}")
        gaps = [fan_out(transcribe_chunk, plan, completion) for plan in completion.plan_gaps()]
        return assemble(job, completion, wait_for=gaps)


@stage_task("plan chunks")
def plan_chunks(completion: Completion) -> Sequence[ChunkPlan]:
    """Plan a pass over the recording that checks the live text and finds the speakers."""
    passes = completion.plan_refinement()
    log("The live text is checked against the recording." if passes else "The live text is kept.")
    return passes


@stage_task("find speakers")
def find_speakers(completion: Completion) -> Completion:
    """Group the voices of the second pass into speakers."""
    completion.find_speakers()
    log("The second pass is finished.")
    return completion


@stage_task("assemble")
def assemble(job: Job, completion: Completion) -> LiveTranscript:
    """Save the second pass, or else the live text with its gaps filled."""
    completion.assemble()
    job.outcome.transcription = "written"
    log(f"The transcript {completion.page.session.transcript} was written.")
    return completion.page


@stage_task("link note")
def link_note(job: Job, page: LiveTranscript) -> TranscriptFile:
    """Link the transcript from the recording's note, and give the meeting its title."""
    recording = page.recording()
    job.outcome.transcript, job.outcome.note = page.session.transcript, page.session.note
    link_from_note(page.file, recording)
    name_meeting(page.file, job.settings.calendar)
    log(f"{page.session.note or 'No note'} links to the transcript.")
    return page.file
