"""The near end of an executor process: hands it runs, relays what it says, and stops it.

Prefect cancels only the runs that its runner started, so the run's state is watched here.
"""

import json
import subprocess
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any, Self

import orjson

from echo_notes.core.progress import Progress, ask, publish
from echo_notes.engine.client import CANCELLED, EngineClient
from echo_notes.engine.spawn import take_executor
from echo_notes.engine.state import EngineState, inherited_environment, prefect_environment

ENDED_FROM_OUTSIDE = (
    "The work was ended from outside, perhaps for lack of memory. Run the "
    "command again to go on; fewer workers or a smaller model need less."
)
_CANCEL_POLL_S = 1
_FLUSH_LIMIT_S = 20


class Supervisor:
    def __init__(self, state: EngineState) -> None:
        self._events: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._process = take_executor()
        self._send(json.dumps(inherited_environment() | prefect_environment(state)))
        Thread(target=self._read, args=(self._process.stdout,), daemon=True).start()
        self.client = EngineClient(state)

    @classmethod
    def serving(cls, state: EngineState, former: Self | None) -> Self:
        """A supervisor for this engine: the former one, unless its process or engine has ended."""
        if former and former._process.poll() is None and former.client.state == state:
            return former
        if former:
            former.close(at_once=True)
        return cls(state)

    def execute(self, flow: str, run_id: str) -> dict[str, Any]:
        """Have the run executed, and return the fields of its outcome. No work outlasts this."""
        self._send(f"{flow} {run_id}")
        try:
            return self._watch(run_id) | {"run_id": run_id}
        except BaseException:
            self.close(at_once=True)
            raise

    def close(self, at_once: bool) -> None:
        if not at_once:
            # An orderly exit sends the last task records and log lines.
            self._send("end")
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_FLUSH_LIMIT_S)
        self._process.kill()
        self._process.wait()

    def _watch(self, run_id: str) -> dict[str, Any]:
        next_look = time.monotonic() + _CANCEL_POLL_S
        while True:
            try:
                event = self._events.get(timeout=_CANCEL_POLL_S)
            except Empty:
                event = {}
            if event is None:
                self.close(at_once=True)
                return {"error": ENDED_FROM_OUTSIDE, "exit_status": 1}
            if "question" in event:
                self._send("yes" if ask(event["question"]) else "no")
            if "progress" in event:
                publish(Progress(*event["progress"]))
            outcome = event.get("outcome")
            # A run that is being cancelled may neither start nor end, which looks like a failure.
            if "error" in outcome if outcome else time.monotonic() > next_look:
                if self._is_cancelled(run_id):
                    self.close(at_once=True)
                    self.client.end_run(run_id, "CANCELLED", CANCELLED)
                    return {"error": CANCELLED, "exit_status": 1}
                next_look = time.monotonic() + _CANCEL_POLL_S
            if outcome:
                return dict(outcome)

    def _is_cancelled(self, run_id: str) -> bool:
        run = self.client.run(run_id)
        return not run or run["state_type"] in ("CANCELLING", "CANCELLED")

    def _send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(OSError):  # it has ended, which Windows does not report as a broken pipe
            self._process.stdin.write(f"{line}\n".encode())

    def _read(self, output: IO[bytes]) -> None:
        with output, open(output.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._events.put(orjson.loads(line))
        self._events.put(None)
