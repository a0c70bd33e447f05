"""`autostart on|off|status`."""

from typing import TYPE_CHECKING

import typer

from echo_notes.cli.terminal import JsonOption, VaultOption, default_of, open_vault, show

if TYPE_CHECKING:
    from echo_notes.automation.autostart import Autostart

app = typer.Typer(help="Start the web app and automation when you log in.")


@app.command()
@default_of(app)
def status(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Say whether they start at login."""
    from echo_notes.automation.autostart import autostart

    _show(autostart(), as_json)


@app.command()
def on(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """From your next login on, run the app, process new recordings and keep your schedules."""
    from echo_notes.automation.autostart import enable_autostart

    _show(enable_autostart(open_vault(vault)), as_json)


@app.command()
def off(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Undo `autostart on`. What is running now goes on."""
    from echo_notes.automation.autostart import disable_autostart

    _show(disable_autostart(), as_json)


def _show(state: "Autostart", as_json: bool) -> None:
    text = "Echo Notes does not start when you log in."
    if state.enabled:
        text = (
            f"When you log in, Echo Notes starts for {state.vault}. `echo-notes ui` opens it.\n"
            f"Its entry is {state.entry}."
        )
    show(as_json, state.model_dump(), text)
