from prefect import flow

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.job import open_job
from tasks.scheduled import queue_recordings


@flow(flow_run_name="sweep")
def sweep(vault: parameters.VaultId = "", settings: parameters.RunSettings = None) -> Outcome:
    """Start a `process` run for each recording in the vault and the inbox that still needs one."""
    with open_job(vault, ".", settings, background=True) as job:
        queue_recordings(job, settings)
    return job.outcome
