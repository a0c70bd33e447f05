"""The `memory` commands that list, merge and part names."""

import shlex
from typing import Annotated

import typer

from echo_notes.cli.memory.shared import (
    opened,
)
from echo_notes.cli.terminal import JsonOption, VaultOption, show, table

app = typer.Typer()


@app.command("names")
def list_names(
    apart: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="NAME NAME", help="Stop suggesting that these two are one."),
    ] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """List people, organisations and projects, and suggest which of them are one."""
    with opened(vault) as memory:
        if apart:
            memory.keep_apart(*apart)
        names = memory.names()
        rows = [own.model_dump() for own in names]
        shown = [row | {"spellings": ", ".join(row["spellings"])} for row in rows]
        lines = [
            table(shown, "type", "name", "entries", "actions", "meetings", "spellings", "note")
        ]
        lines += [
            f"If {own.name} is {full}, run: echo-notes memory alias {shlex.join([full, own.name])}"
            for own in names
            for full in own.may_be
        ]
        show(as_json, rows, "\n".join(lines))


@app.command()
def alias(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME SPELLING...]", help="The preferred name comes first."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Part these spellings again.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge or rename people, organisations or projects. With no names, list the aliases."""
    with opened(vault) as memory:
        if names and remove:
            memory.unalias(*names)
        elif names:
            memory.alias(*names)
        rows = [
            {"type": key.partition(":")[0], "spelling": key.partition(":")[2], "name": name}
            for key, name in memory.aliases().items()
        ]
        show(as_json, rows, table(rows, "type", "spelling", "name"))
