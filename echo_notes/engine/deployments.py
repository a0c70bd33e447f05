"""Deploys the flows as `deployments/prefect.yaml` lists them, and switches their schedules.

Flows and blocks are named here and never imported, because they use the library.
"""

import re
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import yaml

from echo_notes.core.errors import UsageError
from echo_notes.core.strings import fingerprint
from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine

if TYPE_CHECKING:
    from prefect import Flow
    from prefect.runner import Runner

BLOCK_TYPES = "blocks.providers:BLOCK_TYPES"
LOCAL = "local"
"""The name of the deployments that commands start."""
_OPTIONS = {
    *("paused", "parameters", "tags", "description", "triggers"),
    *("concurrency_limit", "enforce_parameter_schema"),
}
_SET_IN_THE_UI = "paused", "parameters", "tags"
_FROM_ENTRY = "entry-"
"""Begins a version that tells which entry a deployment was made from. Older ones lack it."""


def read_entries() -> list[dict[str, Any]]:
    listed = yaml.safe_load((files("deployments") / "prefect.yaml").read_text("utf-8"))
    return list(listed["deployments"])


def entrypoint(entry: dict[str, Any]) -> str:
    """As a module path, which unlike `flows/index.py:index` works from an installed package."""
    return re.sub(r"/|\.py:|:", ".", entry["entrypoint"])


def entrypoints() -> dict[str, str]:
    """Module paths by flow name."""
    return {path.rpartition(".")[2]: path for path in map(entrypoint, read_entries())}


def deploy(
    entry: dict[str, Any], flow: "Flow[..., Any]", runner: "Runner", client: EngineClient
) -> str:
    """Create or update an entry's deployment, and return its id.

    What the user set in the Prefect UI is kept for as long as the entry stays the same.
    """
    # `prefect deploy` itself needs a work pool, so only its reader of schedules is used.
    from prefect.cli.deploy._schedules import _schedule_config_to_deployment_schedule as parse
    from prefect.client.schemas.actions import DeploymentScheduleCreate
    from prefect.deployments.runner import RunnerDeployment
    from prefect.types.entrypoint import EntrypointType

    version = _FROM_ENTRY + fingerprint(yaml.safe_dump(entry))
    options = {key: entry[key] for key in entry.keys() & _OPTIONS if entry[key] is not None}
    listed = entry.get("schedules") or [entry.get("schedule")]
    schedules = [parse(schedule) for schedule in listed if schedule]
    saved = client.call("GET", f"/deployments/name/{flow.name}/{entry['name']}")
    if saved and (saved["version"] == version or _FROM_ENTRY not in (saved["version"] or "")):
        options |= {key: saved[key] for key in _SET_IN_THE_UI}
        if saved["version"] == version or saved["schedules"]:
            fields = DeploymentScheduleCreate.model_fields.keys()
            schedules = [{k: own[k] for k in fields & own.keys()} for own in saved["schedules"]]
    pool = entry.get("work_pool") or {}
    deployment = RunnerDeployment.from_flow(
        flow,
        entry["name"],
        schedules=[DeploymentScheduleCreate(**schedule) for schedule in schedules],
        version=version,
        work_pool_name=pool.get("name"),
        work_queue_name=pool.get("work_queue_name"),
        job_variables=pool.get("job_variables"),
        entrypoint_type=EntrypointType.MODULE_PATH,
        **options,
    )
    return str(deployment.apply() if pool.get("name") else runner.add_deployment(deployment))


def schedules() -> dict[str, bool]:
    """Whether each flow that has a schedule runs by it."""
    scheduled = _scheduled(EngineClient(start_engine()))
    return {flow: runs_by_schedule(own) for flow, own in scheduled.items()}


def runs_by_schedule(deployment: dict[str, Any]) -> bool:
    return not deployment["paused"] and any(own["active"] for own in deployment["schedules"])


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
