"""`init`, `doctor` and `config`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

import echo_notes
from echo_notes.cli.terminal import (
    JsonOption,
    VaultOption,
    default_of,
    show,
    show_notice,
)

app = typer.Typer()
config_app = typer.Typer(help="Show or change settings.")
app.add_typer(config_app, name="config")

Name = Annotated[str, typer.Argument(help="Such as transcription.model.")]


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(help="Default: the current folder.")] = None,
    language: Annotated[
        str | None, typer.Option(metavar="en|zh", help="Of labels and headings.")
    ] = None,
    adopt_providers: Annotated[
        bool,
        typer.Option(
            "--adopt-providers", help="Use the Obsidian plugin's providers and addresses."
        ),
    ] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a folder the default vault, and take over an installed plugin's settings."""
    chosen = folder or vault or os.environ.get("ECHO_NOTES_VAULT") or "."
    vault_id = echo_notes.init(chosen, language, adopt_providers)
    root = echo_notes.config("vault")["vault"]
    text = f"The default vault is {root} (id {vault_id}).\nNext: echo-notes process RECORDING"
    show(as_json, {"vault": root, "id": vault_id}, text)


@app.command()
def doctor(
    connect: Annotated[bool, typer.Option("--connect", help="Also try each key.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the set-up, without sending anything."""
    from echo_notes.setup.doctor import check_setup

    checks = check_setup(vault, connect)
    text = "\n".join(f"{check.status:9}{check.name:15}{check.detail}" for check in checks)
    show(as_json, [check._asdict() for check in checks], text)
    raise typer.Exit(int(any(check.status == "failed" for check in checks)))


@default_of(config_app)
@config_app.command("show")
def show_settings(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """List the settings in force."""
    from echo_notes.core.settings.loading import settings_path

    show_notice(f"Settings file: {settings_path()}")
    _show(echo_notes.config(), as_json)


@config_app.command()
def get(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Print one setting."""
    value = echo_notes.config(name)[name]
    show(as_json, value, value if isinstance(value, str) else json.dumps(value))


@config_app.command("set")
def set_setting(
    name: Name, value: str, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Save one setting."""
    _show(echo_notes.config(name, value), as_json)


@config_app.command()
def unset(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Return one setting to its default."""
    from echo_notes.core.settings.loading import save_setting

    save_setting(name, None)
    _show(echo_notes.config(name), as_json)


def _show(settings: dict[str, object], as_json: bool) -> None:
    lines = (
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()
    )
    show(as_json, settings, "\n".join(lines))
