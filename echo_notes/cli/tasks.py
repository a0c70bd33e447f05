"""`tasks` and `blocks`."""

from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.cli.recordings import finish
from echo_notes.cli.terminal import (
    JsonOption,
    Purpose,
    VaultOption,
    defer_to_subcommand,
    open_vault,
    show,
    table,
)

if TYPE_CHECKING:
    from echo_notes.engine.runs import Run

app = typer.Typer(help="The Task Center: list, retry and cancel runs.")
blocks_app = typer.Typer(help="Provider settings saved under a name, for --block.")

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of it.")]


@app.callback(invoke_without_command=True)
def tasks(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, help="How many of the newest runs.")] = 20,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    if defer_to_subcommand(context):
        return
    from echo_notes.engine.runs import TaskCenter

    runs = TaskCenter().runs(limit, open_vault(vault).id if vault else None)
    text = "\n\n".join(map(_describe, runs)) or "No runs yet. Try `echo-notes process RECORDING`."
    show(as_json, [run.model_dump() for run in runs], text)


@app.command()
def retry(run_id: RunId, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Run a failed, crashed or cancelled run again. Finished chunks are not redone."""
    from echo_notes.engine.runs import TaskCenter

    finish([TaskCenter().retry(run_id)], as_json)


@app.command()
def cancel(run_id: RunId, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Stop a run. Finished chunks are kept."""
    from echo_notes.engine.runs import TaskCenter

    run = TaskCenter().cancel(run_id)
    show(as_json, run.model_dump(), _describe(run))


@blocks_app.callback(invoke_without_command=True)
def blocks(context: typer.Context, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    if defer_to_subcommand(context):
        return
    from echo_notes.engine.saved_blocks import list_blocks

    saved = list_blocks()
    text = table(saved, "name", "purpose", "provider", "model", "base_url")
    show(as_json, saved, text or "No blocks yet. `echo-notes blocks save` makes one.")


@blocks_app.command()
def save(
    purpose: Purpose,
    name: Annotated[str, typer.Argument(help="Such as work-cloud.")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save the settings that are in force for a purpose. The Prefect UI can edit them."""
    from echo_notes.engine.saved_blocks import save_block

    block = save_block(purpose.lower(), name.lower())
    show(as_json, block, f"Saved. Use it with --block {block['name']}.")


def _describe(run: "Run") -> str:
    from datetime import datetime
    from uuid import UUID

    started = run.started_at and datetime.fromisoformat(run.started_at).astimezone()
    details = {
        "started": started and f"{started:%Y-%m-%d %H:%M}, {run.duration_s:.0f} s",
        "stage": run.stage and f"{run.stage}, by {run.provider} {run.model}",
        "worker": run.worker,
        "output": run.output,
        "error": run.error,
    }
    lines = (f"  {name:8}{value}" for name, value in details.items() if value)
    # A schedule's ids begin with the time, so their starts are alike.
    shown_id = run.id if UUID(run.id).version == 7 else run.id[:8]
    return "\n".join([f"{shown_id}  {run.state}  {run.name}", *lines])
