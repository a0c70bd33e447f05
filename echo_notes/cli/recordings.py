"""`process`, `transcribe`, `analyze`, `export` and `watch`."""

import json
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import echo_notes
from echo_notes.cli.terminal import JsonOption, VaultOption, show, show_notice
from echo_notes.core.errors import UsageError
from echo_notes.engine.spawn import start_executor_early

app = typer.Typer()

Paths = Annotated[
    list[Path], typer.Argument(help="Notes, audio, video, transcripts, chats or folders.")
]
TranscriptPath = Annotated[Path, typer.Argument(help="A .transcript.md file.")]
Audio = Annotated[str | None, typer.Option(metavar="NAME", help="Take only this link of a note.")]
Language = Annotated[
    str | None, typer.Option(metavar="CODE", help="The spoken language, such as en or zh.")
]
Speakers = Annotated[
    int | None, typer.Option(metavar="N", help="How many people speak. Default: found out.")
]
Templates = Annotated[
    list[str] | None, typer.Option("--template", metavar="ID", help="May be given several times.")
]
TemplateName = Annotated[
    str | None, typer.Option("--template", metavar="ID", help="Whose minutes. Default: the first.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Redo finished work. Edits are kept in a backup.")
]
Blocks = Annotated[
    list[str] | None, typer.Option("--block", metavar="NAME", help="Use saved provider settings.")
]
Together = Annotated[
    bool, typer.Option("--together", help="The files are of one meeting, whatever their names.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree to uploads without being asked.")]


@app.command()
def process(
    paths: Paths,
    audio: Audio = None,
    language: Language = None,
    speakers: Speakers = None,
    together: Together = False,
    templates: Templates = None,
    force: Force = False,
    blocks: Blocks = None,
    yes: Yes = False,
    submit: Annotated[
        bool, typer.Option("--submit", help="Only queue the work, for `engine worker`.")
    ] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Transcribe recordings, link the transcripts and write cited minutes."""
    if not submit:
        start_executor_early()
    from echo_notes import api

    outcomes = (api.submit if submit else api.process)(
        *paths,
        vault=vault,
        audio=audio,
        language=language,
        speakers=speakers,
        templates=templates or (),
        force=force,
        blocks=blocks or (),
        consent=yes,
        together=together,
    )
    for outcome in outcomes:
        if submit and outcome.run_id and not as_json:
            show(False, None, f"{outcome.source}: queued as {outcome.run_id[:8]}")
    finish(outcomes, as_json)


@app.command()
def transcribe(
    paths: Paths,
    audio: Audio = None,
    language: Language = None,
    speakers: Speakers = None,
    together: Together = False,
    force: Force = False,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Transcribe recordings and link the transcripts, without minutes."""
    start_executor_early()
    outcomes = echo_notes.transcribe(
        *paths,
        vault=vault,
        audio=audio,
        language=language,
        speakers=speakers,
        force=force,
        blocks=blocks or (),
        consent=yes,
        together=together,
    )
    finish(outcomes, as_json)


@app.command()
def analyze(
    transcript: TranscriptPath,
    templates: Templates = None,
    force: Force = False,
    blocks: Blocks = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write cited minutes for a transcript, as you have edited it."""
    start_executor_early()
    outcome = echo_notes.analyze(transcript, vault, templates or (), force, blocks or (), yes)
    finish([outcome], as_json)


@app.command()
def export(
    transcript: TranscriptPath,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="md|docx|pdf|html|txt|json|srt|vtt", help="Default: by --output, else txt."
        ),
    ] = None,
    part: Annotated[
        str | None,
        typer.Option(
            metavar="minutes|transcript|all",
            help="Default: minutes for md, docx and pdf, else transcript.",
        ),
    ] = None,
    template: TemplateName = None,
    clips: Annotated[
        bool, typer.Option("--clips", help="In html, put the audio behind each citation.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to stdout.")
    ] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a document of the minutes or the transcript, as you have edited them."""
    usual = "html" if clips else "json" if as_json and not part else "txt"
    chosen = (format or (output and output.suffix[1:]) or usual).lower()
    if chosen in ("docx", "pdf") and not output and (as_json or sys.stdout.isatty()):
        raise UsageError(f"The format {chosen} is not text. Add `--output FILE`.")
    content = echo_notes.export(
        transcript, chosen, vault, output, part and part.lower(), template, clips
    )
    if output:
        show(as_json, {"output": str(output), "format": chosen}, "")
    elif as_json and chosen != "json":
        show(as_json, {"format": chosen, "text": content}, "")
    else:
        sys.stdout.buffer.write(content if isinstance(content, bytes) else content.encode())


def finish(outcomes: list["echo_notes.Outcome"], as_json: bool) -> None:
    report_outcomes(outcomes, as_json)
    if not outcomes:
        show_notice("No recordings were found there.")
    # A wrong call fails every file alike; anything less is failed work.
    statuses = {outcome.exit_status for outcome in outcomes}
    raise typer.Exit(2 if statuses == {2} else int(any(statuses)))


def report_outcome(outcome: "echo_notes.Outcome", as_json: bool) -> None:
    """Print one outcome now, for a command that goes on running. JSON takes one line."""
    if as_json:
        print(json.dumps(outcome.model_dump(), ensure_ascii=False))
    else:
        report_outcomes([outcome], as_json=False)
    sys.stdout.flush()


def report_outcomes(outcomes: list["echo_notes.Outcome"], as_json: bool) -> None:
    lines = []
    for outcome in outcomes:
        done = [f"transcript {outcome.transcription}"] if outcome.transcription else []
        done += [f"{template} {work}" for template, work in outcome.analyses.items()]
        if outcome.memory:
            done.append(f"memory {outcome.memory} ({outcome.candidates} to review)")
        if done:
            lines.append(f"{outcome.transcript}: {', '.join(done)}")
    show(as_json, [outcome.model_dump() for outcome in outcomes], "\n".join(lines))
    for outcome in outcomes:
        if outcome.error:
            is_named = Path(outcome.source).name in outcome.error
            prefix = "" if is_named else f"{outcome.source}: "
            show_notice(f"Error: {prefix}{outcome.error}")


@app.command()
def watch(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Process new recordings and new links to recordings, until interrupted."""
    from echo_notes.automation.watcher import watch_vault

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        for outcome in watch_vault(vault):
            report_outcome(outcome, as_json)
