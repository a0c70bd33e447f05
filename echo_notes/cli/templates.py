"""`templates`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.cli.terminal import (
    JsonOption,
    VaultOption,
    default_of,
    open_vault,
    show,
    table,
)

if TYPE_CHECKING:
    from echo_notes.minutes.template_store import Shelf

app = typer.Typer(help="The templates that shape minutes: Markdown files in the vault.")

Name = Annotated[str, typer.Argument(metavar="ID", help="A template's id or name.")]


@default_of(app)
@app.command("list")
def list_templates(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """List ours and yours."""
    shelf = _shelf(vault)
    files = {template_id: shelf.vault.relative(file) for template_id, file in shelf.files().items()}
    rows = [
        template.model_dump(exclude={"task", "sections"}) | {"file": files.get(template.id)}
        for template in shelf.readable()
    ]
    show(as_json, rows, table(rows, "id", "name", "group", "enabled", "file"))


@app.command("show")
def show_template(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Print a template."""
    shelf = _shelf(vault)
    text = shelf.text(template_id := shelf.find(name))
    show(as_json, {"id": template_id, "text": text}, "\n".join(text.splitlines()))


@app.command()
def edit(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Put a template in the vault, where Obsidian or any editor can change it."""
    shelf = _shelf(vault)
    _show_file(shelf.editable(shelf.find(name)), as_json, "Edit this file")


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="Such as 'Board meeting'.")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a template of your own."""
    _show_file(_shelf(vault).add(name), as_json, "Edit this file")


@app.command()
def enable(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Let notes choose a template again."""
    shelf = _shelf(vault)
    _show_file(shelf.enable(shelf.find(name), True), as_json, "Enabled")


@app.command()
def disable(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Keep notes from choosing a template. --template still runs it."""
    shelf = _shelf(vault)
    _show_file(shelf.enable(shelf.find(name), False), as_json, "Disabled")


@app.command()
def restore(name: Name, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Go back to our text. Yours is kept as a backup."""
    shelf = _shelf(vault)
    kept = shelf.restore(template_id := shelf.find(name))
    text = f"{template_id} is restored." + (f" Your version is kept as {kept}" if kept else "")
    show(as_json, {"id": template_id, "backup": kept and str(kept)}, text)


def _shelf(vault: Path | None) -> "Shelf":
    from echo_notes.minutes.template_store import Shelf

    return Shelf(open_vault(vault))


def _show_file(file: Path, as_json: bool, lead: str) -> None:
    show(as_json, {"file": str(file)}, f"{lead}: {file}")
