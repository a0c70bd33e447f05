"""`engine start|stop|status|open`, and `worker|queue|unshare` for work on several machines."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.cli.recordings import report_outcome
from echo_notes.cli.terminal import JsonOption, VaultOption, show

if TYPE_CHECKING:
    from echo_notes.engine.state import EngineState

app = typer.Typer(help="The private Prefect server, which starts by itself.", no_args_is_help=True)


@app.command()
def start(
    foreground: Annotated[
        bool, typer.Option("--foreground", help="For a service: stay, and stop it on leaving.")
    ] = False,
    postgres: Annotated[
        bool, typer.Option("--postgres", help="From now on, keep runs in a private PostgreSQL.")
    ] = False,
    shared: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="From now on, serve other machines that mount this."),
    ] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start the engine, unless it is running."""
    from echo_notes.engine.configuration import host_in, use_postgres
    from echo_notes.engine.control import await_engine_end, start_engine, stop_engine
    from echo_notes.engine.presence import keeping_engine

    if postgres:
        use_postgres()
    if shared:
        host_in(shared)
    if not foreground:
        return _show_status(start_engine(), as_json)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with keeping_engine():
            _show_status(start_engine(), as_json)
            sys.stdout.flush()
            await_engine_end()
    except KeyboardInterrupt:
        stop_engine()


@app.command()
def stop(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Stop the engine. Unfinished work resumes with its next command."""
    from echo_notes.engine.control import stop_engine

    stopped = stop_engine()
    text = "The engine has stopped." if stopped else "The engine was not running."
    show(as_json, {"running": False, "stopped": stopped}, text)


@app.command()
def status(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Say whether the engine is running, and where."""
    from echo_notes.engine.control import running_engine

    _show_status(running_engine(), as_json)


@app.command("open")
def open_ui(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Open the Prefect UI, and print the password that it asks for."""
    from echo_notes.engine.control import start_engine

    state = start_engine()
    text = f"Prefect UI: {state.url}\nPassword:   {state.password}"
    show(as_json, {"url": state.url, "password": state.password}, text)
    if sys.stdout.isatty():
        typer.launch(state.url)


@app.command()
def worker(
    shared: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="From now on, join the engine that shares this."),
    ] = None,
    until_empty: Annotated[
        bool, typer.Option("--until-empty", help="Leave when there is nothing more to take.")
    ] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Do the runs that `process --submit` queues, one at a time, until interrupted."""
    from echo_notes.automation.worker import Worker
    from echo_notes.engine.configuration import join
    from echo_notes.engine.presence import keeping_engine

    if shared:
        join(shared)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    has_failed = False
    with suppress(KeyboardInterrupt), keeping_engine(), Worker(vault) as own:
        for outcome in own.work(until_empty):
            has_failed |= bool(outcome.error)
            report_outcome(outcome, as_json)
        raise typer.Exit(int(has_failed))


@app.command()
def queue(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Count the submitted runs by state, and list the workers."""
    from echo_notes.engine.pool import Pool
    from echo_notes.engine.sharing import pool_engine

    pool = Pool(pool_engine())
    counts, workers = pool.counts(), pool.workers()
    listed = ", ".join(workers) or "none. Start one with `echo-notes engine worker`."
    runs = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    show(as_json, counts | {"workers": workers}, f"Runs:    {runs}\nWorkers: {listed}")


@app.command()
def unshare(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Stop using the shared folder on this machine."""
    from echo_notes.engine.configuration import leave

    text = "This machine works alone again." if leave() else "This machine shares no folder."
    show(as_json, {"shared": None}, text)


def _show_status(state: "EngineState | None", as_json: bool) -> None:
    if state:
        text = f"The engine is running at {state.url} (process {state.pid}, on {state.database})."
        shown = state.model_dump(include={"pid", "port", "database"})
        show(as_json, {"running": True, "url": state.url} | shown, text)
    else:
        show(as_json, {"running": False}, "The engine is not running. It starts when it is needed.")
