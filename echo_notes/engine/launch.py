"""Runs flows for a command: each run is made from its deployment and watched to its end."""

from contextlib import ExitStack, suppress
from typing import Any, Self

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import report
from echo_notes.core.settings.loading import environment_overrides
from echo_notes.engine.client import CANCELLED
from echo_notes.engine.control import start_engine
from echo_notes.engine.failures import note_failure
from echo_notes.engine.liveness import close_dead_runs, commands_runs, owning
from echo_notes.engine.presence import keeping_engine
from echo_notes.engine.supervisor import Supervisor
from echo_notes.vault.folder import Vault

_OF_MEETINGS = "process", "transcribe", "analyze", "finish_live", "finish_meeting"


class Launcher:
    """Runs a batch of flows in one executor, so that Prefect and the speech model load once."""

    def __enter__(self) -> Self:
        self._supervisor: Supervisor | None = None
        self._held = ExitStack()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._held:
            if self._supervisor:
                self._supervisor.close(at_once=error_type is not None)
                with suppress(EchoNotesError):
                    close_dead_runs(self._supervisor.client)

    def run(self, flow: str, name: str, parameters: dict[str, Any]) -> dict[str, Any]:
        """Create a run and watch it to its end. Returns the fields of its outcome."""
        client = (supervisor := self._prepare()).client
        # Pending, not Scheduled, or the engine's own runner might take it first.
        run_id = client.create_run(client.state.deployments[flow], name, parameters, "PENDING")
        with owning(commands_runs(), run_id):
            return _execute(supervisor, flow, run_id, parameters)

    def rerun(self, flow: str, run_id: str, parameters: dict[str, Any]) -> dict[str, Any]:
        """Like Retry in the Prefect UI, but with this command's keys and progress bars."""
        supervisor = self._prepare()
        with owning(commands_runs(), run_id):
            supervisor.client.set_state(run_id, "PENDING", "Retry by its user")
            return _execute(supervisor, flow, run_id, parameters)

    def _prepare(self) -> Supervisor:
        if not self._supervisor:
            self._held.enter_context(keeping_engine())
        self._supervisor = Supervisor.serving(start_engine(), self._supervisor)
        close_dead_runs(self._supervisor.client)
        return self._supervisor


def run_once(flow: str, name: str, vault: Vault, parameters: dict[str, Any]) -> dict[str, Any]:
    """One run on a vault, with the environment's settings. Returns the fields of its outcome."""
    vault.register()
    shared = {"vault": vault.id, "settings": environment_overrides()}
    with Launcher() as launcher:
        return launcher.run(flow, name, shared | parameters)


def _execute(
    supervisor: Supervisor, flow: str, run_id: str, parameters: dict[str, Any]
) -> dict[str, Any]:
    def note(error: str | None, transcript: str | None = None) -> None:
        if error and parameters.get("source") and parameters.get("vault") and flow in _OF_MEETINGS:
            note_failure(parameters["vault"], parameters["source"], error, transcript)

    try:
        fields = supervisor.execute(flow, run_id)
        note(fields.get("error"), fields.get("transcript"))
        return fields
    except KeyboardInterrupt:
        note(CANCELLED)
        with suppress(EchoNotesError):
            supervisor.client.end_run(run_id, "CANCELLED", CANCELLED)
        report(
            "Cancelled. Finished work is kept. To go on from there, run the same command again, "
            f"or `echo-notes tasks retry {run_id[:8]}`."
        )
        raise
