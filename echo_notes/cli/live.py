"""`live start|stop|pause|resume|status|toggle|open|devices`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from echo_notes.cli.recordings import Blocks, Yes, finish
from echo_notes.cli.terminal import JsonOption, VaultOption, notifying_failure, show, show_notice
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import warn

if TYPE_CHECKING:
    from echo_notes.recording.capture.session import Session

app = typer.Typer(help="Record, and see the transcript grow.", no_args_is_help=True)

Note = Annotated[
    Path | None, typer.Argument(help="The note that gets both links. It need not exist.")
]
Source = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Play this as the microphone, and stop at its end."),
]


def recover_first(context: typer.Context) -> None:
    from echo_notes.core.home import home_folder

    # A recovered job starts the engine, which `engine stop` is there to prevent.
    if context.invoked_subcommand != "engine" and any(home_folder().glob("live/*/unfinished")):
        from echo_notes.recording.capture.control import recover

        try:
            recover()
        except (EchoNotesError, OSError) as error:
            warn(explain(error))


@app.command()
def start(
    note: Note = None,
    source: Source = None,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Begin to record. Returns once the recording runs."""
    from echo_notes.recording.capture import control
    from echo_notes.recording.process import StartRequest

    _show_status(control.start(note, source, StartRequest(vault, blocks or (), yes)), as_json)


@app.command()
def stop(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """End the recording, and wait for its minutes. Ctrl-C leaves them to the background."""
    from echo_notes.recording.capture import control

    finish([control.stop()], as_json)


@app.command()
def toggle(
    note: Note = None,
    source: Source = None,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start, or stop if a recording runs. Made for a hotkey."""
    from echo_notes.recording.capture.session import recording_now

    if recording_now():
        stop(vault, as_json)
    else:
        with notifying_failure("Not recording. "):
            start(note, source, blocks, yes, vault, as_json)


@app.command()
def pause(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Record and send nothing until `resume`."""
    from echo_notes.recording.capture import control

    _show_status(control.set_paused(True), as_json)


@app.command()
def resume(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Go on after `pause`."""
    from echo_notes.recording.capture import control

    _show_status(control.set_paused(False), as_json)


@app.command()
def status(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Show the time, the input level and the recogniser's state, or how the last one ended."""
    from echo_notes.recording.capture import control

    _show_status(control.latest(), as_json)


@app.command("open")
def open_transcript(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Open the running or last recording's transcript in Obsidian."""
    from echo_notes.recording.capture import control
    from echo_notes.vault.links import obsidian_address

    if not (session := control.latest()):
        raise EchoNotesError("Nothing has been recorded. Begin with `echo-notes live start`.")
    file = control.vault_of(session).path(session.transcript)
    url = obsidian_address(file)
    show(as_json, {"transcript": session.transcript, "url": url}, str(file))
    if not as_json and typer.launch(url):
        show_notice("Obsidian could not be started. Open that file yourself.")


@app.command()
def devices(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """List the inputs that live.microphone and live.system_audio can name."""
    from echo_notes.recording.capture import control

    found = control.devices()
    marks = {"default": " (default)", "system_audio": " (system audio)"}
    lines = (own["name"] + "".join(marks[key] for key in marks if own[key]) for own in found)
    show(as_json, found, "\n".join(lines) or "No microphone was found. Plug one in.")


def _show_status(session: "Session | None", as_json: bool) -> None:
    from echo_notes.recording.capture.control import describe

    now = describe(session)
    show(as_json, now, "\n".join(_lines(now)))


def _lines(now: dict[str, Any]) -> list[str]:
    from echo_notes.core.strings import clock

    if now["state"] == "idle":
        return ["Nothing is being recorded."]
    length, transcript = clock(now["elapsed_s"]), f"Transcript: {now['transcript']}"
    if now["state"] in ("done", "failed"):
        error = (now["outcome"] or {"error": "It was cut short."})["error"]
        last = f"Nothing is being recorded. Last: {now['audio']} ({length}), {now['state']}."
        return [last, transcript, *([f"Error: {error}"] if error else [])]
    levels = {"microphone": now["level_db"], "system audio": now["system_level_db"]}
    shown = ", ".join(f"{name} {db:.0f} dB" for name, db in levels.items() if db is not None)
    return [
        f"{now['state'].capitalize()}: {length}, {now['audio']}",
        transcript,
        *([f"Level: {shown}"] if now["recording"] else []),
        f"Recogniser: {now['provider']} {now['model']}, {now['recogniser']}",
        *(f"Warning: {warning}" for warning in now["warnings"]),
    ]
