"""Edit with AI: a model proposes changes to a summary or context file, and the user sees them."""

import difflib
import re
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.files import delete_file
from echo_notes.core.home import home_folder
from echo_notes.core.settings import Settings
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint, splice
from echo_notes.core.writer import as_typed, read_text, update
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.recording.meeting.context import without_private
from echo_notes.recording.meeting.dialogue import as_material
from echo_notes.recording.meeting.instructions import prompt
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.record import CONTEXT, PERSONAL_CONTEXT, SUMMARY, MeetingStore
from echo_notes.vault.folder import Vault
from echo_notes.vault.privacy import private_files
from echo_notes.vault.properties import body_start

_BLOCK_MARKER = re.compile(r"(?i)<!--[^\n]*?:(?:start|end)\b[^\n]*?-->")
# Obsidian would load or run these as soon as the note is opened.
_ACTIVE = re.compile(r"(?<!\\)(?:!\[(?!\[)|<[a-zA-Z!?]|<%|`\$?=|(?:```|~~~) *dataview)")


class Edit(BaseModel):
    old: str = ""
    new: str = ""


class _Edits(BaseModel):
    edits: list[Edit]


class Proposal(Stored):
    path: str
    edits: list[Edit]
    diff: list[str]
    """Unified, without the header."""

    @property
    def id(self) -> str:
        return fingerprint(self.path, self.diff)


def editable(store: MeetingStore, path: str) -> Path:
    file, name = store.vault.confined(path), path.rpartition("/")[2]
    if not (path.startswith(f"{store.folder}/") and name in (SUMMARY, CONTEXT, PERSONAL_CONTEXT)):
        raise UsageError(
            f"{path}: Give a {SUMMARY}, {CONTEXT} or {PERSONAL_CONTEXT} under {store.folder}."
        )
    file.stat()
    return file


def propose(
    store: MeetingStore, settings: Settings, gate: Gate, path: str, request: str
) -> Proposal:
    """Have the model propose a change, which waits in the home folder until it is applied."""
    text, models = read_text(editable(store, path)), MeetingModels(settings, gate, path)
    if not request.strip():
        raise UsageError("Say what should change, in quotes after the file.")
    models.require("heavy", "Editing")
    sent = text if models.is_embedded("heavy") else _public(store, path, text)
    instructions, material = prompt("edit", request=request), as_material(note=_body(sent) or " ")
    if len(material.encode()) > models.room("heavy", instructions):
        raise UsageError(f"{path}: Too long for the model's context. Edit it yourself.")
    edits = models.ask("heavy", instructions, material, _Edits).edits
    if (edited := _edited(text, edits)) is None or not _is_harmless(text, edited):
        raise EchoNotesError(
            "The model's change did not fit the note, or touched its markers, so nothing was "
            "written. Try again, in other words."
        )
    rows = difflib.unified_diff(
        _body(text).split("\n"), _body(edited).split("\n"), n=1, lineterm=""
    )
    proposal = Proposal(path=path, edits=edits, diff=list(rows)[2:])
    write_stored(_file(store.vault, path), proposal)
    return proposal


def apply(store: MeetingStore, path: str, proposal_id: str | None = None) -> None:
    """Write what was previewed. Edits that were made elsewhere in the file since then stay."""
    file, saved = editable(store, path), _file(store.vault, path)
    proposal = read_stored(saved, Proposal, "Ask for the change again.")
    if not proposal or proposal_id not in (None, proposal.id):
        raise UsageError(f"{path}: No such change is waiting. Ask for one, and look at it first.")

    def change(text: str) -> str:
        if (edited := _edited(text, proposal.edits)) is None:
            raise EchoNotesError(
                "That passage was changed after the preview, so nothing was written. Ask again."
            )
        return edited

    update(file, change, create=False)
    delete_file(saved)


def proposals_of(vault: Vault) -> Path:
    return home_folder("meetings", "proposals") / fingerprint(vault.id)


def _public(store: MeetingStore, path: str, text: str) -> str:
    """The part of a text that may be sent. A summary is as private as its transcript is now."""
    own = (
        record.transcript for meeting, record in store.meetings() if meeting.path(SUMMARY) == path
    )
    private = private_files(store.vault, store.vault.files)
    if not private.isdisjoint([path, *own]):
        raise WithheldError(f"{path} is private, so it is not sent. Edit it yourself.")
    return without_private(store, text, private)


def _file(vault: Vault, path: str) -> Path:
    return proposals_of(vault) / f"{fingerprint(path)}.json"


def _body(text: str) -> str:
    return as_typed(text[body_start(text) :])


def _edited(text: str, edits: list[Edit]) -> str | None:
    """Apply edits below the frontmatter. None unless each passage is there exactly once."""
    for edit in edits:
        old, new = as_typed(edit.old), as_typed(edit.new)
        if not old:
            gap = "\n" if text and not text.endswith("\n") else ""
            text = splice(text, len(text), len(text), f"{gap}{new.rstrip()}\n")
            continue
        passage = re.compile(r"\r?\n".join(map(re.escape, old.split("\n"))))
        if len(found := list(passage.finditer(text, body_start(text)))) != 1:
            return None
        text = splice(text, *found[0].span(), new)
    return text


def _is_harmless(before: str, after: str) -> bool:
    is_inert = Counter(_ACTIVE.findall(after)) <= Counter(_ACTIVE.findall(before))
    return is_inert and _BLOCK_MARKER.findall(before) == _BLOCK_MARKER.findall(after)
