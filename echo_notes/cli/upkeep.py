"""`maintain`, `report` and `translate`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.cli.recall import Since, Until
from echo_notes.cli.recordings import Blocks, Force, Yes
from echo_notes.cli.terminal import JsonOption, VaultOption, open_vault, show, show_notice
from echo_notes.core.errors import UsageError

if TYPE_CHECKING:
    from echo_notes.core.outcome import Health, Maintenance

app = typer.Typer()


@app.command()
def maintain(
    notes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NOTE]...", help="Paths or names of raw notes. Default: all."),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", "--dry-run", help="Show the changes, and write nothing.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest run.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only look for broken links and orphans.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Read refined notes again.")] = False,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Refine raw notes into cited points on wiki and project pages."""
    from echo_notes.notes.wiki import api

    if (undo and check) or ((undo or check) and (notes or force)):
        raise UsageError("--undo and --check each stand alone, without notes or --force.")
    if check:
        health = api.check_pages(vault)
        text = "\n".join(_faults(health)) or "No broken link or orphan."
        return show(as_json, health.model_dump(), text)
    if undo:
        result = api.undo_maintenance(vault, preview)
    else:
        options = {"preview": preview, "force": force, "consent": yes}
        result = api.maintain(*notes or (), vault=vault, blocks=blocks or (), **options)
    lines = [*_changes(result), *_faults(result), _summary(result, undo)]
    show(as_json, result.model_dump(), "\n".join(filter(None, lines)))
    errors = [source.error for source in result.sources if source.error]
    is_named = any(error in (result.error or "") for error in errors)
    for error in filter(None, errors if is_named else [*errors, result.error]):
        show_notice(f"Error: {error}")
    raise typer.Exit(result.exit_status)


@app.command()
def report(
    week: Annotated[
        str, typer.Option("--week", metavar="WEEK", help="this, last, 2026-W10, or a day in it.")
    ] = "this",
    period: Annotated[
        str | None, typer.Option("--period", metavar="PERIOD", help="Such as 2026-03 or 2026-Q1.")
    ] = None,
    since: Since = None,
    until: Until = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--folder", "--output", help="Where in the vault it goes.")
    ] = None,
    opens: Annotated[bool, typer.Option("--open", help="Open the HTML in a browser.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a week or any period in Markdown and HTML: meetings, decisions, actions and memory."""
    from echo_notes.notes.report import api

    made = api.report(week, vault, folder, period, since, until, project)
    show(as_json, made.model_dump(mode="json"), f"{made.markdown}\n{made.html}")
    if opens:
        typer.launch(open_vault(vault).path(made.html).as_uri())


@app.command()
def translate(
    note: Annotated[
        Path | None, typer.Argument(help="A note or transcript, or - for standard input.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="LANGUAGE", help="Default: upkeep.translate_to.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Translate this, and print it.")] = None,
    lines: Annotated[
        str | None, typer.Option(metavar="FIRST-LAST", help="Only these lines, printed.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Change the note itself, and keep a backup.")
    ] = False,
    force: Force = False,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put a selection, note or transcript into another language, keeping links, code and times."""
    from echo_notes.notes.translation import api

    file = None if str(note) == "-" else note
    if (note and text is not None) or not (note or text is not None or not sys.stdin.isatty()):
        raise UsageError("Give one thing to translate: a note, --text TEXT, or - and piped text.")
    if not file and (lines or replace):
        raise UsageError("--lines and --replace need a note. Give its path.")
    if file and (replace or not lines):
        outcome = api.translate(file, to, vault, replace, lines, force, blocks or (), yes)
        show(as_json, outcome.model_dump(), outcome.note or "")
        if outcome.error:
            show_notice(f"Error: {outcome.error}")
        raise typer.Exit(outcome.exit_status)
    if blocks:
        raise UsageError("A selection takes no --block. It goes to the model in the chat settings.")
    if file and lines:
        translated = api.translate_lines(file, lines, to, vault, yes)
    else:
        translated = api.translate_text(_piped() if text is None else text, to, yes)
    if as_json or sys.stdout.isatty():
        show(as_json, {"text": translated}, translated.expandtabs().replace("\r", "").rstrip("\n"))
    else:  # an editor puts it in the selection's place, so tabs and line endings stay
        sys.stdout.buffer.write((translated if text is None else f"{translated}\n").encode())


def _piped() -> str:
    from echo_notes.core.writer import MAX_TEXT_BYTES

    try:
        return sys.stdin.buffer.read(MAX_TEXT_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("Standard input is not UTF-8 text. Convert it and try again.") from None


def _changes(result: "Maintenance") -> list[str]:
    lines = []
    for page in result.pages:
        lines.append(f"{page.action:6}  {page.path}  (+{len(page.added)} -{len(page.removed)})")
        for sign, own in [("-", page.removed), ("+", page.added)] if result.preview else ():
            lines += [f"    {sign} {line.removeprefix('- ')}" for line in own]
        lines += [f"    Kept, since you edited it: {line.removeprefix('- ')}" for line in page.kept]
    for source in result.sources:
        if source.dropped:
            lines.append(f"Points left out, as {source.path} does not say them: {source.dropped}.")
        if source.status == "private":
            lines.append(f"{source.path} is private, so only the `local` provider may refine it.")
    return lines


def _faults(health: "Health") -> list[str]:
    return [
        *(f"Broken link: {own.path}:{own.line} to {own.target}" for own in health.broken_links),
        *(f"Orphan: {path}" for path in health.orphans),
        *(f"Unreadable: {path}" for path in health.unreadable),
    ]


def _summary(result: "Maintenance", is_undo: bool) -> str:
    counts = Counter(source.status for source in result.sources)
    tally = " ".join(f"{name.capitalize()}: {count}." for name, count in sorted(counts.items()))
    if result.preview:
        return f"{tally} This was a preview, and nothing was written.".strip()
    return "The latest run is undone." if is_undo else tally
