"""`engine start|stop|status|open`."""

import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.cli.terminal import JsonOption, VaultOption, show

if TYPE_CHECKING:
    from echo_notes.engine.state import EngineState

app = typer.Typer(help="The private Prefect server, which starts by itself.", no_args_is_help=True)


@app.command()
def start(
    foreground: Annotated[
        bool, typer.Option("--foreground", help="For a service: stay, and stop it on leaving.")
    ] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start the engine, unless it is running."""
    from echo_notes.engine.control import await_engine_end, start_engine, stop_engine

    if not foreground:
        return _show_status(start_engine(), as_json)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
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


def _show_status(state: "EngineState | None", as_json: bool) -> None:
    if state:
        text = f"The engine is running at {state.url} (process {state.pid})."
        show(as_json, {"running": True, "url": state.url, "pid": state.pid}, text)
    else:
        show(as_json, {"running": False}, "The engine is not running. It starts when it is needed.")
