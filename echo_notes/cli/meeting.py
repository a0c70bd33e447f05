"""`meeting`: record a call, ask its assistant, and edit what it leaves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from echo_notes.cli.live import Source
from echo_notes.cli.recordings import Blocks, Yes, finish
from echo_notes.cli.terminal import (
    JsonOption,
    VaultOption,
    notifying_failure,
    show,
    show_notice,
    show_piece,
    table,
    tell_the_desktop,
)
from echo_notes.core.errors import EchoNotesError, UsageError

if TYPE_CHECKING:
    from echo_notes.recording.meeting.control import Call
    from echo_notes.recording.meeting.record import MeetingStore

app = typer.Typer(help="Record a call, with an assistant beside you.", no_args_is_help=True)

Question = Annotated[list[str], typer.Argument(help="In your own words.")]
Hint = Annotated[list[str] | None, typer.Argument(help="Something to add to the request.")]
_INTENTS = {
    "answer": "What to answer to the open question.",
    "suggest": "Two or three things to say next.",
    "ask-back": "One question to ask.",
    "explain": "A longer walk-through to speak from.",
}


@app.command()
def start(
    project: Annotated[str, typer.Argument(help="It need not exist. Default: General.")] = "",
    title: Annotated[str, typer.Option(help="Default: the calendar's, else the summary's.")] = "",
    code: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER", help="Code to read in this project from now on; '' for none."
        ),
    ] = None,
    in_person: Annotated[
        bool, typer.Option("--in-person", help="Record the microphone alone.")
    ] = False,
    source: Source = None,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record both sides, and warm the assistant. Returns once the recording runs."""
    from echo_notes.recording.meeting import control
    from echo_notes.recording.process import StartRequest

    with notifying_failure():
        plan = control.MeetingOptions(project, title, code, in_person, source)
        _show_status(control.start(plan, StartRequest(vault, blocks or (), yes)), as_json)


