"""The Prefect work pool: the queue that `process --submit` fills and workers empty.

Its workers are our own. Prefect's process worker starts a process for each run, which would import
Prefect and load the speech model every time.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from echo_notes.engine.client import UNFINISHED, EngineClient, RefusedError
from echo_notes.engine.state import RELEASE, EngineState

POOL = "echo-notes"
HEARTBEAT_S = 15
WORKER, KEY_REFUSED = "worker", "key refused of"
"""Labels of a run: the worker that took it last, and the last whose key a provider refused."""
PURPOSES = {
    "process": ("transcription", "analysis", "memory"),
    "transcribe": ("transcription",),
    "analyze": ("analysis",),
    "extract_memory": ("memory",),
}
"""The flows that need nothing of the machine that asked for them, and what each may call."""
_STATES = {
    "waiting": ("SCHEDULED",),
    "running": UNFINISHED,
    "stopped": ("FAILED", "CRASHED", "CANCELLED"),
}
_AS_THE_LOCAL_ONE = "flow_id", "entrypoint", "description", "parameter_openapi_schema"


class Pool:
    def __init__(self, engine: EngineState) -> None:
        self.client = EngineClient(engine)

    def deploy(self) -> dict[str, str]:
        """The ids of the pool's deployments by flow. Whoever first needs them makes them."""
        call = self.client.call
        if not call("GET", f"/work_pools/{POOL}"):
            with suppress(RefusedError):  # another was first
                call("POST", "/work_pools/", {"name": POOL, "type": POOL})
        found = self.client.find_all("deployments", {"work_pools": {"name": {"any_": [POOL]}}})
        ids = {own["labels"].get("flow"): own["id"] for own in found if own["version"] == RELEASE}
        for flow in PURPOSES.keys() - ids.keys():
            local = call("GET", f"/deployments/{self.client.state.deployments[flow]}")
            own = {"name": "pool", "work_pool_name": POOL, "version": RELEASE}
            body = {key: local[key] for key in _AS_THE_LOCAL_ONE} | own | {"labels": {"flow": flow}}
            ids[flow] = call("POST", "/deployments/", body)["id"]
        return ids

    def due(self, limit: int) -> list[dict[str, Any]]:
        """The oldest waiting runs, unless the pool is paused or full in the Prefect UI."""
        query = {"limit": limit, "scheduled_before": datetime.now(UTC).isoformat()}
        found = self.client.call("POST", f"/work_pools/{POOL}/get_scheduled_flow_runs", query)
        return [own["flow_run"] for own in found or ()]

    def waiting(self) -> Iterator[dict[str, Any]]:
        """All runs that are due, oldest first."""
        query = _in_states("waiting")
        query["flow_runs"]["next_scheduled_start_time"] = {"before_": datetime.now(UTC).isoformat()}
        return self.client.find_all("flow_runs", query | {"sort": "NEXT_SCHEDULED_START_TIME_ASC"})

    def put_back(self, run: dict[str, Any]) -> None:
        """Return a run to the place that it had in the queue."""
        place = {"scheduled_time": run["next_scheduled_start_time"]}
        state = {"type": "SCHEDULED", "message": "It waits for another.", "state_details": place}
        self.client.call("POST", f"/flow_runs/{run['id']}/set_state", {"state": state})

    def count(self, kind: str) -> int:
        return int(self.client.call("POST", "/flow_runs/count", _in_states(kind)))

    def counts(self) -> dict[str, int]:
        return {kind: self.count(kind) for kind in _STATES}

    def workers(self) -> list[str]:
        online = {"workers": {"status": {"any_": ["ONLINE"]}}}
        found = self.client.find_all(f"work_pools/{POOL}/workers", online)
        return sorted(own["name"] for own in found if own["status"] == "ONLINE")

    def beat(self, worker: str) -> None:
        """Keep a worker listed. Whether it has died is told by its run's lock."""
        body = {"name": worker, "heartbeat_interval_seconds": HEARTBEAT_S}
        self.client.call("POST", f"/work_pools/{POOL}/workers/heartbeat", body)

    def strike_off(self, worker: str) -> None:
        self.client.call("DELETE", f"/work_pools/{POOL}/workers/{worker}")


def _in_states(kind: str) -> dict[str, Any]:
    return {
        "work_pools": {"name": {"any_": [POOL]}},
        "flow_runs": {"state": {"type": {"any_": _STATES[kind]}}},
    }
