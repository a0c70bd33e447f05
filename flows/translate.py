from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.fan_out import fan_out
from tasks.job import open_job
from tasks.translation import plan_passages, translate_passages, write_translation

Note = Annotated[str, Field(description="The note or transcript, relative to the vault.")]
Language = Annotated[str, Field(description="A code or a name. Empty means upkeep.translate_to.")]
Replace = Annotated[bool, Field(description="Translate a note in place, and keep a backup.")]
Lines = Annotated[str | None, Field(description="With replace: only these lines, such as 12-20.")]


@flow(flow_run_name="translate {source}")
def translate(
    source: Note,
    language: Language = "",
    vault: parameters.VaultId = "",
    replace: Replace = False,
    lines: Lines = None,
    force: parameters.Force = False,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
) -> Outcome:
    """Write a note or transcript in another language, keeping links, code, times and speakers."""
    with open_job(vault, source, settings, force, blocks, consent) as job, job.stage("chat"):
        translation = plan_passages(job, source, language, replace, lines)
        passages = fan_out(translate_passages, translation.passages, after=translation)
        write_translation(job, translation, wait_for=passages)
    return job.outcome
