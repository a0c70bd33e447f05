"""`providers` and `keys`."""

import sys
from typing import Annotated

import typer

from echo_notes.cli.terminal import (
    JsonOption,
    Purpose,
    VaultOption,
    default_of,
    defer_to_subcommand,
    show,
    table,
)
from echo_notes.core.progress import warn

app = typer.Typer(help="What each provider can do.")
keys_app = typer.Typer(help="API keys, kept in the system's keyring by purpose and provider.")

Provider = Annotated[str | None, typer.Argument(help="Default: the one in the settings.")]


@app.callback(invoke_without_command=True)
def providers(
    context: typer.Context, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    if defer_to_subcommand(context):
        return
    from echo_notes.models.providers.listing import capabilities

    rows = capabilities()
    parts = []
    for purposes in dict.fromkeys(tuple(row["purposes"]) for row in rows):
        own = [row for row in rows if tuple(row["purposes"]) == purposes]
        columns = [name for name in own[0] if name not in ("purposes", "name", "base_url", "note")]
        notes = (f"{row['id']}: {row['note']}" for row in own if row["note"])
        parts.append("\n".join([f"For {' and '.join(purposes)}:", table(own, *columns), *notes]))
    show(as_json, rows, "\n\n".join(parts))


@app.command()
def models(purpose: Purpose, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Ask the provider of a purpose for its models."""
    from echo_notes.core.settings.loading import load_settings
    from echo_notes.models.providers.listing import list_models

    listed = list_models(purpose.lower(), load_settings().section(purpose.lower()))
    show(as_json, listed, "\n".join(listed) or "The provider lists no model.")


@default_of(keys_app)
@keys_app.command("list")
def list_keys(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Say which keys there are, and where. No key is ever shown."""
    from echo_notes.core.settings.loading import load_settings
    from echo_notes.models.keys import known_keys

    rows = known_keys(load_settings())
    text = table(rows, "purpose", "provider", "source")
    show(as_json, rows, text or "No keys. The default providers need none.")


@keys_app.command("set")
def set_key(
    purpose: Purpose,
    provider: Provider = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save a key, typed at a hidden prompt or piped in."""
    from echo_notes.models.keys import key_source, save_key, variable

    purpose, provider = _entry(purpose, provider)
    if sys.stdin.isatty():
        key = typer.prompt(f"The {purpose} key for {provider}", hide_input=True, err=True)
    else:
        key = sys.stdin.read()
    save_key(purpose, provider, key)
    if key_source(purpose, provider) == "environment":
        warn(f"{variable(purpose)} is set, and wins over the keyring.")
    saved = {"purpose": purpose, "provider": provider, "source": "keyring"}
    show(as_json, saved, f"The {purpose} key for {provider} is in the keyring.")


@keys_app.command()
def delete(
    purpose: Purpose,
    provider: Provider = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove a key from the keyring."""
    from echo_notes.models.keys import delete_key

    purpose, provider = _entry(purpose, provider)
    deleted = delete_key(purpose, provider)
    text = f"The {purpose} key for {provider} is removed." if deleted else "There was no such key."
    show(as_json, {"purpose": purpose, "provider": provider, "deleted": deleted}, text)


def _entry(purpose: str, provider: str | None) -> tuple[str, str]:
    from echo_notes.core.settings.loading import load_settings
    from echo_notes.models.keys import keyed_provider

    return purpose.lower(), keyed_provider(load_settings().section(purpose.lower()), provider)
