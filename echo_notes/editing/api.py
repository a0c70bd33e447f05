"""A meeting's details, words, speakers and minutes, as the commands and the Python API use them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from echo_notes.core.errors import UsageError, explained
from echo_notes.core.files import fold
from echo_notes.core.progress import report, warn
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.transcript import Change
from echo_notes.editing import names, terms, turns
from echo_notes.editing.propagation import follow_edits
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.location import find_workspace
from echo_notes.minutes.lines import ListedLine, MinutesLines, change_lines, find_speech, move_line
from echo_notes.minutes.page import chosen_minutes, remove_minutes
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.minutes.typed_notes import save_typed_notes, typed_notes
from echo_notes.speech.corrections import corrections
from echo_notes.speech.glossary.terms import add_terms
from echo_notes.vault.details import Details, change_details, read_details
from echo_notes.vault.folder import AnyPath, find_vault
from echo_notes.vault.sources import open_transcript


class Editor:
    """Changes one meeting. Its minutes, memory and voice prints follow; no model is called."""

    @explained()
    def __init__(self, transcript: AnyPath, vault: AnyPath | None = None) -> None:
        self._settings = load_settings()
        self._file = open_transcript(transcript, vault, self._settings)

    @explained()
    def speakers(self) -> list[names.Speaker]:
        """List the speakers, each with a clip of their voice as a WAV file in the home folder."""
        return names.list_speakers(self._file)

    @explained()
    def rename(self, speaker: str, name: str) -> None:
        """Name a speaker, who is given by name or by the number in their label."""
        names.rename(self._file, speaker, name)
        self._follow(learns=True)

    @explained()
    def merge(self, *speakers: str) -> None:
        names.merge(self._file, speakers)
        self._follow(learns=True)

    @explained()
    def reset(self, speaker: str) -> None:
        """Undo a name or a merge, and what it taught about the voice."""
        names.reset(self._file, speaker)
        self._follow()

    @explained()
    def correct(self, turn: str, text: str, was: str | None = None, backs_up: bool = False) -> None:
        """Put other words in the turn with this id. If it no longer says what it `was`, raise."""
        turns.correct(self._file, turn, text, was, backs_up)
        self._follow()

    @explained()
    def reassign(self, turn: str, speaker: str, was: str | None = None) -> None:
        """Give one turn to another speaker, who may be new."""
        turns.reassign(self._file, turn, speaker, was)
        self._follow()

    @explained()
    def corrections(self) -> list[dict[str, Any]]:
        """Take in the edits made in the Markdown, and list them with the terms that they offer."""
        self._follow()
        transcript, raw = self._file.read(), self._file.raw()
        known = set(map(fold, terms.vault_terms(self._file.vault, self._settings)))
        return [
            {**change._asdict(), "offer": None if fold(term or "") in known else term}
            for change in (corrections(raw, transcript) if raw else [])
            for term in [terms.offered_term(change, transcript)]
        ]

    @explained()
    def replacements(self) -> list[Change]:
        """List the places where a glossary term replaced what was heard."""
        return terms.current_replacements(self._file)

    @explained()
    def undo(self, *chosen: str) -> list[Change]:
        """Undo the replacements by these terms, or by all."""
        undone = terms.undo_replacements(self._file, chosen)
        self._follow()
        return undone

    @explained()
    def details(
        self,
        title: str | None = None,
        date: str | None = None,
        people: Sequence[str] | None = None,
        project: str | None = None,
    ) -> Details:
        """Change those of the meeting's details that are given, and return them all."""
        if (title, date, people, project) != (None,) * 4:
            change_details(self._file, title, date, people, project)
            self._follow()
        return read_details(self._file)

    @explained()
    def notes(self, text: str | None = None, was: str | None = None) -> str:
        """Return the user's notes that are kept with the transcript, after saving any `text`."""
        if text is not None:
            save_typed_notes(self._file, text, was)
        return typed_notes(self._file)

    @explained()
    def lines(self, template: str | None = None) -> list[ListedLine]:
        """List the lines of the minutes. Without a `template`, the first minutes are meant."""
        pieces = MinutesLines(ShownMinutes.read(self._file), self._template(template)).pieces()
        return [piece.line for piece in pieces if piece.line]

    @explained()
    def change_line(
        self,
        id: str,
        text: str | None = None,
        owner: str | None = None,
        due: str | None = None,
        template: str | None = None,
    ) -> None:
        """Reword a line, or set its owner or due date. An empty one of those is removed."""
        self._change(template, lambda lines: lines.reworded(id, text, owner, due))

    @explained()
    def add_line(
        self,
        section: str,
        text: str,
        owner: str | None = None,
        due: str | None = None,
        quote: str | None = None,
        turn: str | None = None,
        template: str | None = None,
    ) -> None:
        """Add a line to a section, given by its heading or kind. It may cite a `quote`."""
        said = [find_speech(self._file.read_with_chat(), quote, turn)] if quote else []
        self._change(template, lambda lines: lines.with_new(section, text, owner, due, said))

    @explained()
    def delete_line(self, id: str, template: str | None = None) -> None:
        self._change(template, lambda lines: lines.without(id))

    @explained()
    def move_line(self, id: str, to: str, template: str | None = None) -> None:
        """Move a line `up`, `down`, or to a section."""
        move_line(self._file, self._template(template), id, to)
        self._follow()

    @explained()
    def accept_line(self, id: str, template: str | None = None) -> None:
        """Move a line from "Possibly also" into its section."""
        move_line(self._file, self._template(template), id, None)
        self._follow()

    @explained()
    def remove_minutes(self, template: str) -> None:
        remove_minutes(self._file, self._template(template))
        self._follow()

    def _template(self, name: str | None) -> str:
        return chosen_minutes(self._file, name)

    def _change(self, template: str | None, step: Callable[[MinutesLines], str]) -> None:
        change_lines(self._file, self._template(template), step)
        self._follow()

    def _follow(self, learns: bool = False) -> None:
        if flagged := follow_edits(self._file, self._settings, learns):
            report(
                f"{self._file.path}: Lines of the minutes that rest on corrected words: {flagged}. "
                "They are marked; `echo-notes analyze` writes new ones."
            )
        if workspace := find_workspace(self._file.vault, self._settings.memory.folder):
            with open_memory(workspace, self._settings.memory) as store:
                reopened = sum(
                    entry.reopened and entry.transcript == self._file.path
                    for entry in map(store.stored, store.rows)
                )
            for problem in store.damage:
                warn(problem)
            if reopened:
                report(f"Memories back in the inbox, as their quote was corrected: {reopened}.")


@explained()
def glossary(*new_terms: str, vault: AnyPath | None = None) -> dict[str, str]:
    """Add any new terms, and return the source of each term that guides recognition."""
    settings = load_settings()
    opened = find_vault(vault, [Path()], settings)
    add_terms(opened, settings.glossary.file, new_terms)
    return terms.vault_terms(opened, settings)


@explained()
def voices() -> list[dict[str, Any]]:
    """List the voice prints on this machine, with the transcript that taught each."""
    from echo_notes.speech.speakers.prints import prints_by_file

    return [
        {
            "name": own.name,
            "speech_s": own.speech_s,
            "transcript": taught.transcript,
            "file": str(file),
        }
        for file, taught in prints_by_file()
        for own in taught.prints
    ]


@explained()
def delete_voice(name: str | None) -> int:
    """Delete a person's prints, or with None all. Names in transcripts stay."""
    from echo_notes.speech.speakers.prints import delete_prints

    if not (count := delete_prints(name)) and name is not None:
        raise UsageError(f"There is no voice {name!r}. `echo-notes speakers voices` lists them.")
    return count
