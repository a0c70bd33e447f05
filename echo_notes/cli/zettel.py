"""`zettel add`, `list` and `map`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.cli.recordings import Blocks, Yes
from echo_notes.cli.terminal import JsonOption, VaultOption, show, table
from echo_notes.core.errors import UsageError
from echo_notes.engine.spawn import start_executor_early

if TYPE_CHECKING:
    from echo_notes.core.outcome import AddedNotes

app = typer.Typer(help="Atomic notes from what you read and hear.", no_args_is_help=True)

_NO_NOTES = "There are no atomic notes yet. Run `echo-notes zettel add SOURCE`."


@app.command()
def add(
    source: Annotated[
        str | None,
        typer.Argument(help="A file, a web address, or - for standard input.", show_default=False),
    ] = None,
    clipboard: Annotated[bool, typer.Option("--clipboard", help="Take what is copied.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Read all of it again. Existing notes stay.")
    ] = False,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write linked atomic notes from a note, transcript, file, article or conversation."""
    if bool(source) == clipboard:
        raise UsageError("Give one source: a file, a web address, - or --clipboard.")
    start_executor_early()
    from echo_notes.notes.atomic.api import SlipBox

    box = SlipBox(vault, source or ".", force, blocks or (), yes)
    if not source:
        added = box.add_clipboard()
    else:
        added = box.add_text(sys.stdin.buffer) if source == "-" else box.add(source)
    show(as_json, added.model_dump(), _summary(added))


@app.command("list")
def list_notes(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """List the atomic notes, most used first."""
    from echo_notes.notes.atomic.api import SlipBox

    notes = [note.model_dump() for note in SlipBox(vault).notes()]
    show(as_json, notes, table(notes, "uses", "category", "title") or _NO_NOTES)


@app.command("map")
def update_map(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Update the map of content after notes were edited, moved or deleted."""
    from echo_notes.notes.atomic.api import SlipBox

    path = SlipBox(vault).update_map()
    show(as_json, {"map": path}, path or _NO_NOTES)


def _summary(added: "AddedNotes") -> str:
    if not (added.notes or added.read):
        return "Nothing new: this was added before. --force reads it again."
    if not added.notes:
        hint = " A model can rewrite it: `echo-notes config set chat.provider NAME`."
        return "No new passage in it stands alone as a note." + ("" if added.model else hint)
    counts = {
        "New notes": len(added.notes),
        "Links": added.links,
        "Older notes updated": len(added.evolved),
        "Left out, since the source does not bear them out": added.rejected,
    }
    tally = " ".join(f"{name}: {count:,}." for name, count in counts.items() if count)
    return "\n".join([*added.notes, f"{tally} Map: {added.map}"])
