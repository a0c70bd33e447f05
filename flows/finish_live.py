from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.job import open_job
from tasks.live import complete_transcript, write_minutes_and_memory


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
        write_minutes_and_memory(job, transcript)
    return job.outcome
