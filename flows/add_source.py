from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.knowledge.zettel import adding
from echo_notes.knowledge.zettel.added import Added
from flows import parameters
from tasks.checkpointed import run_checkpointed
from tasks.job import open_job


@flow(flow_run_name="zettel add {source}")
def add_source(
    source: Annotated[str, Field(description="The file to read, relative to the vault.")],
    vault: parameters.VaultId = "",
    force: Annotated[bool, Field(description="Read all of it again.")] = False,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
) -> Added:
    """Write atomic notes from a source, link them to their neighbours, and update the map."""
    with (
        open_job(vault, source, settings, force, blocks, consent) as job,
        job.stage("chat") as again,
    ):
        return adding.add_source(job.vault, source, job.settings, job.gate, run_checkpointed, again)
