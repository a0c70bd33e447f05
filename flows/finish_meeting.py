from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.job import open_job
from tasks.live import complete_transcript, write_minutes_and_memory
from tasks.meeting import roll_up, settle_names, write_summary


@flow(flow_run_name="finish {source}")
def finish_meeting(
    source: parameters.Recording,
    session: Annotated[str, Field(description="The name that the capture process gave it.")],
    vault: parameters.VaultId = "",
    note: parameters.Note = None,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
) -> Outcome:
    """Complete a meeting's transcript, settle its names, sum it up and roll it up."""
    with open_job(vault, source, settings, blocks=blocks, consent=consent) as job:
        transcript = complete_transcript(job, session, source, note)
        # The minutes should have the speakers' names, but are written without them if this fails.
        with job.going_on(), job.stage("analysis"):
            meeting = settle_names(job, session, transcript)
        write_minutes_and_memory(job, transcript)
        if not job.failures:
            with job.stage("analysis"):
                meeting = write_summary(job, meeting, wait_for=[transcript])
                roll_up(job, meeting)
    return job.outcome
