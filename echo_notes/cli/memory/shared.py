"""What the `memory` commands share: options, opening the memory, and listing entries."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.cli.terminal import show, show_notice
from echo_notes.core.strings import clock

if TYPE_CHECKING:
    from echo_notes.memory.api import Memory
    from echo_notes.memory.store.entry import Entry

Note = Annotated[str | None, typer.Option(metavar="TEXT", help="A note for the history.")]
Projects = Annotated[
    list[str] | None, typer.Option("--project", metavar="NAME", help="May be given several times.")
]
People = Annotated[
    list[str] | None, typer.Option("--person", metavar="NAME", help="May be given several times.")
]
Meeting = Annotated[Path | None, typer.Option(metavar="PATH", help="Only this meeting's.")]
SHORT_ID = 10
_JSON_KEYS = {
    *("id", "status", "subject", "subject_type", "predicate", "value", "original_value", "note"),
    *("quote", "speaker", "start_s", "end_s", "transcript", "recording", "observed_at"),
    *("candidate", "review", "category", "topic", "confidence", "private", "done", "hidden"),
    *("repeat_of", "also_said", "relations", "project"),
}


@contextmanager
def opened(vault: Path | None, fails_on_damage: bool = True) -> Iterator["Memory"]:
    """Damage elsewhere does not fail a decision that was saved, but does fail a listing."""
    from echo_notes.memory.api import Memory

    damage: list[str] = []
    try:
        yield Memory(vault, damage.append)
    finally:
        for problem in dict.fromkeys(damage):
            show_notice(f"{'Error' if fails_on_damage else 'Warning'}: {problem}")
    raise typer.Exit(1 if damage and fails_on_damage else 0)


def show_entries(entries: Sequence["Entry"], as_json: bool) -> None:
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
    return f"{entry.id[:SHORT_ID]}  {status:8}  {described(entry)}"


def described(entry: "Entry") -> str:
    second = "" if entry.start_s is None else clock(entry.start_s)
    evidence = f"“{entry.quote}” {entry.speaker or ''} {second}".rstrip()
    return f"{entry.day}  {entry.subject} · {entry.predicate}: {entry.value}\n    {evidence}"
