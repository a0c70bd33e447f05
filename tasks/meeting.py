"""The stages after a meeting with the assistant. Each is noted in the meeting's record."""

from echo_notes.core.locks import holding
from echo_notes.engine.slots import provider_slot
from echo_notes.recording.meeting.control import AssistantState
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.record import SUMMARY, MeetingStore
from echo_notes.recording.meeting.wrap_up import WrapUp
from echo_notes.search.refreshing import refresh_written
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.job import Job
from tasks.kinds import log, provider_task, stage_task


@provider_task("settle names")
def settle_names(job: Job, session: str, file: TranscriptFile) -> WrapUp:
    """Give the speakers the names that were said, invited or typed."""
    meeting = MeetingStore(job.vault, job.settings.meeting.folder).find(session)
    running = AssistantState.read(meeting.id)
    gate = running.gate(job.gate) if running else job.gate
    wrap_up = WrapUp(meeting, file, MeetingModels(job.settings, gate, is_private=file.is_private))
    wrap_up.note_recording()
    with provider_slot():
        wrap_up.settle_names()
    log(f"People who spoke and are named: {len(meeting.read().people or ())}.")
    return wrap_up


@stage_task("write summary")
def write_summary(job: Job, wrap_up: WrapUp) -> WrapUp:
    """Title the meeting and write its summary page."""
    if running := AssistantState.read(wrap_up.meeting.id):
        with holding(running.owner, "the assistant's last research"):
            pass
    wrap_up.write_summary()
    job.outcome.note = wrap_up.meeting.path(SUMMARY)
    log("The meeting's summary was written.")
    return wrap_up


@provider_task("roll up")
def roll_up(job: Job, wrap_up: WrapUp) -> None:
    """Add what the meeting decided to its project's context page."""
    with provider_slot():
        wrap_up.roll_up()
    refresh_written(job.vault, [wrap_up.file.path])
    if running := AssistantState.read(wrap_up.meeting.id):
        running.remove()
    log("The meeting is closed.")
