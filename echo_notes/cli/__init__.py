"""The `echo-notes` command. Each subcommand imports what it needs when it runs."""

import sys
from typing import Annotated

import typer

from echo_notes.cli import (
    autostart,
    chat,
    dictate,
    editing,
    engine,
    forget,
    live,
    meeting,
    memory,
    minutes,
    models,
    projects,
    providers,
    recall,
    recordings,
    setup,
    tasks,
    templates,
    upkeep,
    web,
    zettel,
)
from echo_notes.cli.terminal import (
    reporting_to_terminal,
    show_notice,
    typed_arguments,
    use_utf8_streams,
)
from echo_notes.core.errors import UsageError, explain
from echo_notes.core.supported import refusal_here

app = typer.Typer(
    help="Turn recordings into transcripts and cited minutes in an Obsidian vault.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(recordings.app)
app.add_typer(minutes.app)
app.add_typer(minutes.minutes_app, name="minutes")
app.add_typer(recall.app)
app.add_typer(projects.projects_app, name="projects")
app.add_typer(projects.app)
app.add_typer(web.app)
app.add_typer(forget.app)
app.add_typer(setup.app)
app.add_typer(editing.speakers_app, name="speakers")
app.add_typer(editing.glossary_app, name="glossary")
app.add_typer(editing.app)
app.add_typer(live.app, name="live")
app.add_typer(dictate.app)
app.add_typer(meeting.app, name="meeting")
app.add_typer(chat.app, name="chat")
app.add_typer(zettel.app, name="zettel")
app.add_typer(upkeep.app)
app.add_typer(memory.app, name="memory")
app.add_typer(templates.app, name="templates")
app.add_typer(models.app, name="models")
app.add_typer(providers.app, name="providers")
app.add_typer(providers.keys_app, name="keys")
app.add_typer(tasks.blocks_app, name="blocks")
app.add_typer(tasks.app, name="tasks")
app.add_typer(engine.app, name="engine")
app.add_typer(autostart.app, name="autostart")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(version("echo-notes"))
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    live.recover_first(context)


def main() -> None:
    use_utf8_streams()
    try:
        if refusal := refusal_here():
            raise UsageError(refusal)
        with reporting_to_terminal():
            app(typed_arguments(), prog_name="echo-notes")
    except Exception as cause:
        error = explain(cause)
        show_notice(f"Error: {error}")
        sys.exit(error.exit_status)
