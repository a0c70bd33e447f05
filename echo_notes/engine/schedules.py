"""Switches the deployments' schedules on and off, as the Prefect UI does."""

from typing import Any

from echo_notes.core.errors import UsageError
from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine


def schedules() -> dict[str, bool]:
    """Whether each flow that has a schedule runs by it."""
    return {
        flow: not own["paused"] and any(schedule["active"] for schedule in own["schedules"])
        for flow, own in _scheduled(EngineClient(start_engine())).items()
    }


def switch_schedule(flow: str, is_on: bool) -> None:
    client = EngineClient(start_engine())
    if not (own := _scheduled(client).get(flow)):
        raise UsageError(f"{flow} has no schedule. Add one in the Prefect UI.")
    for schedule in own["schedules"]:
        path = f"/deployments/{own['id']}/schedules/{schedule['id']}"
        client.call("PATCH", path, {"active": is_on})
    if is_on and own["paused"]:
        client.call("POST", f"/deployments/{own['id']}/resume_deployment")


def _scheduled(client: EngineClient) -> dict[str, Any]:
    saved = {own["id"]: own for own in client.call("POST", "/deployments/filter", {})}
    known = ((flow, saved.get(id)) for flow, id in client.state.deployments.items())
    return {flow: own for flow, own in known if own and own["schedules"]}
