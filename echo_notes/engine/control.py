"""Starts, finds and stops the engine: one background process for each home folder."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from typing import NoReturn

from echo_notes.engine.liveness import is_held
from echo_notes.engine.state import EngineState, inherited_environment, log_path, read_state
from echo_notes.errors import EchoNotesError
from echo_notes.home import home_folder, lock
from echo_notes.keys import keys_for_engine
from echo_notes.progress import holding, step
from echo_notes.settings_file import load_settings

ALIVE_LOCK = "engine-alive"
_START_LIMIT_S = 300
_STOP_LIMIT_S = 15


def running_engine() -> EngineState | None:
    """The engine's state, if it is up and ready."""
    state = read_state()
    return state if state and state.deployments and is_held(lock(ALIVE_LOCK)) else None


def start_engine() -> EngineState:
    with holding(lock("engine-control"), "the engine to start"):
        state = running_engine()
        if state and state.release == version("echo-notes"):
            return state
        stop_engine()
        with step("Starting the engine"):
            return _await_ready(_spawn())


def stop_engine() -> bool:
    """False if it was not running."""
    with lock("engine-control"):
        if not is_held(lock(ALIVE_LOCK)) or not (state := read_state()):
            return False
        for signal_number in signal.SIGTERM, signal.SIGKILL:
            with suppress(ProcessLookupError):
                os.killpg(state.pid, signal_number)
            with suppress(TimeoutError), lock(ALIVE_LOCK).acquire(timeout=_STOP_LIMIT_S):
                break
        return True


def await_engine_end() -> NoReturn:
    while is_held(lock(ALIVE_LOCK)):
        time.sleep(1)
    raise EchoNotesError(f"The engine has ended. Its log is {log_path()}.")


def _spawn() -> "subprocess.Popen[bytes]":
    # Settings that this one command overrides must not stick to the engine's later runs.
    environment = {
        name: value
        for name, value in inherited_environment().items()
        if not name.upper().startswith("ECHO_NOTES_") or name == "ECHO_NOTES_HOME"
    }
    with suppress(EchoNotesError):  # broken settings are reported by the run that needs them
        environment |= keys_for_engine(
            {
                purpose: None if section.row.key == "unused" else section.provider
                for purpose, section in load_settings().purposes().items()
            }
        )
    with log_path().open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "echo_notes.engine.daemon"],
            env=environment,
            cwd=home_folder("engine"),  # Prefect reads settings files in the current folder
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _await_ready(daemon: "subprocess.Popen[bytes]") -> EngineState:
    deadline = time.monotonic() + _START_LIMIT_S
    while daemon.poll() is None and time.monotonic() < deadline:
        if (state := read_state()) and state.pid == daemon.pid and state.deployments:
            return state
        time.sleep(0.1)
    daemon.kill()
    raise EchoNotesError(
        f"The engine did not start. Check that the disk has room, and see {log_path()}."
    )
