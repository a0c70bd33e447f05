"""The few calls to Prefect's REST API that a command makes, without importing Prefect."""

import time
import uuid
from typing import Any

from echo_notes.engine.state import EngineState, log_path
from echo_notes.errors import EchoNotesError

UNFINISHED = ("PENDING", "RUNNING", "CANCELLING")
_ATTEMPTS = 9


class EngineClient:
    def __init__(self, state: EngineState) -> None:
        import httpx  # only now, so that it loads while the executor starts

        self.state = state
        user, _, secret = state.password.partition(":")
        self._http = httpx.Client(
            base_url=f"{state.url}/api",
            auth=(user, secret),
            timeout=60,
            trust_env=False,
            # Plain HTTP on loopback: loading the certificate store would be wasted time.
            verify=False,
            # Calls are far apart, and the server closes idle connections.
            headers={"Connection": "close"},
        )

    def call(self, method: str, path: str, body: object = None) -> Any:
        """The reply's JSON, or None if the server has no such thing."""
        import httpx

        try:
            for attempt in range(_ATTEMPTS):
                response = self._http.request(method, path, json=body)
                if response.status_code == httpx.codes.FORBIDDEN:
                    self._renew_csrf_token()
                elif response.status_code == httpx.codes.SERVICE_UNAVAILABLE:
                    time.sleep(0.05 * 2**attempt)  # SQLite was busy with another writer
                else:
                    break
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            return response.raise_for_status().json() if response.content else None
        except httpx.HTTPError as error:
            cause = (
                error.response.status_code if isinstance(error, httpx.HTTPStatusError) else "none"
            )
            raise EchoNotesError(
                f"The engine failed (its answer: {cause}). Run `echo-notes engine stop` and try "
                f"again; its log is {log_path()}."
            ) from None

    def create_run(self, flow: str, name: str, parameters: dict[str, Any]) -> str:
        # Pending, not Scheduled, or the engine's own runner might take it first.
        body = {"name": name, "parameters": parameters, "state": {"type": "PENDING"}}
        run = self.call(
            "POST", f"/deployments/{self.state.deployments[flow]}/create_flow_run", body
        )
        if not run:
            raise EchoNotesError(
                f"The deployment of {flow} was deleted. Run `echo-notes engine stop` and try again."
            )
        return str(run["id"])

    def run(self, run_id: str) -> dict[str, Any] | None:
        found: dict[str, Any] | None = self.call("GET", f"/flow_runs/{run_id}")
        return found

    def set_state(self, run_id: str, state: str, message: str, kind: str = "flow_runs") -> None:
        body = {"state": {"type": state, "message": message}, "force": True}
        self.call("POST", f"/{kind}/{run_id}/set_state", body)

    def end_run(self, run_id: str, state: str, message: str) -> None:
        """Close a run whose process is gone, and its tasks."""
        run = self.run(run_id)
        if not run or run["state_type"] not in UNFINISHED:
            return
        self.set_state(run_id, state, message)
        unfinished = {
            "flow_runs": {"id": {"any_": [run_id]}},
            "task_runs": {"state": {"type": {"any_": UNFINISHED}}},
        }
        for task in self.call("POST", "/task_runs/filter", unfinished):
            self.set_state(task["id"], state, message, "task_runs")

    def _renew_csrf_token(self) -> None:
        client = str(uuid.uuid4())
        issued = self.call("GET", f"/csrf-token?client={client}")
        self._http.headers.update(
            {"Prefect-Csrf-Client": client, "Prefect-Csrf-Token": issued["token"]}
        )
