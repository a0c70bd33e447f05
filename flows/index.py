from prefect import flow

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.job import open_job
from tasks.search import embed_passages, read_notes


@flow(flow_run_name="index")
def index(
    vault: parameters.VaultId = "",
    force: parameters.Force = False,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
) -> Outcome:
    """Bring the search index up to date. It changes nothing in the vault."""
    with open_job(vault, ".", settings, force, consent=consent) as job, job.stage("embedding"):
        plan = read_notes(job)
        for batch in plan.vectors.batches:
            plan = embed_passages(plan, batch)
        job.outcome.index = plan.result()
    return job.outcome
