"""The stages that bring the search index up to date."""

from typing import TYPE_CHECKING

from echo_notes.engine.slots import provider_slot
from echo_notes.search.refreshing import refresh_written
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.job import Job
from tasks.kinds import log, provider_task, stage_task

if TYPE_CHECKING:
    from echo_notes.search.indexing import Indexing


@stage_task("index")
def index_transcript(job: Job, file: TranscriptFile) -> None:
    """Index the keywords of what the run wrote. The next search adds the vectors.

    Loading the encoder here would double the time of a short run.
    """
    if job.record.is_pooled:
        log("A worker indexes nothing, since `forget` could not reach its index.")
    else:
        refresh_written(job.vault, filter(None, [file.path, job.outcome.note]))
        log(f"{file.path} is indexed by its keywords.")


@stage_task("read notes")
def read_notes(job: Job) -> "Indexing":
    """Index the keywords of every file that has changed."""
    from echo_notes.search.indexing import plan_index

    plan = job.hold(plan_index(job.vault, job.settings, job.gate, job.is_forced("embedding")))
    job.note_done("embedding")
    log(f"Files that changed: {plan.changed}. Passages that need a vector: {plan.vectors.count}.")
    return plan


@provider_task("embed passages", "embed passages after {batch}")
def embed_passages(plan: "Indexing", batch: int) -> "Indexing":
    """Make and save the vectors of one batch of passages."""
    with provider_slot():
        plan.embed(batch)
    return plan
