"""Marks the entries whose audio is in the vault, so that a retry and `forget` find them."""

import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.files import delete_file, fold
from echo_notes.core.locks import lock
from echo_notes.core.strings import as_list
from echo_notes.core.writer import read_text, update
from echo_notes.recording.dictation.page import TAG
from echo_notes.vault.blocks import Block, is_edited
from echo_notes.vault.folder import Vault
from echo_notes.vault.properties import body_start, read_properties, write_properties

_NAME = "echo-notes-dictation"
_MOMENT = "%Y%m%d%H%M%S"
_START = re.compile(rf"<!-- {_NAME}:start (v1 (\w+) (\d{{14}})-\w+) -->")
_DAY_HEADING = re.compile(r"\s*(?:# \d{4}-\d\d-\d\d\s*)?")


@dataclass(frozen=True)
class MarkedEntry:
    vault: Vault
    note: str
    block: Block
    at: datetime

    @property
    def is_untouched_raw(self) -> bool:
        """Whether it is an unedited raw entry. Only those have a seal."""
        with suppress(EchoNotesError, OSError):
            return not is_edited(self.block.read(read_text(self.vault.path(self.note))) or "")
        return False

    def remove_if_untouched(self) -> None:
        with lock("writer"):
            if self.is_untouched_raw:
                self.remove()

    def remove(self) -> None:
        """Remove the entry and the tags that only it gave, and the note if that is then empty."""
        file = self.vault.path(self.note)
        with lock("writer"):
            update(file, self._without, create=False)
            text = read_text(file)
            is_bare = _DAY_HEADING.fullmatch(text, body_start(text))
            if is_bare and read_properties(text).keys() == {"tags", "date"}:
                delete_file(file)

    def _without(self, text: str) -> str:
        if not (span := self.block.span(text)):
            return text
        above, below = text[: span[0]], text[span[1] :].lstrip("\r\n")
        rest = above + below if below else re.sub(r"(\r?\n)+\Z", r"\1", above)
        entry, others = fold(text[slice(*span)]), fold(rest[body_start(rest) :])
        tags = as_list(read_properties(rest).get("tags"))
        words = {tag: fold(tag).rpartition("/")[2].replace("-", " ") for tag in tags if tag != TAG}
        own = {tag for tag, word in words.items() if word in entry and word not in others}
        kept = [tag for tag in tags if tag not in own]
        return write_properties(rest, {"tags": kept}) if own else rest


def new_block(recording_id: str, at: datetime) -> Block:
    return Block(_NAME, f"v1 {recording_id} {at:{_MOMENT}}-{secrets.token_hex(2)}")


def marked_entries(vault: Vault, recording_ids: Collection[str]) -> Iterator[MarkedEntry]:
    """Find these recordings' entries in every note, since the user may have moved them."""
    vault.clear_listing()
    for note in (path for path in vault.files if path.lower().endswith(".md")):
        with suppress(EchoNotesError, OSError, ValueError):
            for found in _START.finditer(read_text(vault.path(note))):
                if found[2] in recording_ids:
                    at = datetime.strptime(found[3], _MOMENT)
                    yield MarkedEntry(vault, note, Block(_NAME, found[1]), at)
