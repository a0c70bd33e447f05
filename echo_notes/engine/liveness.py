"""Tells live runs from dead ones: a command holds its run's lock, and the system frees it."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from echo_notes.engine.client import UNFINISHED, EngineClient
from echo_notes.home import home_folder

DIED = "Its process ended early. Finished chunks are kept: retry it, or run the command again."


@contextmanager
def owning(run_id: str) -> Iterator[None]:
    """Mark a run as ours. Whoever finds the mark unheld closes the run if it is still open."""
    folder = home_folder("engine", "runs")
    with FileLock(folder / f"{run_id}.lock"):
        (folder / f"{run_id}.owned").touch()
        yield


def close_dead_runs(client: EngineClient) -> None:
    for mark in home_folder("engine", "runs").glob("*.owned"):
        if not is_held(FileLock(mark.with_suffix(".lock"))):
            client.end_run(mark.stem, "CRASHED", DIED)
            mark.unlink(missing_ok=True)
            mark.with_suffix(".lock").unlink(missing_ok=True)


def close_runs_of_last_engine(client: EngineClient) -> None:
    """At start-up, an open run that no command owns has died with the engine before."""
    unfinished = {"flow_runs": {"state": {"type": {"any_": UNFINISHED}}}}
    for run in client.call("POST", "/flow_runs/filter", unfinished):
        if not is_held(FileLock(home_folder("engine", "runs") / f"{run['id']}.lock")):
            client.end_run(run["id"], "CRASHED", DIED)


def is_held(lock: BaseFileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True
