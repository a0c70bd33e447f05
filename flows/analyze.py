from prefect import flow

from echo_notes.core.outcome import Outcome
from echo_notes.editing.propagation import follow_edits
from echo_notes.vault.transcript_file import TranscriptFile
from flows import parameters
from tasks.fan_out import fan_out
from tasks.job import open_job
from tasks.memory import update_memory_pages
from tasks.minutes import plan_stretches, read_stretch, synthesise, write_minutes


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
        transcript = TranscriptFile(job.vault, source)
        follow_edits(transcript, job.settings)
        with job.stage("analysis"):
            minutes = plan_stretches(job, transcript, templates)
            stretches = fan_out(read_stretch, minutes.stretches, after=minutes)
            synthesise(job, minutes, wait_for=stretches)
            for template in minutes.templates:
                with job.going_on("analysis"):
                    write_minutes(job, minutes, template)
        update_memory_pages(job, wait_for=[transcript])
    return job.outcome
