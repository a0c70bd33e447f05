from prefect import flow

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.fan_out import fan_out
from tasks.job import open_job
from tasks.transcription import assemble, find_speakers, link_note, plan_chunks, transcribe_chunk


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
    companions: parameters.Companions = None,
) -> Outcome:
    """Turn a recording into a transcript."""
    with (
        open_job(vault, source, settings, force, blocks, consent, background) as job,
        job.stage("transcription"),
    ):
        plan = plan_chunks(job, source, note, companions)
        chunks = fan_out(transcribe_chunk, plan.chunks, after=plan)
        plan = find_speakers(plan, wait_for=chunks)
        plan = assemble(job, plan)
        link_note(job, plan)
    return job.outcome
