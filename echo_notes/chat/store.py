"""The saved conversations: a JSON file each, and beside it a page to read and to link to."""

import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from echo_notes.chat.conversation import Conversation
from echo_notes.chat.page import page_of
from echo_notes.core.errors import EchoNotesError, UsageError, explain, relative_message
from echo_notes.core.files import delete_file
from echo_notes.core.locks import lock
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.stored import parse_stored, write_stored
from echo_notes.core.writer import read_text, update
from echo_notes.memory.store.cache import signature
from echo_notes.memory.store.formats import RESTORE, safe_name
from echo_notes.memory.store.memory_store import SHORTEST_ID
from echo_notes.vault.finding import original_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY, is_private

SUFFIX = ".chat.json"
_NAME = re.compile(rf" ([0-9a-f]{{8}}){re.escape(SUFFIX)}$")
_NAME_CHARACTERS = 40


class SavedConversation(NamedTuple):
    path: str
    conversation: Conversation

    @property
    def page(self) -> str:
        return page_path(self.path)


class ConversationStore:
    """Finds conversations anywhere in the vault. It renames none, since memory links to them."""

    def __init__(self, vault: Vault, settings: Settings) -> None:
        self.vault, self._folder = vault, settings.conversations.folder

    def all(self) -> list[SavedConversation]:
        """List all for reading only, the latest first. One that cannot be read is reported."""
        found = []
        for path in self.paths(with_copies=True):
            try:
                if original := original_of(path):
                    raise EchoNotesError(f"{path}: A sync conflict's copy of {original}, not read.")
                made_from = signature(self.vault, [path])
                found.append(SavedConversation(path, _cached(self.vault.path(path), made_from)))
            except (EchoNotesError, OSError) as error:
                warn(relative_message(error, self.vault.root))
        return sorted(found, key=lambda saved: saved.conversation.updated_at, reverse=True)

    def paths(self, with_copies: bool = False) -> list[str]:
        self.vault.clear_listing()
        files = (path for path in self.vault.files if path.endswith(".json"))
        return [path for path in files if _NAME.search((with_copies and original_of(path)) or path)]

    def find(self, given: str) -> SavedConversation:
        """Find a conversation by its id, which may be cut short."""
        start = given.strip().lower()
        ids = {match[1]: path for path in self.paths() if (match := _NAME.search(path))}
        fitting = [path for id, path in ids.items() if id.startswith(start)]
        if len(fitting) != 1 or len(start) < SHORTEST_ID:
            raise UsageError(
                f"{given}: This is not the id of one conversation. "
                "`echo-notes chat list` shows them."
            )
        return SavedConversation(fitting[0], read_conversation(self.vault.path(fitting[0])))

    def new(self, title: str) -> SavedConversation:
        """Start a conversation. Nothing is written until it is changed."""
        made = Conversation(id=secrets.token_hex(4), title=title)
        name = f"{made.created_at[:10]} {safe_name(title[:_NAME_CHARACTERS])} {made.id}"
        return SavedConversation(f"{self._folder}/{name}{SUFFIX}", made)

    def change(
        self, saved: SavedConversation, change: Callable[[Conversation], object]
    ) -> SavedConversation:
        """Change it as it is on disk now, and mend its page."""
        file, conversation = self.vault.path(saved.path), saved.conversation
        with lock("writer"):
            if conversation.turns or file.exists():
                conversation = read_conversation(file)
            change(conversation)
            write_stored(file, conversation)
            self._write_page(saved := SavedConversation(saved.path, conversation))
        return saved

    def _write_page(self, saved: SavedConversation) -> None:
        page = self.vault.path(saved.page)
        try:
            update(page, lambda text: page_of(self.vault, saved.page, saved.conversation, text))
        except (EchoNotesError, OSError) as error:
            warn(f"The conversation is saved, but not its page. {explain(error)}")
        if page.exists() and not page.stat().st_size:
            delete_file(page)

    def erase(self, saved: SavedConversation) -> None:
        with lock("writer"):
            self._write_page(
                SavedConversation(
                    saved.path, saved.conversation.model_copy(update={"state": "deleted"})
                )
            )
            delete_file(self.vault.path(saved.path))

    def is_private(self, saved: SavedConversation) -> bool:
        """Whether the user has marked its page, or one of its replies is private."""
        return is_private(self._page_text(saved))

    def is_marked_private(self, saved: SavedConversation) -> bool:
        return is_private(self._page_text(saved).replace(f"{HOLDS_PRIVATE_KEY}: true", ""))

    def _page_text(self, saved: SavedConversation) -> str:
        page = self.vault.path(saved.page)
        return page.read_text("utf-8", "replace") if page.exists() else ""


def page_path(path: str) -> str:
    return f"{path.removesuffix(SUFFIX)}.md"


def read_conversation(file: Path) -> Conversation:
    return parse_stored(read_text(file), file, Conversation, RESTORE)


@lru_cache(maxsize=2_000)
def _cached(file: Path, made_from: str) -> Conversation:
    """Read a conversation once per change, since the web app lists them all on every page."""
    return read_conversation(file)
