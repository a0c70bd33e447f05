from prefect import flow

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.job import open_job
from tasks.memory import update_memory_pages


@flow(flow_run_name="apply inbox")
def apply_inbox(vault: parameters.VaultId = "") -> Outcome:
    """Apply the ticks in the memory inbox and on actions. Without Echo Memory it does nothing."""
    with open_job(vault, "", background=True) as job:
        update_memory_pages(job)
    return job.outcome
