"""Looks into the running engine through Prefect's own API."""

from functools import cache

from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine
from echo_notes.engine.state import EngineState
from tests.support.command import wait_for


def api(method, path, body=None):
    state = start_engine()
    return _client(state.model_dump_json()).call(method, path, body)


def runs_of(vault):
    """Oldest first."""
    runs = api("POST", "/flow_runs/filter", {"sort": "EXPECTED_START_TIME_DESC"})
    return [run for run in reversed(runs) if run["parameters"].get("vault") == vault.id]


def await_state(run_id, state):
    wait_for(lambda: api("GET", f"/flow_runs/{run_id}")["state_type"] == state)


def tasks_of(run_id):
    return api("POST", "/task_runs/filter", {"flow_runs": {"id": {"any_": [run_id]}}})


def log_of(run_id):
    return api("POST", "/logs/filter", {"logs": {"flow_run_id": {"any_": [run_id]}}})


@cache
def _client(state):
    return EngineClient(EngineState.model_validate_json(state))
