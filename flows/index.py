from prefect import flow

from echo_notes.outcome import Outcome
from flows import parameters
from tasks.indexing import index_everything
from tasks.job import open_job


@flow(flow_run_name="index")
def index(
    vault: parameters.VaultId = "",
    force: parameters.Force = False,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
) -> Outcome:
    """Bring the search index up to date. It changes nothing in the vault."""
    with open_job(vault, ".", settings, force, consent=consent) as job:
        index_everything(job)
    return job.outcome
