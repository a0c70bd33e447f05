from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.fan_out import fan_out
from tasks.job import open_job
from tasks.live import complete_transcript
from tasks.memory import extract_memory
from tasks.minutes import plan_stretches, read_stretch, synthesise, write_minutes
from tasks.search import index_transcript


@flow(flow_run_name="finish {source}")
def finish_live(
    source: parameters.Recording,
    session: Annotated[str, Field(description="The name that the capture process gave it.")],
    vault: parameters.VaultId = "",
    note: parameters.Note = None,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
) -> Outcome:
    """Complete a live recording's transcript, and write its minutes."""
    with open_job(vault, source, settings, blocks=blocks, consent=consent) as job:
        transcript = complete_transcript(job, session, source, note)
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
            extract_memory(job, transcript, minutes)
        index_transcript(job, written)
    return job.outcome
