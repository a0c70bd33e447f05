"""`templates`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import echo_notes
from echo_notes.cli.terminal import (
    JsonOption,
    VaultOption,
    default_of,
    open_vault,
    show,
    table,
)

if TYPE_CHECKING:
    from echo_notes.minutes.template_store import TemplateStore

app = typer.Typer(help="The templates that shape minutes: Markdown files in the vault.")

Name = Annotated[str, typer.Argument(metavar="ID", help="A template's id or name.")]


@default_of(app)
@app.command("list")
def list_templates(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """List ours and yours."""
    store = _store(vault)
    files = {template_id: store.vault.relative(file) for template_id, file in store.files().items()}
    rows = [
        template.model_dump(exclude={"task", "sections"}) | {"file": files.get(template.id)}
        for template in store.readable()
    ]
    show(as_json, rows, table(rows, "id", "name", "group", "enabled", "file"))


@app.command("show")
def show_template(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Print a template."""
    store = _store(vault)
    text = store.text(template_id := store.find(name))
    show(as_json, {"id": template_id, "text": text}, "\n".join(text.splitlines()))


@app.command()
def edit(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Put a template in the vault, where Obsidian or any editor can change it."""
    store = _store(vault)
    _show_file(store.editable(store.find(name)), as_json, "Edit this file")


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="Such as 'Board meeting'.")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a template of your own."""
    _show_file(_store(vault).add(name), as_json, "Edit this file")


@app.command()
def enable(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Let notes choose a template again."""
    store = _store(vault)
    _show_file(store.enable(store.find(name), True), as_json, "Enabled")


@app.command()
def disable(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Keep notes from choosing a template. --template still runs it."""
    store = _store(vault)
    _show_file(store.enable(store.find(name), False, _default()), as_json, "Disabled")


@app.command()
def restore(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Go back to our text. Yours is kept as a backup."""
    store = _store(vault)
    kept = store.restore(template_id := store.find(name))
    text = f"{template_id} is restored." + (f" Your version is kept as {kept}" if kept else "")
    show(as_json, {"id": template_id, "backup": kept and str(kept)}, text)


@app.command()
def delete(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Remove a template of your own. Its text is kept as a backup."""
    store = _store(vault)
    _show_file(store.delete(store.find(name), _default()), as_json, "Deleted, and kept as")


def _default() -> str:
    return str(echo_notes.config("analysis.default_template")["analysis.default_template"])


def _store(vault: Path | None) -> "TemplateStore":
    from echo_notes.minutes.template_store import TemplateStore

    return TemplateStore(open_vault(vault))


def _show_file(file: Path, as_json: bool, lead: str) -> None:
    show(as_json, {"file": str(file)}, f"{lead}: {file}")
