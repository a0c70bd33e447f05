"""The `memory` commands."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import echo_notes
from echo_notes.cli.recordings import Blocks, Yes, finish
from echo_notes.cli.terminal import JsonOption, VaultOption, show, show_notice, table
from echo_notes.core.errors import UsageError
from echo_notes.core.strings import clock

if TYPE_CHECKING:
    from echo_notes.memory.api import Memory
    from echo_notes.memory.store.claim import SubjectType
    from echo_notes.memory.store.entry import Entry
    from echo_notes.memory.store.relations import RelationType

app = typer.Typer(help="Echo Memory: nothing is kept until you approve it.", no_args_is_help=True)

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, or their first characters.")]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="A note for the history.")]
Projects = Annotated[
    list[str] | None, typer.Option("--project", metavar="NAME", help="May be given several times.")
]
People = Annotated[
    list[str] | None, typer.Option("--person", metavar="NAME", help="May be given several times.")
]
Meeting = Annotated[Path | None, typer.Option(metavar="PATH", help="Only this meeting's.")]
Kind = Annotated[str | None, typer.Option(metavar="TEXT", help="Such as decision, role or fact.")]
Project = Annotated[str | None, typer.Option(metavar="NAME", help="The project that it is about.")]
Person = Annotated[str | None, typer.Option(metavar="NAME", help="The person whom it is about.")]
Organization = Annotated[
    str | None, typer.Option(metavar="NAME", help="The organisation that it is about.")
]
_SHORT_ID = 10
_RELATIONS = "supersedes, invalidates, conflicts, supplements, refines"
_JSON_KEYS = {
    *("id", "status", "subject", "subject_type", "predicate", "value", "original_value", "note"),
    *("quote", "speaker", "start_s", "end_s", "transcript", "recording", "observed_at"),
    *("candidate", "review", "category", "topic", "confidence", "private", "done", "hidden"),
    *("repeat_of", "also_said", "relations", "project"),
}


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
    with _opened(vault) as memory:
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
    with _opened(vault) as memory:
        _show_entries(memory.entries(status, projects or (), people or (), meeting), as_json)


@app.command()
def review(meeting: Meeting = None, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Apply the inbox's ticks, then go through what is pending. Without a terminal, list it."""
    with _opened(vault) as memory:
        pending = memory.entries("pending", meeting=meeting)
        if as_json or not (pending and sys.stdin.isatty() and sys.stderr.isatty()):
            _show_entries(pending, as_json)
            return
        pending.sort(key=lambda entry: (entry.moment, entry.transcript, -entry.confidence))
        for number, entry in enumerate(pending, 1):
            show_notice(f"\n[{number}/{len(pending)}] {_described(entry)}")
            if not _review_one(memory, entry):
                break


@app.command()
def approve(
    ids: Ids, note: Note = None, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Keep candidates as memory."""
    with _opened(vault, fails_on_damage=False) as memory:
        _show_entries(memory.approve(*ids, note=note), as_json)


@app.command()
def reject(
    ids: Ids, note: Note = None, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Keep candidates out of memory, also when they are said again."""
    with _opened(vault, fails_on_damage=False) as memory:
        _show_entries(memory.reject(*ids, note=note), as_json)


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
    with _opened(vault, fails_on_damage=False) as memory:
        _show_entries([memory.correct(id, value or named_value or "", note)], as_json)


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
    with _opened(vault, fails_on_damage=False) as memory:
        added = memory.add(text, name or "", type or "project", kind or "", date, replaces)
        _show_entries([added], as_json)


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
    with _opened(vault, fails_on_damage=False) as memory:
        _show_entries([memory.edit(id, *_subject(project, person, organization), kind)], as_json)


@app.command()
def reset(ids: Ids, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Make candidates pending again. Their history stays."""
    with _opened(vault, fails_on_damage=False) as memory:
        _show_entries(memory.reset(*ids), as_json)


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
    with _opened(vault, fails_on_damage=not words) as memory:
        if not words:
            rows = memory.relations()
            show(as_json, rows, table(rows, "status", "source", "type", "target", "id"))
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
    with _opened(vault, fails_on_damage=False) as memory:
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
    with _opened(vault, fails_on_damage=False) as memory:
        (memory.undismiss if undo else memory.dismiss)(later, earlier)
        text = f"A relation between them {'may' if undo else 'will not'} be suggested again."
        show(as_json, {"unrelated": not undo}, text)


@app.command("names")
def list_names(
    apart: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="NAME NAME", help="Stop suggesting that these two are one."),
    ] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """List people, organisations and projects, and suggest which of them are one."""
    with _opened(vault) as memory:
        if apart:
            memory.keep_apart(*apart)
        names = memory.names()
        rows = [own.model_dump() for own in names]
        shown = [row | {"spellings": ", ".join(row["spellings"])} for row in rows]
        lines = [table(shown, "type", "name", "entries", "actions", "spellings", "note")]
        lines += [
            f"If {own.name} is {full}, run: echo-notes memory alias {shlex.join([full, own.name])}"
            for own in names
            for full in own.may_be
        ]
        show(as_json, rows, "\n".join(lines))


@app.command()
def alias(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME SPELLING...]", help="The preferred name comes first."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Part these spellings again.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge or rename people, organisations or projects. With no names, list the aliases."""
    with _opened(vault) as memory:
        if names and remove:
            memory.unalias(*names)
        elif names:
            memory.alias(*names)
        rows = [
            {"type": key.partition(":")[0], "spelling": key.partition(":")[2], "name": name}
            for key, name in memory.aliases().items()
        ]
        show(as_json, rows, table(rows, "type", "spelling", "name"))


@app.command()
def rebuild(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Write every profile and view anew."""
    with _opened(vault) as memory:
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
    with _opened(vault) as memory:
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

    with _opened(vault, fails_on_damage=False) as memory:
        file = memory.page(page)
        url = obsidian_address(file)
        show(as_json, {"path": memory.vault.relative(file), "url": url}, url)
        if sys.stdout.isatty() and not as_json:
            typer.launch(url)


@contextmanager
def _opened(vault: Path | None, fails_on_damage: bool = True) -> Iterator["Memory"]:
    """Damage elsewhere does not fail a decision that was saved, but does fail a listing."""
    from echo_notes.memory.api import Memory

    damage: list[str] = []
    try:
        yield Memory(vault, damage.append)
    finally:
        for problem in dict.fromkeys(damage):
            show_notice(f"{'Error' if fails_on_damage else 'Warning'}: {problem}")
    raise typer.Exit(1 if damage and fails_on_damage else 0)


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


def _show_entries(entries: Sequence["Entry"], as_json: bool) -> None:
    if as_json:
        show(True, [entry.model_dump(include=_JSON_KEYS) for entry in entries], "")
    elif entries:
        show(False, None, "\n".join(map(_listed, entries)))
        if any(entry.filed_by_meeting for entry in entries):
            show_notice("For meetings without a project, `echo-notes projects` suggests one.")
    else:
        show_notice("There are none.")


def _listed(entry: "Entry") -> str:
    status = "hidden" if entry.hidden else entry.status
    return f"{entry.id[:_SHORT_ID]}  {status:8}  {_described(entry)}"


def _described(entry: "Entry") -> str:
    second = "" if entry.start_s is None else clock(int(entry.start_s))
    evidence = f"“{entry.quote}” {entry.speaker or ''} {second}".rstrip()
    return f"{entry.day}  {entry.subject} · {entry.predicate}: {entry.value}\n    {evidence}"
