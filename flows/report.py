from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.core.outcome import Outcome
from flows import parameters
from tasks.job import open_job
from tasks.scheduled import write_weekly_report

Week = Annotated[str, Field(description="last, this, a week such as 2026-W10, or a day in it.")]


@flow(flow_run_name="report")
def report(
    week: Week = "last", vault: parameters.VaultId = "", settings: parameters.RunSettings = None
) -> Outcome:
    """Write a week's review in Markdown and HTML. It needs no model."""
    with open_job(vault, ".", settings) as job:
        write_weekly_report(job, week)
    return job.outcome
