from prefect import flow

from echo_notes.outcome import Outcome
from flows import parameters
from tasks.job import open_job
from tasks.transcription import transcribe_and_link


@flow(flow_run_name="transcribe {source}")
def transcribe(
    source: parameters.Recording,
    vault: parameters.VaultId = "",
    note: parameters.Note = None,
    force: parameters.Force = False,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
    background: parameters.Background = False,
) -> Outcome:
    """Turn a recording into a transcript."""
    with open_job(vault, source, settings, force, blocks, consent, background) as job:
        transcribe_and_link(job, source, note).require_whole()
    return job.outcome
