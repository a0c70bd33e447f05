"""The engine's process: Prefect's server and UI, and a runner for what the UI starts or retries.

It stays up between commands, because Prefect's temporary server takes 10 s for each command and
loses most task records. It exits once nothing has needed it for a while.
"""

import asyncio
import gc
import os
import secrets
import shutil
import socket
import sys
import time
import traceback
from contextlib import suppress
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.locks import lock
from echo_notes.core.stored import write_stored
from echo_notes.core.system import SERVER_LOOP, end_tree, listen, make_private, release_memory
from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import ALIVE_LOCK, ARENA_LIMIT
from echo_notes.engine.database import stop_database
from echo_notes.engine.deployments import (
    BLOCK_TYPES,
    LOCAL,
    deploy,
    entrypoint,
    entrypoints,
    read_entries,
)
from echo_notes.engine.history import drop_old_runs
from echo_notes.engine.idleness import has_work, once_idle
from echo_notes.engine.liveness import close_dead_runs, close_runs_of_last_engine, requeue_dead_runs
from echo_notes.engine.sharing import hosting, is_guest
from echo_notes.engine.spawn import HUGE_PAGES
from echo_notes.engine.state import (
    RELEASE,
    EngineState,
    prefect_environment,
    read_state,
    results_folder,
    state_path,
    ui_folder,
)

POLL_S = 2
RUNS_AT_ONCE = 2
_POLLS_A_CLEARING = 15


def main(database: str, idle_s: str) -> None:
    with lock(ALIVE_LOCK).acquire(timeout=5):
        former = read_state()
        listener = listen(former.port if former else 0)
        state = EngineState(
            port=listener.getsockname()[1],
            password=former.password if former else f"echo:{secrets.token_urlsafe(24)}",
            pid=os.getpid(),
            release=RELEASE,
            database=database,
        )
        write_stored(state_path(), state)
        make_private(state_path())
        os.environ.pop(ARENA_LIMIT, None)  # the threads of its runs would queue for one heap
        os.environ.update(HUGE_PAGES | dict(os.environ) | prefect_environment(state))
        _serve(state, listener, int(idle_s))


def _serve(state: EngineState, listener: socket.socket, idle_s: int) -> None:
    gc.disable()  # until the flows are loaded: what imports allocate all stays
    # Imported only now, with the environment set.
    import uvicorn
    from prefect.flows import Flow, load_flow_from_entrypoint
    from prefect.server.api.server import create_app

    from echo_notes.engine import tuning
    from echo_notes.engine.open_pages import OpenPages

    tuning.limit_database_caches()
    tuning.slow_down_services()
    app = create_app(final=True)
    # Prefect fetches these from GitHub when its UI shows a work pool, and has no switch for it.
    app.add_api_route("/api/collections/views/{view}", lambda: {}, include_in_schema=False)
    app.router.routes.insert(0, app.router.routes.pop())
    pages, changes = OpenPages(app, ui_folder()), tuning.RunChanges(app)
    server = uvicorn.Server(uvicorn.Config(changes, loop=SERVER_LOOP, log_level="warning"))
    serving = Thread(target=server.run, args=([listener],), daemon=True)
    serving.start()
    flows: dict[str, Flow[..., object]] = {
        name: load_flow_from_entrypoint(path) for name, path in entrypoints().items()
    }
    gc.freeze()
    gc.enable()
    while not server.started:
        serving.join(0.05)
        if not serving.is_alive():
            return
    client = EngineClient(state)
    close_runs_of_last_engine(client)
    _drop_missed_runs(client)
    shutil.rmtree(results_folder(), ignore_errors=True)
    for block_type in resolve_name(BLOCK_TYPES):
        block_type.register_type_and_schema()
    runner = tuning.QuietRunner(
        changes,
        name="echo-notes",
        query_seconds=POLL_S,
        limit=RUNS_AT_ONCE,
        pause_on_shutdown=False,
    )
    for entry in read_entries():
        name = entrypoint(entry).rpartition(".")[2]
        deployment_id = deploy(entry, flows[name], runner, client)
        if entry["name"] == LOCAL:
            state.deployments[name] = deployment_id

    def stop_serving() -> None:
        server.should_exit = True
        serving.join(5)

    def exit_when_idle() -> None:
        with once_idle(idle_s, lambda: bool(pages.count) or has_work(client)):
            with suppress(EchoNotesError, OSError):
                write_stored(state_path(), state.model_copy(update={"deployments": {}}))
            stop_serving()
            stop_database()
            os._exit(0)

    try:
        with hosting(state):
            write_stored(state_path(), state)
            Thread(target=_maintain, args=(client, state_path()), daemon=True).start()
            if idle_s:
                Thread(target=exit_when_idle, daemon=True).start()
            asyncio.run(runner.start())
    except Exception:
        traceback.print_exc()
    finally:
        stop_serving()
        os._exit(0)  # Prefect's exit hooks would wait for the server that has just stopped


def _drop_missed_runs(client: EngineClient) -> None:
    """Delete what schedules planned while the engine was off, or all would start at once."""
    planned = {"flow_runs": {"state": {"name": {"any_": ["Scheduled", "Late"]}}}}
    for run in list(client.find_all("flow_runs", planned)):
        if run["auto_scheduled"]:
            client.call("DELETE", f"/flow_runs/{run['id']}")


def _maintain(client: EngineClient, state_file: Path) -> None:
    """Deal with dead runs, drop old ones, and leave once the home folder has been deleted."""
    polls = count()
    while state_file.exists():
        with suppress(EchoNotesError, OSError):
            close_dead_runs(client)
            if not is_guest():
                requeue_dead_runs(client)
            if next(polls) % _POLLS_A_CLEARING == 0:
                drop_old_runs(client)
                release_memory()
        time.sleep(POLL_S)
    end_tree(os.getpid())


if __name__ == "__main__":
    main(*sys.argv[1:])
