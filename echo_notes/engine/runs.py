"""The Task Center: what became of each run, and retrying or cancelling one."""

import re
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import BaseModel

from echo_notes.core.errors import UsageError
from echo_notes.core.outcome import Outcome
from echo_notes.core.settings.loading import environment_overrides, merge
from echo_notes.engine.client import UNFINISHED, EngineClient
from echo_notes.engine.control import start_engine
from echo_notes.engine.launch import Launcher
from echo_notes.engine.liveness import close_dead_runs
from echo_notes.engine.pool import WORKER

STOPPED = ("FAILED", "CRASHED", "CANCELLED")
_CANCEL_WAIT_S = 30
_WHOLE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PREFECTS_PREFACE = re.compile(r"^Flow run encountered an exception[.:] (?:\w+: )?")


class Run(BaseModel):
    id: str
    name: str
    flow: str | None
    vault: str
    source: str | None
    state: str
    stage: str | None
    provider: str | None
    model: str | None
    started_at: str | None
    duration_s: float
    output: str | None
    error: str | None
    url: str
    worker: str | None = None
    """The last one that took a submitted run."""
    percent: float | None = None
    """Of the step that a running one is at."""


class TaskCenter:
    def __init__(self) -> None:
        self._client = EngineClient(start_engine())
        close_dead_runs(self._client)

    def runs(self, limit: int, vault_id: str | None = None) -> list[Run]:
        """The newest runs, of one vault or of all."""
        described = map(self._describe, _without_routine(self._all()))
        own = (run for run in described if not vault_id or run.vault in (vault_id, ""))
        return [self._with_progress(run) for run in islice(own, limit)]

    def retry(self, run_id: str) -> Outcome:
        found = self._find(run_id)
        run, parameters = self._describe(found), found["parameters"]
        if found["state_type"] not in STOPPED or not run.flow:
            raise UsageError(
                f"That run is {run.state}. Only a failed, crashed or cancelled one can be retried."
            )
        # A key in the environment is meant for the provider that is named there.
        if "settings" in parameters and (overrides := environment_overrides()):
            parameters["settings"] = merge(parameters["settings"] or {}, overrides)
            self._client.call("PATCH", f"/flow_runs/{run.id}", {"parameters": parameters})
        with Launcher() as launcher:
            fields = launcher.rerun(run.flow, run.id, parameters)
        return Outcome.model_validate({"source": run.source or run.name} | fields)

    def cancel(self, run_id: str) -> Run:
        found = self._find(run_id)
        if found["state_type"] not in (*UNFINISHED, "SCHEDULED"):
            raise UsageError(f"That run is {found['state_type'].lower()}: nothing to cancel.")
        # Unforced, so that a run which has just ended stays so. Prefect closes a waiting one at
        # once, unless a runner has had it before.
        was_started = found["state_type"] == "SCHEDULED" and found["infrastructure_pid"]
        state = "CANCELLED" if was_started else "CANCELLING"
        self._client.propose(found["id"], state, "Cancelled by its user.")
        deadline = time.monotonic() + _CANCEL_WAIT_S
        while (run := self._describe(self._find(found["id"]))).state == "cancelling":
            if time.monotonic() > deadline:
                break
            time.sleep(0.5)
        return run

    def _with_progress(self, run: Run) -> Run:
        if run.state == "running":
            query = {"artifacts": {"flow_run_id": {"any_": [run.id]}}, "sort": "UPDATED_DESC"}
            for artifact in self._client.call("POST", "/artifacts/filter", query | {"limit": 1}):
                run.percent = artifact["data"]
        return run

    def _find(self, run_id: str) -> dict[str, Any]:
        """The run with this id, or whose id begins so."""
        start = run_id.strip().lower()
        if _WHOLE_ID.fullmatch(start) and (run := self._client.run(start)):
            return run
        found = [run for run in self._all() if start and run["id"].startswith(start)]
        if len(found) != 1:
            cause = "Several runs have" if found else "No run has"
            raise UsageError(f"{cause} the id {run_id!r}. `echo-notes tasks --json` lists them.")
        return found[0]

    def _all(self) -> Iterator[dict[str, Any]]:
        return self._client.find_all("flow_runs", {"sort": "EXPECTED_START_TIME_DESC"})

    def _describe(self, run: dict[str, Any]) -> Run:
        engine, labels = self._client.state, run["labels"]
        flows = {deployment_id: flow for flow, deployment_id in engine.deployments.items()}
        message = run["state"]["message"] if run["state_type"] in STOPPED else None
        return Run(
            id=run["id"],
            name=run["name"],
            flow=flows.get(run["deployment_id"]) or labels.get("flow"),
            vault=run["parameters"].get("vault") or "",
            source=run["parameters"].get("source"),
            state=run["state_type"].lower(),
            stage=labels.get("stage"),
            provider=labels.get("provider"),
            model=labels.get("model"),
            started_at=run["start_time"],
            duration_s=round(run["estimated_run_time"], 1),
            output=labels.get("output") or None,
            error=_PREFECTS_PREFACE.sub("", message or "") or None,
            worker=labels.get(WORKER),
            # Prefect's current UI. It asks for the password if need be, and then opens the run.
            url=f"{engine.url}/v2/login?redirectTo=/runs/flow-run/{run['id']}",
        )


def _without_routine(runs: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Of a schedule's runs, none that is only planned, and only the newest that ended each way."""
    seen = set()
    for run in runs:
        kind = run["deployment_id"], run["state_type"]
        if not run["auto_scheduled"]:
            yield run
        elif run["state_type"] != "SCHEDULED" and kind not in seen:
            seen.add(kind)
            yield run
