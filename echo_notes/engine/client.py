"""The few calls to Prefect's REST API that a command makes.

Prefect's own client would add its import, over a second, to `tasks` and to the web app's start.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from echo_notes.core.errors import EchoNotesError
from echo_notes.engine.state import EngineState, log_path

UNFINISHED = ("PENDING", "RUNNING", "CANCELLING")
CANCELLED = "Cancelled. Finished chunks are kept for the next try."
PAGE = 200
"""The most that Prefect gives at once, also when it is asked for no limit."""
_ATTEMPTS = 9


class UnreachableError(EchoNotesError):
    """The engine or its database does not answer. What is queued stays so."""


class RefusedError(EchoNotesError):
    """The name is taken, or the parameters do not fit the flow."""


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
            # Calls are far apart, and the server closes idle connections. It is not asked to close
            # at once, since Windows then drops a refusal that comes before the body has been read.
            limits=httpx.Limits(max_keepalive_connections=0),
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
            answer = error.response if isinstance(error, httpx.HTTPStatusError) else None
            raise self._failure(answer.status_code if answer else None) from None

    def find_all(self, kind: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
        for offset in count(0, PAGE):
            page = self.call("POST", f"/{kind}/filter", query | {"limit": PAGE, "offset": offset})
            yield from page or ()
            if len(page or ()) < PAGE:
                return

    def create_run(
        self, deployment: str, name: str, parameters: dict[str, Any], state: str, **labels: str
    ) -> str:
        body = {"name": name, "parameters": parameters, "state": {"type": state}, "labels": labels}
        if not (run := self.call("POST", f"/deployments/{deployment}/create_flow_run", body)):
            raise EchoNotesError(
                "Its deployment was deleted. Run `echo-notes engine stop` and try again."
            )
        return str(run["id"])

    def run(self, run_id: str) -> dict[str, Any] | None:
        found: dict[str, Any] | None = self.call("GET", f"/flow_runs/{run_id}")
        return found

    def set_state(self, run_id: str, state: str, message: str, kind: str = "flow_runs") -> None:
        body = {"state": {"type": state, "message": message}, "force": True}
        self.call("POST", f"/{kind}/{run_id}/set_state", body)

    def propose(self, run_id: str, state: str, message: str) -> bool:
        """A change of state under Prefect's rules, which refuse one that another has overtaken."""
        body = {"state": {"type": state, "message": message}}
        verdict = self.call("POST", f"/flow_runs/{run_id}/set_state", body)
        return bool(verdict and verdict["status"] == "ACCEPT")

    def end_run(self, run_id: str, state: str, message: str) -> None:
        """Close a run whose process is gone, and its tasks."""
        run = self.run(run_id)
        if not run or run["state_type"] not in UNFINISHED:
            return
        if run["state_type"] == "CANCELLING":
            state, message = "CANCELLED", CANCELLED
        self.set_state(run_id, state, message)
        self.end_tasks(run_id, state, message)

    def end_tasks(self, run_id: str, state: str, message: str) -> None:
        unfinished = {
            "flow_runs": {"id": {"any_": [run_id]}},
            "task_runs": {"state": {"type": {"any_": [*UNFINISHED, "SCHEDULED"]}}},
        }
        for task in list(self.find_all("task_runs", unfinished)):
            self.set_state(task["id"], state, message, "task_runs")

    def _failure(self, status: int | None) -> EchoNotesError:
        import httpx

        restart = "Run `echo-notes engine stop` on its machine and try again"
        if status is None or status == httpx.codes.UNAUTHORIZED:
            return UnreachableError(
                f"The engine does not answer at {self.state.url}. From another machine, check "
                f"the tunnel to that port. Otherwise: {restart}."
            )
        if status == httpx.codes.CONFLICT:
            return RefusedError(f"The engine refused the request as it stands. {restart}.")
        with suppress(httpx.HTTPError):
            if self._http.get("/ready").status_code == httpx.codes.SERVICE_UNAVAILABLE:
                return UnreachableError(
                    f"The engine cannot reach its database ({self.state.database}). Queued work "
                    f"is kept. Start the database, or: {restart}."
                )
        return (UnreachableError if httpx.codes.is_server_error(status) else EchoNotesError)(
            f"The engine failed (its answer: {status}). Check that the disk has room. "
            f"{restart}; its log is {log_path()}."
        )

    def _renew_csrf_token(self) -> None:
        client = str(uuid.uuid4())
        issued = self._http.get("/csrf-token", params={"client": client}).raise_for_status().json()
        self._http.headers.update(
            {"Prefect-Csrf-Client": client, "Prefect-Csrf-Token": issued["token"]}
        )
