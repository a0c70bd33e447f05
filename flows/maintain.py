from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.outcome import Outcome
from flows import parameters
from tasks.job import open_job
from tasks.upkeep import refine_notes

Notes = Annotated[
    list[str] | None, Field(description="Raw notes' paths or names. Empty means all.")
]
Preview = Annotated[bool, Field(description="Ask the model, and write nothing in the vault.")]
Force = Annotated[bool, Field(description="Also read what has been refined before.")]


@flow(flow_run_name="maintain")
def maintain(
    notes: Notes = None,
    vault: parameters.VaultId = "",
    preview: Preview = False,
    force: Force = False,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
) -> Outcome:
    """Refine raw notes into cited points on wiki and project pages."""
    with open_job(vault, ".", settings, force, blocks, consent) as job:
        refine_notes(job, notes or [], preview)
    return job.outcome
