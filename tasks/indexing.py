"""The search index: a task for each batch of vectors."""

from echo_notes.search.refreshing import refresh_written
from tasks.checkpointed import run_checkpointed
from tasks.job import Job


def index_everything(job: Job) -> None:
    from echo_notes.search.indexing import index_vault

    with job.stage("embedding") as force:
        job.outcome.index = index_vault(job.vault, job.settings, job.gate, run_checkpointed, force)


def index_written(job: Job) -> None:
    """Keywords only: loading the encoder would double a short run. The next search adds vectors."""
    if not job.record.is_pooled:  # a worker keeps no words where `forget` cannot reach them
        refresh_written(job.vault, filter(None, [job.outcome.transcript, job.outcome.note]))
