"""The stages that propose memories and keep memory's pages up to date."""

from echo_notes.core.progress import warn
from echo_notes.memory.extract.plan import plan_extraction
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.location import find_workspace
from echo_notes.minutes.plan import MinutesPlan
from echo_notes.projects.comparing import compare_meeting
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.fan_out import fan_out
from tasks.job import Job
from tasks.kinds import log, stage_task
from tasks.minutes import read_stretch, synthesise


@stage_task("extract memory")
def extract_memory(job: Job, file: TranscriptFile, minutes: MinutesPlan | None) -> None:
    """Propose memories from the meeting's digest. They wait in the inbox for the user's review."""
    settings = job.settings
    shares_model = settings.memory.provider == "analysis" and settings.analysis.has_model
    is_unread = not minutes or (minutes.stretches and not minutes.digest)
    if not (workspace := find_workspace(job.vault, settings.memory.folder)):
        log("This vault has no memory yet. `echo-notes memory init` sets it up.")
    elif shares_model and is_unread and job.has_failed("analysis"):
        log("Memory draws on the same model as the minutes, so it waits for their retry.")
    else:
        job.outcome.transcript, force = file.path, job.is_forced("memory")
        with job.stage("memory"):
            plan = job.hold(plan_extraction(workspace, file, settings, job.gate, force))
            if plan.stretches:  # memory has a model of its own, or there are no minutes
                synthesise(job, plan, wait_for=fan_out(read_stretch, plan.stretches, after=file))
            job.outcome.memory, job.outcome.candidates = plan.store()
            if plan.reader:
                compare_meeting(workspace, file, plan.reader, settings)
        job.note_done("memory")
        log(f"Candidates that wait for review: {job.outcome.candidates}.")


@stage_task("update memory pages")
def update_memory_pages(job: Job) -> None:
    """Take in the user's ticks and mend the pages, if the vault has a memory."""
    if workspace := find_workspace(job.vault, job.settings.memory.folder):
        with open_memory(workspace, job.settings.memory) as store:
            log("Memory's pages are brought up to date.")
        for problem in *store.damage, *store.conflicts:
            warn(problem)
