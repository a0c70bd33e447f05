"""Tells live runs from dead ones: whoever runs one holds its lock, and the system frees it.

Prefect leaves a killed run `Running`, and its heartbeats would take minutes to notice.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from echo_notes.core.home import home_folder
from echo_notes.engine.client import UNFINISHED, EngineClient

DIED = "Its process ended early. Finished chunks are kept: retry it, or run the command again."
MOST_INTERRUPTIONS = 5


def commands_runs() -> Path:
    return home_folder("engine", "runs")


def workers_runs() -> Path:
    return home_folder("pool", "runs")


@contextmanager
def owning(folder: Path, run_id: str, waits: bool = True) -> Iterator[None]:
    """Mark a run as ours. Whoever finds the mark unheld deals with the run if it is still open."""
    with FileLock(folder / f"{run_id}.lock").acquire(blocking=waits):
        (folder / f"{run_id}.owned").touch()
        yield


def close_dead_runs(client: EngineClient) -> None:
    for run_id in _abandoned(commands_runs()):
        client.end_run(run_id, "CRASHED", DIED)


def requeue_dead_runs(client: EngineClient) -> None:
    """Put a dead worker's run back in the queue, unless it seems to be what ends its workers."""
    for run_id in _abandoned(workers_runs()):
        run = client.run(run_id)
        if (commands_runs() / f"{run_id}.owned").exists():  # it failed, and is being retried here
            continue
        # Prefect itself marks a run crashed if its process is asked to end.
        if not run or run["state_type"] not in ("PENDING", "RUNNING", "CRASHED"):
            client.end_run(run_id, "CRASHED", DIED)
            continue
        interruptions = (run["labels"].get("interruptions", 0) + 1) % MOST_INTERRUPTIONS
        client.call("PATCH", f"/flow_runs/{run_id}/labels", {"interruptions": interruptions})
        client.end_tasks(run_id, "CRASHED", "Its worker ended.")
        if interruptions:
            client.propose(run_id, "SCHEDULED", "Its worker ended, so it waits for another.")
        else:
            cause = f"{MOST_INTERRUPTIONS} workers ended on it, perhaps for lack of memory."
            client.set_state(run_id, "CRASHED", f"{cause} Finished chunks are kept: retry it.")


def close_runs_of_last_engine(client: EngineClient) -> None:
    """Close the open runs that no command or worker owns. They died with the last engine."""
    unfinished = {"flow_runs": {"state": {"type": {"any_": UNFINISHED}}}}
    for run in list(client.find_all("flow_runs", unfinished)):
        marks = (folder / f"{run['id']}.owned" for folder in (commands_runs(), workers_runs()))
        if not any(map(Path.exists, marks)):
            client.end_run(run["id"], "CRASHED", DIED)
    close_dead_runs(client)


def _abandoned(folder: Path) -> Iterator[str]:
    """The ids of runs whose owner has died. Each is locked while the caller deals with it."""
    for mark in list(folder.glob("*.owned")):
        with suppress(Timeout), FileLock(mark.with_suffix(".lock")).acquire(blocking=False):
            if mark.exists():
                yield mark.stem
            mark.unlink(missing_ok=True)
            with suppress(OSError):  # Windows refuses while it is held, and removes it on release
                mark.with_suffix(".lock").unlink()
