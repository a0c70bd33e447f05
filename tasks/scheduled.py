"""The stages of the flows that a schedule can start."""

import time

from prefect.deployments import run_deployment

from echo_notes.automation.discovery import RecordingFinder
from echo_notes.core.checkpoints import clear_older_than
from echo_notes.core.progress import report
from echo_notes.core.settings import Overrides
from tasks.job import Job
from tasks.kinds import log, stage_task


@stage_task("queue recordings")
def queue_recordings(job: Job, overrides: Overrides | None) -> None:
    """Give each recording that needs one a run of its own, which can be retried by itself."""
    finder, queued = RecordingFinder(job.vault, job.settings, only_new=False), 0
    for look in range(2):  # a file counts as whole once it has stayed the same between two looks
        if look and finder.is_waiting:
            time.sleep(job.settings.automation.settle_s)
        for ready in finder.scan():
            run_deployment(
                "process/local",
                parameters=ready.parameters(job.vault) | {"settings": overrides},
                flow_run_name=f"process {ready.path}",
                timeout=0,
                as_subflow=False,
            )
            finder.mark_done(ready)
            queued += 1
    report(f"Started {queued} runs.")


@stage_task("write report")
def write_weekly_report(job: Job, week: str) -> None:
    """Write a week's review in Markdown and HTML."""
    from echo_notes.notes.report.writing import write_report

    job.outcome.note = write_report(job.vault, job.settings, week).markdown
    log(f"The report is {job.outcome.note}.")


@stage_task("remove checkpoints")
def remove_checkpoints(days: float) -> None:
    """Remove the checkpoints of recordings that no run has worked on for that many days."""
    log(f"Cleared the checkpoints of {clear_older_than(days)} recordings.")
