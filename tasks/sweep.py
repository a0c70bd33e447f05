"""The sweep: each recording gets a run of its own, which can be retried by itself."""

import time

from prefect.deployments import run_deployment

from echo_notes.automation.scout import Scout
from echo_notes.progress import report
from echo_notes.settings import Overrides
from tasks.job import Job


def queue_untouched(job: Job, overrides: Overrides | None) -> None:
    scout, queued = Scout(job.vault, job.settings, only_new=False), 0
    for look in range(2):  # a file counts as whole once it has stayed the same between two looks
        if look and scout.is_waiting:
            time.sleep(job.settings.automation.settle_s)
        for find in scout.look():
            run_deployment(
                "process/local",
                parameters=find.parameters(job.vault) | {"settings": overrides},
                flow_run_name=f"process {find.path}",
                timeout=0,
                as_subflow=False,
            )
            scout.settle(find)
            queued += 1
    report(f"Started {queued} runs.")
