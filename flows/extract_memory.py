from prefect import flow

from echo_notes.core.outcome import Outcome
from echo_notes.memory.store.location import require_workspace
from echo_notes.vault.transcript_file import TranscriptFile
from flows import parameters
from tasks import memory
from tasks.job import open_job


@flow(flow_run_name="extract memory {source}")
def extract_memory(
    source: parameters.Transcript,
    vault: parameters.VaultId = "",
    force: parameters.Force = False,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
    background: parameters.Background = False,
) -> Outcome:
    """Propose memories from a transcript. They wait in the inbox until the user approves them."""
    with open_job(vault, source, settings, force, blocks, consent, background) as job:
        require_workspace(job.vault, job.settings.memory.folder)
        memory.extract_memory(job, TranscriptFile(job.vault, source), None)
    return job.outcome
