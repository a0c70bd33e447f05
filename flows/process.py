from prefect import flow

from echo_notes.outcome import Outcome
from flows import parameters
from tasks.follow_up import follow_up
from tasks.job import open_job
from tasks.transcription import transcribe_and_link


@flow(flow_run_name="process {source}")
def process(
    source: parameters.Recording,
    vault: parameters.VaultId = "",
    note: parameters.Note = None,
    templates: parameters.Templates = None,
    force: parameters.Force = False,
    blocks: parameters.Blocks = None,
    settings: parameters.RunSettings = None,
    consent: parameters.Consent = False,
    background: parameters.Background = False,
) -> Outcome:
    """Turn a recording into a transcript and cited minutes."""
    with open_job(vault, source, settings, force, blocks, consent, background) as job:
        transcribed = transcribe_and_link(job, source, note)
        follow_up(job, transcribed.transcript, templates)
        transcribed.require_whole()
    return job.outcome
