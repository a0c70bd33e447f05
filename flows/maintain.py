from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.fan_out import fan_out
from tasks.job import open_job
from tasks.wiki import choose_raw_notes, draft_points, write_pages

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
    with open_job(vault, ".", settings, force, blocks, consent) as job, job.stage("chat"):
        refinement = choose_raw_notes(job, notes, preview)
        for note in refinement.notes:
            with refinement.plan_note(note) as plan:
                points = fan_out(draft_points, plan, after=refinement)
                write_pages(refinement, plan, wait_for=points)
    return job.outcome
