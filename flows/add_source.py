from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.core.outcome import AddedNotes
from flows import parameters
from tasks.atomic_notes import choose_notes, draft_notes, finish_notes, read_source, write_map
from tasks.fan_out import fan_out
from tasks.job import open_job


@flow(flow_run_name="zettel add {source}")
def add_source(
    source: Annotated[str, Field(description="The file to read, relative to the vault.")],
    vault: parameters.VaultId = "",
    force: Annotated[bool, Field(description="Read all of it again.")] = False,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
) -> AddedNotes:
    """Write atomic notes from a source, link them to their neighbours, and update the map."""
    with open_job(vault, source, settings, force, blocks, consent) as job, job.stage("chat"):
        addition = read_source(job, source)
        finish_notes(addition)  # those of an interrupted run come first
        plan = addition.plan_notes(again=job.is_forced("chat"))
        drafts = fan_out(draft_notes, plan, after=addition)
        addition = choose_notes(job, addition, plan, wait_for=drafts)
        finish_notes(addition)
        write_map(addition)
    return addition.added