@app.command()
def stop(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """End the recording, and wait for its summary. Ctrl-C leaves that to the background."""
    from echo_notes.recording.capture import control

    outcome = control.stop()
    if outcome.note and not as_json:
        show(False, None, f"Summary: {outcome.note}")
    if outcome.error and outcome.run_id:
        show_notice(
            f"The recording is kept. To go on, run `echo-notes tasks retry {outcome.run_id}`."
        )
    finish([outcome], as_json)


@app.command()
def status(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Show the assistant's state, the speakers and the running summary."""
    from echo_notes.recording.meeting.control import current

    if call := current():
        _show_status(call.status(), as_json)
    else:
        show(as_json, {"state": "idle", "recording": False}, "No meeting is running.")


def _add_intent(intent: str, purpose: str) -> None:
    @app.command(intent, help=f"{purpose} Made for a hotkey.")
    def command(hint: Hint = None, vault: VaultOption = None, as_json: JsonOption = False) -> None:
        _ask(intent, " ".join(hint or ()), as_json)


for _intent in _INTENTS.items():
    _add_intent(*_intent)


@app.command()
def ask(question: Question, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Ask the assistant anything."""
    _ask(None, " ".join(question), as_json)


@app.command()
def research(question: Question, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Have the heavy model look into something, while you go on."""
    with _call() as call:
        call.research(" ".join(question))
        chat = call.meeting.path("chat.md")
        show(as_json, {"chat": chat}, f"Under way. The findings go to {chat} and the next answer.")


@app.command()
def screenshot(
    file: Annotated[Path | None, typer.Option(help="A picture to take in its place.")] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save the screen with the meeting, and have it described. Made for a hotkey."""
    with _call() as call:
        path = call.screenshot(file)
        show(as_json, {"screenshot": path}, path)


@app.command("name")
def name_speaker(
    speaker: Annotated[str, typer.Argument(help="A label, or the number in it.")],
    name: Annotated[str, typer.Argument(help="Empty takes a name back.")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name a speaker. No suggestion replaces that."""
    with _call() as call:
        call.name(speaker, name)
        _show_status(call.status(), as_json)


@app.command("list")
def list_meetings(
    project: Annotated[str, typer.Argument(help="Default: all.")] = "",
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the meetings, newest first."""
    from echo_notes.recording.meeting.record import GENERAL

    store = _store(vault)
    rows = [
        {"date": record.started_at[:10], "project": meeting.project, "folder": meeting.folder}
        | record.model_dump(include={"title", "transcript", "people"})
        for meeting, record in store.meetings(project and (store.project_named(project) or GENERAL))
    ]
    show(as_json, rows, table(rows, "date", "project", "title", "folder") or "No meeting yet.")


@app.command()
def edit(
    file: Annotated[Path, typer.Argument(help="A meeting's summary, or a context file.")],
    request: Annotated[str, typer.Argument(help="What should change.")] = "",
    applies: Annotated[
        bool, typer.Option("--apply", help="Write the change that was last shown for this file.")
    ] = False,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have a model change a note. You see the change before it is written."""
    from echo_notes.core import progress
    from echo_notes.core.settings.loading import load_settings
    from echo_notes.models.gate import Gate
    from echo_notes.recording.meeting import editing

    store, settings = _store(vault, file), load_settings()
    path = (store.vault.relative(file) if file.exists() else None) or file.as_posix()
    if applies and request:
        raise UsageError("Ask without --apply first, and look at the change.")
    diff: list[str] = []
    if not applies:
        gate = Gate.asking(settings.privacy, yes)
        diff = editing.propose(store, settings, gate, path, request).diff
        if not as_json:
            show(False, None, "\n".join(diff) or "The model changed nothing.")
            applies = bool(diff) and progress.ask("Write this?")
    if applies:
        editing.apply(store, path)
    waiting = "Nothing is written yet. To write this, give the same file and --apply."
    done = f"Wrote {path}." if applies else waiting if diff else ""
    show(as_json, {"path": path, "diff": diff, "written": applies}, done)


@app.command()
def prompts(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Put the four intents' wording in the vault, for you to edit."""
    from echo_notes.recording.meeting.instructions import copy_intent_prompts

    paths = copy_intent_prompts(_store(vault))
    show(as_json, paths, "\n".join(paths))


def _store(vault: Path | None, near: Path = Path()) -> "MeetingStore":
    from echo_notes.core.settings.loading import load_settings
    from echo_notes.recording.meeting.record import MeetingStore
    from echo_notes.vault.folder import find_vault

    settings = load_settings()
    return MeetingStore(find_vault(vault, [near, Path()], settings), settings.meeting.folder)


def _ask(intent: str | None, question: str, as_json: bool) -> None:
    pieces: list[str] = []

    def on_text(piece: str) -> None:
        pieces.append(piece)
        if not as_json:
            show_piece(piece)

    def on_quotes(quotes: list[dict[str, Any]]) -> None:
        if not as_json:
            show_notice("\n".join(map(_cited, quotes)))
        tell_the_desktop("\n".join(map(_cited, quotes[:2])))

    with _call() as call:
        reply = call.ask(intent, question, on_text, on_quotes)
        cited = list(map(_cited, reply["citations"]))
        text = "" if pieces and not reply["error"] else reply["text"]
        if pieces and not as_json:
            print()
        show(as_json, reply, "\n".join(filter(None, [text, *cited])))
        tell_the_desktop(reply["text"] or "\n".join(cited[:2]))
        if reply["error"]:
            raise EchoNotesError(f"{reply['error']} The recording goes on.")


def _cited(cited: dict[str, Any]) -> str:
    from echo_notes.core.strings import clock

    own, mark = cited["citation"], f"[{cited['mark']}]" if cited["mark"] else "-"
    second = None if own["start_s"] is None else clock(own["start_s"])
    place = ", ".join(filter(None, [own["speaker"], second, own["date"], own["path"]]))
    line = f"{mark} “{own['quote']}” ({place})"
    return line if cited["is_borne_out"] else f"{line} ⚠ Unverified"


def _show_status(now: dict[str, Any], as_json: bool) -> None:
    from echo_notes.core.strings import clock

    model = f"{now['model']}, {now['assistant']}" if now["model"] else "no model; quotes the vault"
    names = (
        own["label"] + (f" is {own['name']}{'' if own['locked'] else '?'}" if own["name"] else "")
        for own in now["speakers"]
    )
    problems = filter(None, [now["assistant_error"], *now["warnings"], *now["notices"]])
    lines = [
        f"{now['state'].capitalize()}: {clock(now['elapsed_s'])}, {now['folder']}",
        f"Assistant: {model}",
        *([f"Speakers: {', '.join(names)}"] if now["speakers"] else []),
        *(f"Under way: {own['label']} {own['question']}".strip() for own in now["under_way"]),
        *(f"- {point}" for point in now["summary"]),
        *(f"Warning: {problem}" for problem in problems),
    ]
    show(as_json, now, "\n".join(lines))


@contextmanager
def _call() -> Iterator["Call"]:
    from echo_notes.recording.meeting.control import running_call

    with notifying_failure():
        yield running_call()
