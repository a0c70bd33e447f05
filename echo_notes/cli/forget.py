"""The `forget` command."""

from pathlib import Path
from typing import Annotated

import typer

import echo_notes
from echo_notes.cli.terminal import JsonOption, VaultOption, show, show_notice
from echo_notes.core.progress import ask

app = typer.Typer()


@app.command()
def forget(
    path: Annotated[Path, typer.Argument(help="A recording or its transcript.")],
    audio: Annotated[bool, typer.Option("--audio", help="Delete the recording too.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Remove without being asked.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show, then remove, all that was derived from a recording. It cannot be undone."""
    result = echo_notes.forget(path, vault, audio)
    if not as_json:
        show(False, None, "\n".join(f"{own.action:6}  {own.path}" for own in result.changes))
    if yes or ask(f"Forget it for good? Files to delete or edit: {len(result.changes)}."):
        result = echo_notes.forget(path, vault, audio, confirm=True)
    show(as_json, result.model_dump(), "Forgotten." if result.removed else "")
    if not result.removed:
        show_notice("This was a preview, and nothing was removed. To remove it all, add --yes.")
    for recording in result.kept:
        show_notice(
            f"The recording {recording} stays, and holds the words. To delete it too, add --audio."
        )
    for file in result.quoted_in:
        show_notice(
            f"{file} holds some of the words, and is not ours to change. Edit or delete it."
        )
    for file in result.notes_in:
        show_notice(
            f"Your own notes on it stay in {file}. If they should go too, delete them there."
        )
