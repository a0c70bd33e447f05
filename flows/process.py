from prefect import flow

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.fan_out import fan_out
from tasks.job import open_job
from tasks.memory import extract_memory, update_memory_pages
from tasks.minutes import plan_stretches, read_stretch, synthesise, write_minutes
from tasks.search import index_transcript
from tasks.transcription import assemble, find_speakers, link_note, plan_chunks, transcribe_chunk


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
    companions: parameters.Companions = None,
) -> Outcome:
    """Turn a recording into a transcript and cited minutes."""
    with open_job(vault, source, settings, force, blocks, consent, background) as job:
        with job.stage("transcription"):
            plan = plan_chunks(job, source, note, companions)
            chunks = fan_out(transcribe_chunk, plan.chunks, after=plan)
            plan = find_speakers(plan, wait_for=chunks)
            plan = assemble(job, plan)
            transcript = link_note(job, plan)
        minutes, written = None, transcript
        if job.settings.analysis.enabled:
            with job.going_on(), job.stage("analysis"):
                minutes = plan_stretches(job, transcript, templates)
                stretches = fan_out(read_stretch, minutes.stretches, after=minutes)
                synthesise(job, minutes, wait_for=stretches)
                for template in minutes.templates:
                    with job.going_on("analysis"):
                        written = write_minutes(job, minutes, template)
        with job.going_on("memory"):
            if job.settings.memory.enabled:
                extract_memory(job, transcript, minutes)
            else:
                update_memory_pages(job, wait_for=[transcript])
        index_transcript(job, written)
    return job.outcome
