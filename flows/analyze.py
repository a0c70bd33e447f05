from prefect import flow

from echo_notes.outcome import Outcome
from echo_notes.settings import Overrides
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.analysis import write_minutes
from tasks.job import open_job


@flow(flow_run_name="analyze {source}")
def analyze(
    source: str,
    vault: str = "",
    templates: list[str] | None = None,
    force: bool = False,
    settings: Overrides | None = None,
) -> Outcome:
    """Write cited minutes for a transcript, as its user has edited it.

    Args:
        source: The .transcript.md file, relative to the vault.
        vault: The vault's id, as `echo-notes init` prints it. Empty means the configured vault.
        templates: Ids of the templates to write minutes with.
        force: Redo minutes that are current.
        settings: Settings for this run alone, by section and key. Never a key.
    """
    with open_job(vault, source, settings, force) as job:
        write_minutes(job, TranscriptFile(job.vault, source), templates)
    return job.outcome
