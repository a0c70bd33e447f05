"""The `memory` commands that relate two entries, or take that back."""

from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from echo_notes.cli.memory.shared import SHORT_ID, Note, opened
from echo_notes.cli.terminal import JsonOption, VaultOption, show, show_notice
from echo_notes.core.errors import UsageError

if TYPE_CHECKING:
    from echo_notes.memory.store.relations import RelationType

app = typer.Typer()

_RELATIONS = "supersedes, invalidates, conflicts, supplements, refines"


@app.command()
def relate(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[ID TYPE ID]", help=f"TYPE: {_RELATIONS}.")
    ] = None,
    type: Annotated[str | None, typer.Option(help="TYPE, if only the ids are given.")] = None,
    note: Note = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Confirm a relation, as in `NEW supersedes OLD`. With no ids, list and suggest them."""
    with opened(vault, fails_on_damage=not words) as memory:
        if not words:
            rows = memory.relations()
            show(as_json, rows, "\n\n".join(map(_listed, rows)))
            if not (rows or as_json):
                show_notice("No relation is confirmed or suggested.")
            return
        given = [words[0], *filter(None, [type]), *words[1:]]
        if len(given) != 3:
            raise UsageError(f"Write it as `relate ID TYPE ID`, with a TYPE from {_RELATIONS}.")
        kind = cast("RelationType", given[1].lower())
        made = memory.relate(given[0], kind, given[2], note or "")
        show(as_json, {"id": made, "type": kind, "status": "active"}, made)


@app.command()
def revoke(
    relation: Annotated[str, typer.Argument(help="A relation's id.")],
    note: Note = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take a relation back. What it hid shows again."""
    with opened(vault, fails_on_damage=False) as memory:
        revoked = memory.revoke(relation, note or "")
        show(as_json, {"id": revoked, "status": "revoked"}, f"Revoked {revoked}.")


@app.command()
def unrelated(
    later: Annotated[str, typer.Argument(metavar="ID")],
    earlier: Annotated[str, typer.Argument(metavar="ID")],
    undo: Annotated[bool, typer.Option("--undo", help="Let it be suggested again.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Stop suggesting a relation between two entries."""
    with opened(vault, fails_on_damage=False) as memory:
        (memory.undismiss if undo else memory.dismiss)(later, earlier)
        text = f"A relation between them {'may' if undo else 'will not'} be suggested again."
        show(as_json, {"unrelated": not undo}, text)


def _listed(row: dict[str, Any]) -> str:
    source, target = row["source"][:SHORT_ID], row["target"][:SHORT_ID]
    head = f"{row['status']}: {source} {row['type']} {target}"
    lines = [
        f"{head} (relation {row['id']})" if row["id"] else head,
        f"    {source}  {row['source_text']}",
        f"    {target}  {row['target_text']}",
    ]
    return "\n".join(lines)
