"""Looks into the running engine through Prefect's own API."""

from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine
from tests.support.command import wait_for


def api(method, path, body=None):
    return EngineClient(start_engine()).call(method, path, body)


def runs_of(vault):
    """Oldest first."""
    runs = api("POST", "/flow_runs/filter", {"sort": "EXPECTED_START_TIME_DESC"})
    return [run for run in reversed(runs) if run["parameters"].get("vault") == vault.id]


def await_state(run_id, state):
    wait_for(lambda: api("GET", f"/flow_runs/{run_id}")["state_type"] == state)


def tasks_of(run_id):
    return api("POST", "/task_runs/filter", {"flow_runs": {"id": {"any_": [run_id]}}})
