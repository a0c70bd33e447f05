"""The `projects`, `thread` and `actions` commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import echo_notes
from echo_notes.cli.editing import ListsByDefault
from echo_notes.cli.recall import Since, Until
from echo_notes.cli.terminal import JsonOption, VaultOption, Words, show, table

if TYPE_CHECKING:
    from echo_notes.projects.suggestions import ProjectSuggestion
    from echo_notes.search.focus import FocusType

app = typer.Typer()
projects_app = typer.Typer(cls=ListsByDefault, help="File meetings under their projects.")

Project = Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's.")]


@projects_app.command("list")
def list_projects(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """The projects, and suggestions for meetings that have none. This is the default."""
    projects = echo_notes.Projects(vault)
    rows = [{"project": name, "meetings": count} for name, count in projects.counts().items()]
    suggested = projects.suggestions()
    parts = [table(rows, "project", "meetings") or "No meeting has a project."]
    parts += [f"Suggestion {place}: {_described(own)}" for place, own in enumerate(suggested, 1)]
    if any(own.project for own in suggested):
        parts.append("To accept all that have a name, run `echo-notes projects accept`.")
    if suggested:
        parts.append("To name one yourself, run `echo-notes projects accept NUMBER --as NAME`.")
    show(as_json, {"projects": rows, "suggested": _as_json(suggested)}, "\n\n".join(parts))


@projects_app.command()
def accept(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[PROJECT|NUMBER]...", help="Default: all.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Give the project this name.")
    ] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give meetings the projects that are suggested for them."""
    accepted = echo_notes.Projects(vault).accept(*names or (), name=name)
    text = "\n\n".join(map(_described, accepted)) or "No project is suggested."
    show(as_json, _as_json(accepted), text)


@projects_app.command("set")
def set_project(
    name: Annotated[str, typer.Argument(help='The project, or "" for none.')],
    transcripts: Annotated[list[Path], typer.Argument(metavar="TRANSCRIPT...")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set the project of these meetings."""
    echo_notes.Projects(vault).assign(name, *transcripts)
    count = len(set(transcripts))
    show(as_json, {"project": name, "meetings": count}, f"Meetings changed: {count}.")


@projects_app.command()
def rename(
    project: Annotated[str, typer.Argument(help="Its present name.")],
    name: Annotated[str, typer.Argument(help="A new name, or another project to merge it into.")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rename a project, or merge it into another."""
    echo_notes.Projects(vault).rename(project, name)
    show(as_json, {"project": name, "was": project}, f"{project} is now {name}.")


@app.command()
def thread(
    name: Words = None,
    type: Annotated[
        str | None, typer.Option(metavar="person|project|topic", help="Default: by the name.")
    ] = None,
    project: Project = None,
    since: Since = None,
    until: Until = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """The dated, cited history of a project, person or topic: decided, changed and left open."""
    projects, wanted = echo_notes.Projects(vault), cast("FocusType | None", type)
    made = projects.thread(" ".join(name or ()) or project or "", wanted, project, since, until)
    show(as_json, made.model_dump(), projects.markdown(made).rstrip())


@app.command()
def actions(
    project: Project = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this owner's.")] = None,
    overdue: Annotated[bool, typer.Option("--overdue", help="Only those past their day.")] = False,
    accept: Annotated[str | None, typer.Option(metavar="ID", help="Follow a suggestion.")] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Drop a suggestion.")] = None,
    since: Since = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the open actions of all minutes, those that are due first."""
    projects = echo_notes.Projects(vault)
    for id, agrees in (accept, True), (dismiss, False):
        if id:
            projects.answer(id, agrees)
    found = projects.actions(project, person, overdue, since)
    show(as_json, found.model_dump(), projects.markdown(found).rstrip())


def _described(suggestion: "ProjectSuggestion") -> str:
    reasons = " and ".join(suggestion.reasons)
    head = f"{suggestion.project or 'one project without a name'} (by {reasons})"
    return "\n".join([head, *(f"  {own.date}  {own.transcript}" for own in suggestion.meetings)])


def _as_json(suggestions: Sequence["ProjectSuggestion"]) -> list[dict[str, object]]:
    return [own.model_dump() for own in suggestions]
