"""Runs flows for a command: each run is made from its deployment and watched to its end."""

import json
import subprocess
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any, Self

import orjson

from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine
from echo_notes.engine.liveness import close_dead_runs, owning
from echo_notes.engine.spawn import take_executor
from echo_notes.engine.state import EngineState, inherited_environment, prefect_environment
from echo_notes.errors import EchoNotesError
from echo_notes.progress import ask, report

_CANCEL_POLL_S = 1
_FLUSH_LIMIT_S = 20


class Launcher:
    """One executor serves a whole batch, so Prefect and the speech model load once."""

    def __enter__(self) -> Self:
        self._executor: _Executor | None = None
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._executor:
            self._executor.close(at_once=error_type is not None)
            with suppress(EchoNotesError):
                close_dead_runs(self._client)

    def run(self, flow: str, name: str, parameters: dict[str, Any]) -> dict[str, Any]:
        """The fields of the run's outcome."""
        self._prepare()
        return self._watch(flow, self._client.create_run(flow, name, parameters))

    def rerun(self, flow: str, run_id: str) -> dict[str, Any]:
        """Like Retry in the Prefect UI, but with this command's keys and progress bars."""
        self._prepare()
        self._client.set_state(run_id, "PENDING", "Retry by its user")
        return self._watch(flow, run_id)

    def _prepare(self) -> None:
        state = start_engine()
        if not self._executor or not self._executor.serves(state):
            if self._executor:
                self._executor.close(at_once=True)
            self._executor = _Executor(state)
            self._client = EngineClient(state)
        close_dead_runs(self._client)

    def _watch(self, flow: str, run_id: str) -> dict[str, Any]:
        assert self._executor
        with owning(run_id):
            self._executor.send(f"{flow} {run_id}")
            while True:
                try:
                    event = self._executor.events.get(timeout=_CANCEL_POLL_S)
                except Empty:
                    event = {}
                if event is None:
                    error = (
                        "The work was ended from outside, perhaps for lack of memory. Run the "
                        "command again to go on; fewer workers or a smaller model need less."
                    )
                    return {"run_id": run_id, "error": error, "exit_status": 1}
                if "outcome" in event:
                    return {**event["outcome"], "run_id": run_id}
                if "question" in event:
                    self._executor.send("yes" if ask(event["question"]) else "no")
                if "progress" in event:
                    report(*event["progress"])
                if self._executor.events.empty() and self._is_cancelled(run_id):
                    self._executor.close(at_once=True)
                    error = "Cancelled. Finished chunks are kept for the next try."
                    self._client.end_run(run_id, "CANCELLED", error)
                    return {"run_id": run_id, "error": error, "exit_status": 1}

    def _is_cancelled(self, run_id: str) -> bool:
        # Prefect stops only the runs that a runner started, so this one is watched from here.
        run = self._client.run(run_id)
        return not run or run["state_type"] in ("CANCELLING", "CANCELLED")


class _Executor:
    def __init__(self, state: EngineState) -> None:
        self._state = state
        self.events: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._process = take_executor()
        self.send(json.dumps(inherited_environment() | prefect_environment(state)))
        Thread(target=self._read, args=(self._process.stdout,), daemon=True).start()

    def serves(self, state: EngineState) -> bool:
        return self._process.poll() is None and state == self._state

    def send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{line}\n".encode())

    def close(self, at_once: bool) -> None:
        if not at_once:
            # An orderly exit sends the last task records and log lines.
            self.send("end")
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_FLUSH_LIMIT_S)
        self._process.kill()
        self._process.wait()

    def _read(self, output: IO[bytes]) -> None:
        with output, open(output.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self.events.put(orjson.loads(line))
        self.events.put(None)
