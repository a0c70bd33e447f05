"""The `speakers`, `glossary` and `corrections` commands."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

import echo_notes
from echo_notes.cli.recordings import TranscriptPath
from echo_notes.cli.terminal import JsonOption, VaultOption, show, show_notice, table
from echo_notes.core.errors import UsageError
from echo_notes.core.strings import clock

if TYPE_CHECKING:
    from echo_notes.core.transcript import Change


class ListsByDefault(TyperGroup):
    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        is_named = arguments and arguments[0] in (*self.commands, "--help")
        return super().parse_args(context, arguments if is_named else ["list", *arguments])


app = typer.Typer()
speakers_app = typer.Typer(cls=ListsByDefault, help="List, name and merge a transcript's voices.")
glossary_app = typer.Typer(cls=ListsByDefault, help="Names and terms that guide recognition.")

Speaker = Annotated[str, typer.Argument(help="A name, or the number in a label.")]
Terms = Annotated[list[str], typer.Argument(metavar="TERM...")]


@speakers_app.command("list")
def list_speakers(
    transcript: TranscriptPath, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Each voice, with a short clip. This is the default."""
    speakers = echo_notes.Editor(transcript, vault).speakers()
    lines = [
        f"{own.name}{' (recognised)' if own.named_by == 'voice' else ''}: "
        f"{clock(own.speech_s)} in all\n"
        f"  {clock(own.start_s)} {own.text[:200]}" + (f"\n  {own.clip}" if own.clip else "")
        for own in speakers
    ]
    show(as_json, [own.model_dump() for own in speakers], "\n".join(lines) or "It has no speakers.")


@speakers_app.command()
def rename(
    transcript: TranscriptPath,
    speaker: Speaker,
    name: str,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name a speaker. That voice is recognised in later recordings."""
    echo_notes.Editor(transcript, vault).rename(speaker, name)
    _show_names(transcript, vault, as_json)


@speakers_app.command()
def merge(
    transcript: TranscriptPath,
    speakers: Annotated[list[str], typer.Argument(help="Two or more that are one person.")],
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make several speakers one."""
    echo_notes.Editor(transcript, vault).merge(*speakers)
    _show_names(transcript, vault, as_json)


@speakers_app.command()
def reset(
    transcript: TranscriptPath,
    speaker: Speaker,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Undo a name or a merge, and what it taught about the voice."""
    echo_notes.Editor(transcript, vault).reset(speaker)
    _show_names(transcript, vault, as_json)


@speakers_app.command()
def voices(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """The voice prints on this machine."""
    rows = echo_notes.voices()
    show(as_json, rows, table(rows, "name", "speech_s", "transcript") or "No voice is known.")


@speakers_app.command()
def delete(
    name: Annotated[str | None, typer.Argument()] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Delete every voice print.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete a person's voice prints. Names in transcripts stay."""
    if bool(name) == everyone:
        raise UsageError("Give either a name or --all.")
    count = echo_notes.delete_voice(name or None)
    show(as_json, {"deleted": count}, f"Voice prints deleted: {count}.")


@glossary_app.command("list")
def list_terms(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Each term, and where it comes from. This is the default."""
    rows = [{"term": term, "source": own} for term, own in echo_notes.glossary(vault=vault).items()]
    show(as_json, rows, table(rows, "term", "source") or "No terms yet. Try `glossary add TERM`.")


@glossary_app.command()
def add(terms: Terms, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Put terms in the glossary file."""
    echo_notes.glossary(*terms, vault=vault)
    file = echo_notes.config("glossary.file")["glossary.file"]
    show(as_json, {"file": file, "terms": terms}, f"Now in {file}: {', '.join(terms)}")


@glossary_app.command()
def changes(
    transcript: TranscriptPath, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Where a term stands in place of what was heard."""
    found = echo_notes.Editor(transcript, vault).replacements()
    _show_changes(found, as_json, "The glossary has replaced nothing in it.")


@glossary_app.command()
def undo(
    transcript: TranscriptPath,
    terms: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put back what was heard."""
    undone = echo_notes.Editor(transcript, vault).undo(*terms or ())
    _show_changes(undone, as_json, "There was nothing to undo.")


@app.command()
def corrections(
    transcript: TranscriptPath, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Take in your edits of a transcript, and list them."""
    found = echo_notes.Editor(transcript, vault).corrections()
    rows = [{**row, "at": clock(row["start_s"])} for row in found]
    show(as_json, found, table(rows, "at", "heard", "text", "offer") or "It has no corrections.")
    if offers := list(dict.fromkeys(row["offer"] for row in found if row["offer"])):
        show_notice(
            f"To have them spelled so in future: echo-notes glossary add {shlex.join(offers)}"
        )


def _show_names(transcript: TranscriptPath, vault: VaultOption, as_json: bool) -> None:
    names = list(echo_notes.read_transcript(transcript, vault).speakers.values())
    show(as_json, {"speakers": names}, f"The speakers are now: {', '.join(names)}")


def _show_changes(found: Sequence["Change"], as_json: bool, otherwise: str) -> None:
    rows = [{"at": clock(own.start_s), "heard": own.heard, "term": own.text} for own in found]
    show(as_json, [own._asdict() for own in found], table(rows, "at", "heard", "term") or otherwise)
