"""The `memory` commands."""

import typer

from echo_notes.cli.memory import entries, names, relations, workspace

app = typer.Typer(help="Echo Memory: nothing is kept until you approve it.", no_args_is_help=True)
app.add_typer(workspace.app)
app.add_typer(entries.app)
app.add_typer(relations.app)
app.add_typer(names.app)
