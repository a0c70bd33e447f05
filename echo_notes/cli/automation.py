"""`watch`."""

import signal
from contextlib import suppress

import typer

from echo_notes.cli.recordings import report_at_once
from echo_notes.cli.terminal import JsonOption, VaultOption

app = typer.Typer()


@app.command()
def watch(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Process new recordings and new links to recordings, until interrupted."""
    from echo_notes.automation.watcher import watch_vault

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        for outcome in watch_vault(vault):
            report_at_once(outcome, as_json)
