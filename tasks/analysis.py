"""Analysis: one task a template."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from echo_notes.analysis.analyse import DEFAULT_TEMPLATE, analyse
from echo_notes.errors import explained
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.job import Job


def write_minutes(job: Job, transcript: TranscriptFile, templates: list[str] | None) -> None:
    @task(name="analyse", task_run_name="minutes {template_id}", cache_policy=NO_CACHE)
    def analyse_with(template_id: str) -> None:
        with explained():
            if work := analyse(transcript, template_id, job.settings.analysis, job.force):
                job.outcome.analyses[template_id] = work

    job.outcome.transcript = transcript.path
    for template_id in templates or [DEFAULT_TEMPLATE]:
        analyse_with(template_id)
