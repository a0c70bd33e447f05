"""Keeps the engine's database to a bounded size, by deleting its oldest finished runs."""

from echo_notes.engine.client import EngineClient

KEPT_RUNS = {("COMPLETED",): 300, ("FAILED", "CRASHED", "CANCELLED"): 1000}
"""More of those that stopped, since their user may still retry them."""
_AT_ONCE = 50  # the most that Prefect deletes in one call


def drop_old_runs(client: EngineClient) -> None:
    """Prefect's own vacuum goes by age alone, and would take runs that wait for a retry."""
    for states, kept in KEPT_RUNS.items():
        ended = {"flow_runs": {"state": {"type": {"any_": states}}}}
        surplus = {"sort": "EXPECTED_START_TIME_DESC", "offset": kept, "limit": _AT_ONCE}
        while runs := client.call("POST", "/flow_runs/filter", ended | surplus):
            ids = {"any_": [run["id"] for run in runs]}
            # A run's tasks and logs go with it, but not its artifacts.
            for artifact in list(client.find_all("artifacts", {"artifacts": {"flow_run_id": ids}})):
                client.call("DELETE", f"/artifacts/{artifact['id']}")
            client.call("POST", "/flow_runs/bulk_delete", {"flow_runs": {"id": ids}})
