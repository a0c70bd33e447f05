"""The `memory` commands that make the workspace, fill it and write its pages."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import echo_notes
from echo_notes.cli.memory.shared import People, Projects, opened
from echo_notes.cli.recordings import Blocks, Yes, finish
from echo_notes.cli.terminal import JsonOption, VaultOption, show

app = typer.Typer()


@app.command()
def init(
    name: Annotated[str, typer.Option(help="Your name, as it stands in transcripts.")] = "",
    role: Annotated[str, typer.Option(help="Your current role.")] = "",
    goal: Annotated[str, typer.Option(help="What you are working towards.")] = "",
    language: Annotated[str, typer.Option(metavar="en|zh", help="Default: notes.language.")] = "",
    folder: Annotated[str, typer.Option(help="In the vault. Default: Echo Memory.")] = "",
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make the workspace, or adopt the one that the plugin made."""
    with opened(vault) as memory:
        made = memory.init(name, role, goal, language, folder)
        text = (
            f"{'Adopted' if made['adopted'] else 'Made'} {made['folder']}. From now on `process` "
            f"proposes memories in {made['inbox']}.\n"
            "For the transcripts that you have already, run `echo-notes memory extract`."
        )
        show(as_json, made, text)


@app.command()
def extract(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Transcripts or folders. Default: the whole vault.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Ask the model again.")] = False,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Propose memories from transcripts."""
    outcomes = echo_notes.extract_memory(
        *paths or (), vault=vault, force=force, blocks=blocks or (), consent=yes
    )
    finish(outcomes, as_json)


@app.command()
def rebuild(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Write every profile and view anew."""
    with opened(vault) as memory:
        counts = memory.rebuild()
        text = "Rebuilt: {approved} approved, {pending} pending, {rejected} rejected."
        show(as_json, counts, text.format_map(counts))


@app.command()
def context(
    projects: Projects = None,
    people: People = None,
    since: Annotated[str | None, typer.Option("--since", "--from", metavar="DATE")] = None,
    until: Annotated[str | None, typer.Option("--until", "--to", "--as-of", metavar="DATE")] = None,
    budget: Annotated[int, typer.Option(help="At most this many characters.")] = 12_000,
    include_private: Annotated[
        bool, typer.Option("--include-private", help="Also from private recordings.")
    ] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Print it; write nothing.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write approved memory, newest first, as a package for any agent."""
    with opened(vault) as memory:
        filters = projects or (), people or (), since, until
        made = memory.context(*filters, budget, include_private, preview)
        counts = f"{made.included} included, {made.omitted} left out for the budget"
        counts += f", {made.omitted_private} as private" if made.omitted_private else ""
        show(as_json, made.model_dump(), made.text if preview else f"{made.path}: {counts}.")


@app.command("open")
def open_page(
    page: Annotated[
        str, typer.Argument(help="home, inbox, actions, timeline, projects, people or topics.")
    ] = "home",
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Open a page in Obsidian. Without a terminal, only print its address."""
    from echo_notes.vault.links import obsidian_address

    with opened(vault, fails_on_damage=False) as memory:
        file = memory.page(page)
        url = obsidian_address(file)
        show(as_json, {"path": memory.vault.relative(file), "url": url}, url)
        if sys.stdout.isatty() and not as_json:
            typer.launch(url)
