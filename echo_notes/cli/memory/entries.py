"""The `memory` commands that list, review, add and change entries."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.cli.memory.shared import (
    Meeting,
    Note,
    People,
    Projects,
    described,
    opened,
    show_entries,
)
from echo_notes.cli.terminal import JsonOption, VaultOption, show_notice
from echo_notes.core.errors import UsageError

if TYPE_CHECKING:
    from echo_notes.memory.api import Memory
    from echo_notes.memory.store.claim import SubjectType
    from echo_notes.memory.store.entry import Entry

app = typer.Typer()

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, or their first characters.")]
Kind = Annotated[str | None, typer.Option(metavar="TEXT", help="Such as decision, role or fact.")]
Project = Annotated[str | None, typer.Option(metavar="NAME", help="The project that it is about.")]
Person = Annotated[str | None, typer.Option(metavar="NAME", help="The person whom it is about.")]
Organization = Annotated[
    str | None, typer.Option(metavar="NAME", help="The organisation that it is about.")
]


@app.command("list")
def list_entries(
    status: Annotated[
        str | None, typer.Option(help="pending, approved, rejected, repeat, outdated or all.")
    ] = None,
    projects: Projects = None,
    people: People = None,
    meeting: Meeting = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """List candidates and memories, in the order they were said."""
    with opened(vault) as memory:
        show_entries(memory.entries(status, projects or (), people or (), meeting), as_json)


@app.command()
def review(meeting: Meeting = None, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Apply the inbox's ticks, then go through what is pending. Without a terminal, list it."""
    with opened(vault) as memory:
        pending = memory.entries("pending", meeting=meeting)
        if as_json or not (pending and sys.stdin.isatty() and sys.stderr.isatty()):
            show_entries(pending, as_json)
            return
        pending.sort(key=lambda entry: (entry.moment, entry.transcript, -entry.confidence))
        for number, entry in enumerate(pending, 1):
            show_notice(f"\n[{number}/{len(pending)}] {described(entry)}")
            if not _review_one(memory, entry):
                break


@app.command()
def approve(
    ids: Ids, note: Note = None, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Keep candidates as memory."""
    with opened(vault, fails_on_damage=False) as memory:
        show_entries(memory.approve(*ids, note=note), as_json)


@app.command()
def reject(
    ids: Ids, note: Note = None, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Keep candidates out of memory, also when they are said again."""
    with opened(vault, fails_on_damage=False) as memory:
        show_entries(memory.reject(*ids, note=note), as_json)


@app.command()
def correct(
    id: Annotated[str, typer.Argument(help="An id, or its first characters.")],
    value: Annotated[str | None, typer.Argument(help="What holds instead.")] = None,
    named_value: Annotated[str | None, typer.Option("--value", help="The same, by name.")] = None,
    note: Note = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Approve a candidate with another value."""
    with opened(vault, fails_on_damage=False) as memory:
        show_entries([memory.correct(id, value or named_value or "", note)], as_json)


@app.command()
def add(
    text: Annotated[str, typer.Argument(help="What is to be remembered.")],
    project: Project = None,
    person: Person = None,
    organization: Organization = None,
    kind: Kind = None,
    date: Annotated[str, typer.Option(help="From when it holds. Default: now.")] = "",
    replaces: Annotated[str, typer.Option(metavar="ID", help="The entry that it replaces.")] = "",
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store what you know without a recording. Unless you name a subject, it is about you."""
    name, type = _subject(project, person, organization)
    with opened(vault, fails_on_damage=False) as memory:
        added = memory.add(text, name or "", type or "project", kind or "", date, replaces)
        show_entries([added], as_json)


@app.command()
def edit(
    id: Annotated[str, typer.Argument(help="An id, or its first characters.")],
    project: Project = None,
    person: Person = None,
    organization: Organization = None,
    kind: Kind = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change an entry's subject or kind. Its status stays."""
    if (project, person, organization, kind) == (None,) * 4:
        raise UsageError("Give --project, --person, --organization or --kind.")
    with opened(vault, fails_on_damage=False) as memory:
        show_entries([memory.edit(id, *_subject(project, person, organization), kind)], as_json)


@app.command()
def reset(ids: Ids, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Make candidates pending again. Their history stays."""
    with opened(vault, fails_on_damage=False) as memory:
        show_entries(memory.reset(*ids), as_json)


def _subject(
    project: str | None, person: str | None, organization: str | None
) -> tuple[str | None, "SubjectType | None"]:
    types: tuple[SubjectType, ...] = "project", "person", "organization"
    named = zip((project, person, organization), types, strict=True)
    if len(given := [(name, type) for name, type in named if name is not None]) > 1:
        raise UsageError("Give only one of --project, --person and --organization.")
    return given[0] if given else (None, None)


def _review_one(memory: "Memory", entry: "Entry") -> bool:
    """False if the user has had enough."""
    question, answer = "[a]pprove, [c]orrect, [r]eject, [s]kip or [q]uit", ""
    while answer not in {*"acrsq"}:
        answer = typer.prompt(question, default="s", err=True).strip().lower()[:1]
    if answer == "a":
        memory.approve(entry.id)
    elif answer == "r":
        memory.reject(entry.id)
    elif answer == "c":
        value = typer.prompt("What holds instead (empty to skip)", "", show_default=False, err=True)
        if value.strip():
            memory.correct(entry.id, value)
    return answer != "q"
