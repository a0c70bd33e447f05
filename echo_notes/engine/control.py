"""Starts, finds and stops the engine: one background process for each home folder."""

import subprocess
import time
from contextlib import suppress
from typing import NoReturn

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder, shared_folder
from echo_notes.core.locks import holding, is_held, lock
from echo_notes.core.progress import step
from echo_notes.core.settings import Settings
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.system import end_tree, start_detached
from echo_notes.engine.database import database_environment, stop_database
from echo_notes.engine.presence import note_use
from echo_notes.engine.state import (
    RELEASE,
    EngineState,
    inherited_environment,
    log_path,
    read_state,
)
from echo_notes.models.keys import keys_for_engine
from echo_notes.models.store import CACHE_VARIABLE

ALIVE_LOCK, CONTROL_LOCK = "engine-alive", "engine-control"
ARENA_LIMIT = "MALLOC_ARENA_MAX"
"""glibc would give each database connection's thread a heap, and keep the freed memory in it."""
_START_LIMIT_S = 300
_STOP_LIMIT_S = 15


def running_engine() -> EngineState | None:
    """The engine's state, if it is up and ready."""
    state = read_state()
    return state if state and state.deployments and is_held(lock(ALIVE_LOCK)) else None


def start_engine() -> EngineState:
    """The engine, which stays for `engine.idle_s` at least. For longer, use `keeping_engine`."""
    with holding(lock(CONTROL_LOCK), "the engine to start"):
        state = running_engine()
        if not state or state.release != RELEASE:
            state = _start_anew()
        note_use()
        return state


def stop_engine() -> bool:
    """Stop the engine and its database. Returns whether it was running."""
    with lock(CONTROL_LOCK):
        if state := read_state() if is_held(lock(ALIVE_LOCK)) else None:
            for gently in True, False:
                end_tree(state.pid, gently)
                with suppress(TimeoutError), lock(ALIVE_LOCK).acquire(timeout=_STOP_LIMIT_S):
                    break
        stop_database()
        return bool(state)


def await_engine_end() -> NoReturn:
    while is_held(lock(ALIVE_LOCK)):
        time.sleep(1)
    raise EchoNotesError(f"The engine has ended. Its log is {log_path()}.")


def tied_keys(settings: Settings) -> dict[str, str]:
    """The environment's keys, for a process that goes on to serve runs that name any provider."""
    return keys_for_engine(
        {
            purpose: None if section.row.key == "unused" else section.provider
            for purpose, section in settings.purposes().items()
        }
    )


def _start_anew() -> EngineState:
    _require_no_newer_data()
    shared_folder()  # which says if it is not mounted
    settings = load_settings()
    stop_engine()
    with step("Starting the engine"):
        try:
            return _await_ready(_spawn(settings))
        except EchoNotesError:
            stop_database()
            raise


def _require_no_newer_data() -> None:
    """Refuse a newer release's data: its Prefect may have migrated the database."""
    from packaging.version import Version

    if (former := read_state()) and Version(former.release) > Version(RELEASE):
        raise EchoNotesError(
            f"The engine's data is from Echo Notes {former.release}, and this is {RELEASE}. "
            f"Upgrade; or, to give up its runs, stop it and remove {home_folder('engine')}."
        )


def _spawn(settings: Settings) -> "subprocess.Popen[bytes]":
    # Settings that this one command overrides must not stick to the engine's later runs.
    environment = {
        name: value
        for name, value in inherited_environment().items()
        if not name.upper().startswith("ECHO_NOTES_") or name in ("ECHO_NOTES_HOME", CACHE_VARIABLE)
    }
    environment |= tied_keys(settings) | database_environment(settings.engine.database)
    environment["PYTHONUTF8"] = "1"  # for the processes in which Prefect's runner executes runs
    environment[ARENA_LIMIT] = "1"
    with log_path().open("wb") as log:
        folder = home_folder("engine")  # Prefect reads settings files in the current folder
        arguments = [settings.engine.database, str(settings.engine.idle_s)]
        return start_detached("echo_notes.engine.daemon", arguments, environment, folder, log, log)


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
