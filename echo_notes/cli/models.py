"""`models`."""

from pathlib import Path
from typing import Annotated

import typer

from echo_notes.cli.terminal import JsonOption, VaultOption, default_of, show, show_notice, table
from echo_notes.core.errors import UsageError

app = typer.Typer(help="List, download, remove and carry the models that run on this machine.")

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME", help="A model's name, or a part of it.", show_default=False),
]


@default_of(app)
@app.command("list")
def list_models(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """List the models that your settings use, and the others that are stored, with their sizes."""
    from echo_notes.core.strings import byte_size
    from echo_notes.models.store import model_cache
    from echo_notes.setup import models

    listed = models.list_models()
    rows = [
        model._asdict()
        | {
            "disk": model.disk_bytes and byte_size(model.disk_bytes),
            "download": model.download_bytes and byte_size(model.download_bytes),
        }
        for model in listed
    ]
    show_notice(f"Model cache: {model_cache()}")
    text = table(rows, "name", "use", "state", "disk", "download")
    show(as_json, [model._asdict() for model in listed], text)


@app.command()
def download(names: Names = None, as_json: JsonOption = False) -> None:
    """Download and convert models now. Default: all that your settings use."""
    from echo_notes.setup.models import download_models

    download_models(names or ())
    list_models(None, as_json)


@app.command()
def remove(
    names: Names = None,
    unused: Annotated[
        bool, typer.Option("--unused", help="All that your settings do not use.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete models. One that is needed later is downloaded again."""
    from echo_notes.core.strings import byte_size
    from echo_notes.setup.models import remove_models

    if not (names or unused):
        raise UsageError("Name a model from `echo-notes models`, or add --unused.")
    removed = remove_models(names or (), unused)
    lines = [f"Removed {model.name} ({byte_size(model.disk_bytes)})" for model in removed]
    text = "\n".join(lines) or "There was nothing to remove."
    show(as_json, [model._asdict() for model in removed], text)


@app.command("export")
def export_models(folder: Path, names: Names = None, as_json: JsonOption = False) -> None:
    """Copy models to a folder, for a machine without a network. Default: all that you use."""
    from echo_notes.setup import model_bundle

    exported = model_bundle.export_models(folder.expanduser(), names or ())
    lines = [f"Exported {name}" for name in exported]
    lines.append("Next, on the other machine: echo-notes models import FOLDER")
    show(as_json, exported, "\n".join(lines))


@app.command("import")
def import_models(folder: Path, as_json: JsonOption = False) -> None:
    """Take in the models that `models export` copied to a folder."""
    from echo_notes.setup import model_bundle

    imported = model_bundle.import_models(folder.expanduser())
    show(as_json, imported, "\n".join(f"Imported {name}" for name in imported))
