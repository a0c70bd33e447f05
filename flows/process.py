from prefect import flow

from echo_notes.outcome import Outcome
from echo_notes.settings import Overrides
from tasks.analysis import write_minutes
from tasks.job import open_job
from tasks.transcription import transcribe_and_link


@flow(flow_run_name="process {source}")
def process(
    source: str,
    vault: str = "",
    note: str | None = None,
    templates: list[str] | None = None,
    force: bool = False,
    settings: Overrides | None = None,
) -> Outcome:
    """Turn a recording into a transcript and cited minutes.

    Args:
        source: The audio, video or subtitle file, relative to the vault.
        vault: The vault's id, as `echo-notes init` prints it. Empty means the configured vault.
        note: The note that links to the recording, relative to the vault.
        templates: Ids of the templates to write minutes with.
        force: Redo finished work.
        settings: Settings for this run alone, by section and key. Never a key.
    """
    with open_job(vault, source, settings, force) as job:
        transcribed = transcribe_and_link(job, source, note)
        if job.settings.analysis.enabled:
            write_minutes(job, transcribed.transcript, templates)
        transcribed.require_whole()
    return job.outcome
