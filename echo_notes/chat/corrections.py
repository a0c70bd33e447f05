"""Works out which memories a message corrects, and from which day."""

import unicodedata
from collections.abc import Callable
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from echo_notes.core.settings import Settings
from echo_notes.core.strings import one_line
from echo_notes.memory.extract.builtin.corrections import match_correction, nearest
from echo_notes.memory.extract.builtin.rules import has
from echo_notes.memory.extract.corrections import MemoryChange, change_of, with_replaced_memories
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.workspace import Workspace
from echo_notes.search.periods import find_period

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel


class CorrectionPreview(NamedTuple):
    changes: list[MemoryChange]
    entries: list[Entry]
    """Those that are changed; or, with no changes, those between which the words do not decide."""


def preview_correction(
    workspace: Workspace,
    settings: Settings,
    text: str,
    earlier: str,
    open_model: "Callable[[], ChatModel] | None",
    is_asked: bool,
) -> CorrectionPreview:
    """Find the changes that a message means. A provider's model is shown no private memory."""
    with open_memory(workspace, settings.memory, "look") as store:
        approved = {entry.id: entry for entry in store.entries() if entry.status == "approved"}
    user, changes = workspace.manifest.user.display_name, list[MemoryChange]()
    unseen = [entry for entry in approved.values() if entry.is_shown]
    if open_model:
        from echo_notes.memory.extract.from_model import changes_meant

        seen = [entry for entry in unseen if not entry.private]
        unseen = [entry for entry in unseen if entry.private]
        if near := nearest(text, earlier, seen):
            changes = changes_meant(open_model(), user, text, earlier, near)
    if not changes and unseen:
        meant = match_correction(text, earlier, unseen, user, is_asked)
        if meant.is_unclear:
            return CorrectionPreview([], meant.entries)
        changes = [change_of(entry, meant.action, one_line(text)) for entry in meant.entries]
    changes = with_replaced_memories(changes, approved)
    return CorrectionPreview(changes, [approved[change.memory_id] for change in changes])


def day_of_change(text: str, preview: CorrectionPreview, today: date) -> str | None:
    """The last day of the time at which the message says that it happened, if that is past.

    In "the launch is now on 3 June" the date is the new value, so only an end takes a bare date.
    """
    text, actions = unicodedata.normalize("NFKC", text), {own.action for own in preview.changes}
    if not (named := find_period(text, today)) or has("still_to_come", text):
        return None
    spelled = text[named.start : named.end]
    shape = f"{text[: named.start]}{'as of ' if named.is_as_of else ''}DATE{text[named.end :]}"
    is_end = actions == {"close"} and not has("no_moment", shape)
    if actions == {"forget"} or not (is_end or has("from_then", shape)):
        return None
    # Read alone, "May" has an end, which "since May" has not.
    day = (find_period(spelled, today) or named).period.last.isoformat()
    # What was still said after that day did not end on it.
    heard = max(entry.last_said.day for entry in preview.entries)
    return day if heard < day < today.isoformat() else None
