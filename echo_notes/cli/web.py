"""`ui`."""

import sys
from typing import Annotated

import typer

from echo_notes.cli.terminal import JsonOption, VaultOption, open_vault, show

app = typer.Typer()


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: as last time.")] = 0,
    browser: Annotated[
        bool | None,
        typer.Option("--open/--no-open", help="Open a browser. Default: on a terminal."),
    ] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Listen, correct, review and ask in a browser. It runs until interrupted."""
    from echo_notes.vault.folder import NoVaultError
    from echo_notes.web.server import Address, serve
    from echo_notes.web.welcome import serve_after_choosing

    def announce(address: Address, may_open: bool = True) -> None:
        data = {"url": address.link(), "token": address.token, "port": address.port}
        show(as_json, data, f"Echo Notes is at {address.link()}")
        sys.stdout.flush()
        if may_open and (sys.stdout.isatty() if browser is None else browser):
            typer.launch(address.link())

    try:
        opened = open_vault(vault)
    except NoVaultError:
        if as_json:  # a program expects one address, which lasts
            raise
        serve_after_choosing(port, announce)
    else:
        serve(opened, port, announce)
