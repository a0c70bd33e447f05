"""Runs flows in the test's own process, against the real engine, so that Prefect loads once."""

import os
import sys
from contextlib import chdir
from unittest.mock import patch

from echo_notes.core.home import home_folder
from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine
from echo_notes.engine.executor import execute_run
from echo_notes.engine.state import prefect_environment


class InProcessSupervisor:
    """Stands in for the supervisor of an executor process. Its runs cannot be cancelled."""

    def __init__(self, state):
        self.client = EngineClient(state)

    @classmethod
    def serving(cls, state, former):
        return cls(state)

    def execute(self, flow, run_id):
        with chdir(home_folder("engine")):
            return execute_run(flow, run_id) | {"run_id": run_id}

    def close(self, at_once):
        flush_records()


def flush_records():
    """Send the last task records and log lines, as an executor does when it ends."""
    if "prefect" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        EventsWorker.drain_all(timeout=10)
        APILogWorker.drain_all(timeout=10)


def load_prefect():
    """Start the engine and import Prefect, which keeps the settings that it finds then."""
    assert "prefect" not in sys.modules, "A test module imports Prefect before its engine is known."
    with patch.dict(os.environ, prefect_environment(start_engine())), chdir(home_folder("engine")):
        from tasks import kinds

    kinds.RETRY_DELAYS_S[:] = [0.01] * len(kinds.RETRY_DELAYS_S)
