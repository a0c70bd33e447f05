"""`dictate`."""

from pathlib import Path
from typing import Annotated

import typer

from echo_notes.cli.recordings import Blocks, Yes
from echo_notes.cli.terminal import (
    JsonOption,
    VaultOption,
    notifying_failure,
    open_vault,
    show,
    show_notice,
)
from echo_notes.core.errors import UsageError
from echo_notes.core.progress import warn

app = typer.Typer()


@app.command()
def dictate(
    source: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take this file, and return when done.")
    ] = None,
    limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop by itself after this long.")
    ] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop, and write nothing.")] = False,
    status: Annotated[
        bool, typer.Option("--status", help="Show whether it records, or how the last one ended.")
    ] = False,
    customize: Annotated[
        bool, typer.Option("--customize", help="Put its templates and prompts into the vault.")
    ] = False,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a dictation, or stop it and get a tidy, linked note. Made for a hotkey."""
    from echo_notes.recording.dictation import control
    from echo_notes.recording.process import StartRequest

    if sum(map(bool, (source, cancel, status, customize))) > 1:
        raise UsageError("Give only one of --source, --cancel, --status and --customize.")
    if customize:
        _customize(vault, as_json)
        return
    overrides = {} if limit is None else {"dictation": {"time_limit_s": limit}}
    request = StartRequest(vault, blocks or (), yes, overrides)
    if source:
        result = control.from_file(source, request)
    elif status or cancel:
        result = control.status() if status else control.cancel()
    else:
        with notifying_failure("Not recording. "):
            result = control.toggle(request)
    show(as_json, result.model_dump(), result.summary())
    # A file is heard in this process, which has shown its warnings already.
    for warning in () if source else result.warnings:
        warn(warning)
    if result.error:
        show_notice(f"Error: {result.error}")
        raise typer.Exit(0 if status else 1)


def _customize(given: Path | None, as_json: bool) -> None:
    from echo_notes.core.settings.loading import load_settings
    from echo_notes.recording.dictation.templates import copy_for_editing

    paths = copy_for_editing(open_vault(given), load_settings().dictation)
    show(as_json, paths, "\n".join(paths))
