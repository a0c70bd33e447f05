"""The process in which a command's runs execute. It keeps Prefect out of the caller's process.

Prefect's runner would start a run 4 to 6 s later, in a new process each time, and without the
terminal or the shell's keys. The environment comes in on standard input, then run ids and answers,
a line each. Progress, questions and outcomes go out as JSON lines.
"""

import gc
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, cast
from uuid import UUID

import orjson

from echo_notes.core.errors import explain
from echo_notes.core.home import home_folder
from echo_notes.core.progress import answering, listening
from echo_notes.engine.deployments import entrypoints
from echo_notes.engine.state import log_path, results_folder

END = "end"
# What every flow needs, and can load before the environment is known.
_LOADED_EARLY = "httpx", "echo_notes.core.settings", "echo_notes.vault.transcript_file"


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which ends the run
    gc.disable()  # until the flow is loaded: what imports allocate all stays
    events, sending = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0), Lock()

    def send(event: dict[str, Any]) -> None:
        with sending:
            events.write(orjson.dumps(event) + b"\n")

    def ask(question: str) -> bool:
        send({"question": question})
        return requests.get() == "yes"

    requests: SimpleQueue[str] = SimpleQueue()
    Thread(target=_read_requests, args=(_take_input(), requests.put), daemon=True).start()
    for module in _LOADED_EARLY:
        import_module(module)
    _settle_in(json.loads(requests.get()))
    with listening(lambda progress: send({"progress": list(progress)})), answering(ask):
        for request in iter(requests.get, END):
            send({"outcome": execute_run(*request.split())})
    gc.freeze()  # or the command waits while the exit frees every object


def _settle_in(environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)
    # Chunks have the cores. NumPy's own threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.chdir(home_folder("engine"))  # Prefect reads settings files in the current folder
    with log_path().open("ab") as log:
        for stream in sys.stdout, sys.stderr:
            os.dup2(log.fileno(), stream.fileno())


def _take_input() -> int:
    """Move standard input aside. On Windows, loading a library waits while it is being read."""
    descriptor = os.dup(sys.stdin.fileno())
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return descriptor


def _read_requests(descriptor: int, put: Callable[[str], None]) -> None:
    pending = b""
    while received := os.read(descriptor, 1024):
        *lines, pending = (pending + received).split(b"\n")
        for line in lines:
            put(line.decode())
    os._exit(1)  # the command was killed, and its work must not go on unseen


def execute_run(flow_name: str, run_id: str) -> dict[str, Any]:
    """Run a flow in this process. Returns the fields of its outcome, also if it fails."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.objects import State
    from prefect.exceptions import Abort, Pause
    from prefect.flow_engine import run_flow
    from prefect.flows import Flow, load_flow_from_entrypoint

    try:
        flow: Flow[..., Any] = load_flow_from_entrypoint(entrypoints()[flow_name])
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        with get_client(sync_client=True) as client:
            run = client.read_flow_run(UUID(run_id))
        state = run_flow(flow, flow_run=run, parameters=run.parameters, return_type="state")
        return dict(cast("State[Any]", state).result().model_dump(exclude_none=True))
    except (Abort, Pause):  # neither is an Exception
        return {"error": "It was stopped in the Prefect UI. Go on with it there.", "exit_status": 1}
    except Exception as error:
        shutil.rmtree(results_folder(), ignore_errors=True)
        explained = explain(error)
        return {**explained.done, "error": str(explained), "exit_status": explained.exit_status}


if __name__ == "__main__":
    main()
