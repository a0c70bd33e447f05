from prefect import flow

from echo_notes.outcome import Outcome
from echo_notes.settings import Overrides
from tasks.job import open_job
from tasks.transcription import transcribe_and_link


@flow(flow_run_name="transcribe {source}")
def transcribe(
    source: str,
    vault: str = "",
    note: str | None = None,
    force: bool = False,
    settings: Overrides | None = None,
) -> Outcome:
    """Turn a recording into a transcript.

    Args:
        source: The audio, video or subtitle file, relative to the vault.
        vault: The vault's id, as `echo-notes init` prints it. Empty means the configured vault.
        note: The note that links to the recording, relative to the vault.
        force: Redo a finished transcript.
        settings: Settings for this run alone, by section and key. Never a key.
    """
    with open_job(vault, source, settings, force) as job:
        transcribe_and_link(job, source, note).require_whole()
    return job.outcome
