"""The `details` and `minutes` commands."""

from typing import Annotated

import typer

import echo_notes
from echo_notes.cli.editing import ListsByDefault
from echo_notes.cli.recordings import TemplateName, TranscriptPath
from echo_notes.cli.terminal import JsonOption, VaultOption, show

app = typer.Typer()
minutes_app = typer.Typer(cls=ListsByDefault, help="List and change the lines of the minutes.")

LineId = Annotated[str, typer.Argument(metavar="LINE", help="The id that `minutes` lists.")]
Owner = Annotated[str | None, typer.Option(metavar="NAME", help="Who is to act.")]
Due = Annotated[str | None, typer.Option(metavar="DATE", help="By when.")]


@app.command()
def details(
    transcript: TranscriptPath,
    title: Annotated[str | None, typer.Option()] = None,
    date: Annotated[str | None, typer.Option(metavar="'YYYY-MM-DD HH:MM'")] = None,
    people: Annotated[
        list[str] | None, typer.Option("--person", metavar="NAME", help="Give it once for each.")
    ] = None,
    project: Annotated[str | None, typer.Option()] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or change a meeting's title, date, people and project."""
    own = echo_notes.Editor(transcript, vault).details(title, date, people, project)
    shown = own._asdict() | {"people": ", ".join(own.people)}
    show(as_json, own._asdict(), "\n".join(f"{key}: {value or ''}" for key, value in shown.items()))


@minutes_app.command("list")
def list_lines(
    transcript: TranscriptPath,
    template: TemplateName = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Each line with its id. This is the default."""
    lines, rows, section = echo_notes.Editor(transcript, vault).lines(template), [], None
    for line in lines:
        heading = f"{line.section} (possibly)" if line.is_possible else line.section
        rows += [heading] if heading != section else []
        details, section = ", ".join(filter(None, [line.owner, line.due])), heading
        rows.append(f"  {line.id}  {line.text}" + (f" ({details})" if details else ""))
    show(as_json, [line.model_dump() for line in lines], "\n".join(rows) or "It has no lines.")


@minutes_app.command()
def edit(
    transcript: TranscriptPath,
    line: LineId,
    text: Annotated[str | None, typer.Argument(help="The new words.")] = None,
    owner: Owner = None,
    due: Due = None,
    template: TemplateName = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Reword a line, or set its owner or due date."""
    echo_notes.Editor(transcript, vault).change_line(line, text, owner, due, template)
    list_lines(transcript, template, vault, as_json)


@minutes_app.command()
def add(
    transcript: TranscriptPath,
    section: Annotated[str, typer.Argument(help="A heading, such as Decisions.")],
    text: str,
    owner: Owner = None,
    due: Due = None,
    quote: Annotated[str | None, typer.Option(help="Words of the transcript to cite.")] = None,
    template: TemplateName = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a line."""
    editor = echo_notes.Editor(transcript, vault)
    editor.add_line(section, text, owner, due, quote, template=template)
    list_lines(transcript, template, vault, as_json)


@minutes_app.command()
def delete(
    transcript: TranscriptPath,
    line: LineId,
    template: TemplateName = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete a line."""
    echo_notes.Editor(transcript, vault).delete_line(line, template)
    list_lines(transcript, template, vault, as_json)


@minutes_app.command()
def move(
    transcript: TranscriptPath,
    line: LineId,
    to: Annotated[str, typer.Argument(help="up, down, or a section's heading.")],
    template: TemplateName = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move a line."""
    echo_notes.Editor(transcript, vault).move_line(line, to, template)
    list_lines(transcript, template, vault, as_json)


@minutes_app.command()
def accept(
    transcript: TranscriptPath,
    line: LineId,
    template: TemplateName = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move a line from "Possibly also" into its section."""
    echo_notes.Editor(transcript, vault).accept_line(line, template)
    list_lines(transcript, template, vault, as_json)


@minutes_app.command()
def remove(
    transcript: TranscriptPath,
    template: Annotated[str, typer.Argument(help="A template's id or name.")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take one template's minutes off the page."""
    echo_notes.Editor(transcript, vault).remove_minutes(template)
    show(as_json, {"removed": template}, f"The minutes in the template {template} are removed.")
