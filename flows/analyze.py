from prefect import flow

from echo_notes.outcome import Outcome
from echo_notes.vault.transcript_file import TranscriptFile
from flows import parameters
from tasks.analysis import write_minutes
from tasks.job import open_job
from tasks.memory import update_pages


@flow(flow_run_name="analyze {source}")
def analyze(
    source: parameters.Transcript,
    vault: parameters.VaultId = "",
    templates: parameters.Templates = None,
    force: parameters.Force = False,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
    background: parameters.Background = False,
) -> Outcome:
    """Write cited minutes for a transcript, as its user has edited it."""
    with open_job(vault, source, settings, force, blocks, consent, background) as job:
        write_minutes(job, TranscriptFile(job.vault, source), templates)
        update_pages(job)
    return job.outcome
