"""Deletes runs from the engine's database: the oldest finished ones, and those to be forgotten."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from echo_notes.core.errors import EchoNotesError
from echo_notes.engine.client import EngineClient
from echo_notes.engine.state import results_folder

KEPT_RUNS = {("COMPLETED",): 300, ("FAILED", "CRASHED", "CANCELLED"): 1000}
"""More of those that stopped, since their user may still retry them."""
_EMPTYING_LIMIT_S = 60
_AT_ONCE = 50  # the most that Prefect deletes in one call


def drop_old_runs(client: EngineClient) -> None:
    """Keep only the newest runs. Prefect's vacuum goes by age, and would take those to retry."""
    for states, kept in KEPT_RUNS.items():
        ended = {"flow_runs": {"state": {"type": {"any_": states}}}}
        surplus = {"sort": "EXPECTED_START_TIME_DESC", "offset": kept, "limit": _AT_ONCE}
        while runs := client.call("POST", "/flow_runs/filter", ended | surplus):
            _delete(client, [run["id"] for run in runs])


def erase_runs(client: EngineClient, ids: Sequence[str]) -> None:
    """Delete runs, also from SQLite's free pages and from Prefect's copies of their errors."""
    for start in range(0, len(ids), _AT_ONCE):
        _delete(client, ids[start : start + _AT_ONCE])
    for file in filter(Path.is_file, results_folder().glob("*") if ids else ()):
        file.unlink(missing_ok=True)
    if (database := results_folder().with_name("prefect.db")).exists():
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            # Prefect deletes a run's logs only some time after the run.
            with connection:
                connection.executemany("DELETE FROM log WHERE flow_run_id = ?", zip(ids))
            connection.execute("VACUUM")
            _empty_log(connection)


def _empty_log(connection: sqlite3.Connection) -> None:
    """Empty the write-ahead log, which holds the old pages. The engine may be using it."""
    deadline = time.monotonic() + _EMPTYING_LIMIT_S
    while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
        if time.monotonic() > deadline:
            raise EchoNotesError(
                "The engine is too busy to clear its database. Run `forget` again when it is idle."
            )
        time.sleep(0.1)


def _delete(client: EngineClient, run_ids: Sequence[str]) -> None:
    ids = {"any_": list(run_ids)}
    # A run's tasks and logs go with it, but not its artifacts.
    for artifact in list(client.find_all("artifacts", {"artifacts": {"flow_run_id": ids}})):
        client.call("DELETE", f"/artifacts/{artifact['id']}")
    client.call("POST", "/flow_runs/bulk_delete", {"flow_runs": {"id": ids}})
