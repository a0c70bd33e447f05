"""The list of stores, and the preview and removal across them."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Literal

from pydantic import BaseModel

from echo_notes.core.errors import UsageError
from echo_notes.core.locks import holding, lock
from echo_notes.core.settings import Settings
from echo_notes.core.strings import fingerprint
from echo_notes.forgetting import (
    atomic_notes,
    conversations,
    home_folder,
    live_sessions,
    memory,
    reports,
    transcripts,
    wiki,
)
from echo_notes.forgetting.leftover_quotes import files_quoting
from echo_notes.forgetting.own_notes import files_with_notes
from echo_notes.forgetting.target import Removal, Target, find_target
from echo_notes.memory.store.workspace import memory_lock
from echo_notes.search.store import passages_lock
from echo_notes.vault.folder import Vault, as_text
from echo_notes.vault.forgotten import is_forgotten, mark_forgotten

RemovalFinder = Callable[[Target], Iterable[Removal]]
"""Says what a store holds of a recording, and changes nothing itself."""

STORES: list[RemovalFinder] = [
    memory.removals,
    live_sessions.journals,
    live_sessions.dictated_entries,
    live_sessions.meeting_pages,
    atomic_notes.removals,
    conversations.removals,
    wiki.removals,
    reports.removals,
    transcripts.exports,
    home_folder.caches,
    home_folder.runs,
    transcripts.links_in_notes,
    transcripts.transcripts,
    memory.memory_views,
    home_folder.index,
]
"""Every store of words, voices or audio belongs here, in the order of removal."""


class FileChange(BaseModel):
    action: Literal["delete", "edit"]
    path: str
    """Relative to the vault, or absolute in the home folder."""


class Forgetting(BaseModel):
    removed: bool
    """False for a preview."""
    changes: list[FileChange]
    kept: list[str]
    """The recording under each of its names, unless it is to go too."""
    quoted_in: list[str] = []
    """Other files that still hold some of its words, and are not ours to change."""
    notes_in: list[str] = []
    """Files in which the user's own notes on the meeting stay."""


def forget(vault: Vault, settings: Settings, path: str, audio: bool, confirm: bool) -> Forgetting:
    vault.clear_listing()
    target = find_target(vault, settings, path)
    with ExitStack() as held:
        for name in _locks(target) if confirm else ():
            held.enter_context(holding(lock(name), "the work on this recording"))
        # Before memory's lock, which is the order in which an update of the index takes them.
        held.enter_context(holding(passages_lock(vault), "an update of the index"))
        held.enter_context(memory_lock(vault))
        vault.clear_listing()
        stores = [*STORES, transcripts.recordings] if audio else STORES
        removals = [removal for store in stores for removal in store(target)]
        _require_known(target, path, removals)
        kept = [] if audio else transcripts.audio_files(target)
        quoted_in = files_quoting(
            target, but={*kept, *(vault.relative(own.file) or "" for own in removals)}
        )
        deleted = {vault.relative(own.file) for own in removals if own.action == "delete"}
        notes_in = sorted(own for own in files_with_notes(target) if own not in deleted)
        if confirm:
            # First, so that automation does not rebuild what is being removed.
            for recording_id in sorted(target.recording_ids):
                mark_forgotten(vault, recording_id)
            for removal in removals:
                removal.do()
            edited = {vault.relative(own.file) for own in removals if own.action == "edit"}
            quoted_in += files_quoting(target, but=set(vault.files) - edited)
    changes = [
        FileChange(action=action, path=vault.relative(file) or as_text(str(file)))
        for action, file, _ in removals
    ]
    return Forgetting(
        removed=confirm, changes=changes, kept=kept, quoted_in=sorted(quoted_in), notes_in=notes_in
    )


def _locks(target: Target) -> list[str]:
    """Name the locks of the stages, so that none of them rewrites what has just been removed."""
    ids = sorted(target.recording_ids)
    return [
        *(f"recording-{recording_id}" for recording_id in ids if recording_id.isalnum()),
        *(f"analysis-{fingerprint(target.vault.id, path)}" for path in sorted(target.transcripts)),
        *(f"extraction-{fingerprint(recording_id)}" for recording_id in ids),
        *(f"digest-{fingerprint(recording_id)}" for recording_id in ids),
    ]


def _require_known(target: Target, path: str, removals: list[Removal]) -> None:
    vault = target.vault
    is_held = any(vault.relative(removal.file) for removal in removals)
    was_forgotten = any(is_forgotten(vault, known) for known in target.recording_ids)
    if not (vault.path(path).exists() or is_held or was_forgotten):
        raise UsageError(f"{path}: No such file, and nothing in the vault was made from it.")
