"""Recall as the commands, the MCP server and the Python API use it. It starts no engine."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from echo_notes.core.errors import UsageError, explained
from echo_notes.core.settings import ChatSettings
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.writer import write_text
from echo_notes.models.gate import Gate
from echo_notes.search.corpus import KINDS, Filters
from echo_notes.search.library import LibraryPage, LibraryQuery, ListedMeeting, library, meetings
from echo_notes.search.passages import Kind
from echo_notes.search.periods import read_days
from echo_notes.search.refreshing import with_fresh_index
from echo_notes.search.searcher import Hit, Searcher
from echo_notes.search.store import Index, count_uses
from echo_notes.vault.folder import AnyPath, find_vault
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import Bare, Value, write_properties

if TYPE_CHECKING:
    from echo_notes.search.answering import Answer
    from echo_notes.search.briefing import Brief

T = TypeVar("T")
# So that it is neither searched, nor taken for the source of the recordings that it cites.
_GENERATED = "<!-- echo-memory brief -->"
_KIND_NAMES = {name: kind for kind in KINDS for name in (kind, f"{kind}s")} | {"memories": "memory"}


class Recall:
    """Searches one vault, and stays warm. Each call first takes in what has changed there.

    Without `follows_changes`, only the first one does. Dates may be days, months or years.
    """

    @explained()
    def __init__(
        self,
        vault: AnyPath | None = None,
        include_private: bool = True,
        consent: bool = False,
        follows_changes: bool = True,
    ) -> None:
        self.settings = settings = load_settings()
        self.vault = find_vault(vault, [Path()], settings)
        self._gate = Gate.asking(settings.privacy, consent)
        self._searcher = Searcher(self.vault, settings, self._gate)
        self._withholds_private, self._follows_changes = not include_private, follows_changes
        self._has_looked = False

    @explained()
    def search(
        self,
        query: str,
        limit: int = 10,
        speakers: Sequence[str] = (),
        since: str | None = None,
        until: str | None = None,
        folders: Sequence[str] = (),
        tags: Sequence[str] = (),
        kinds: Sequence[str] = (),
        rerank: bool = False,
    ) -> list[Hit]:
        """Return the best hits first. A hit meets one value of each filter."""
        filters = Filters(
            tuple(speakers),
            *read_days(since, until),
            tuple(map(self._folder, folders)),
            tuple(tags),
            tuple(map(_kind, kinds)),
            self._withholds_private,
        )
        return self._updated().search(query, limit, filters, rerank)

    @explained()
    def ask(
        self,
        question: str,
        as_of: str | None = None,
        folders: Sequence[str] = (),
        on_update: Callable[["Answer"], None] = lambda _: None,
        only_quotes: bool = False,
    ) -> "Answer":
        """Answer with citations. `on_update` gets the answer so far, starting with its quotes.

        Private notes are withheld from any model but the embedded one.
        """
        from echo_notes.search.answering import answer

        filters = Filters(
            until=read_days(None, as_of)[1],
            folders=tuple(map(self._folder, folders)),
            withholds_private=self._withholds_private,
        )
        chat = ChatSettings(provider="builtin") if only_quotes else self.settings.chat
        result = answer(self._updated(), question, filters, chat, self._gate, on_update)
        count_uses(self.vault, (citation.path for citation in result.cited))
        return result

    @explained()
    def grounds(self, message: str, earlier: str = "") -> list[Hit]:
        """Find the passages that a chat model may get for a message after the `earlier` one."""
        from echo_notes.search.answering import chat_sources

        filters = Filters(withholds_private=self._withholds_private)
        return chat_sources(self._updated(), message, earlier, filters, self.settings.chat)

    @explained()
    def brief(self, name: str, since: str | None = None) -> "Brief":
        from echo_notes.search.briefing import make_brief

        first, withholds = read_days(since, None)[0], self._withholds_private
        return self._from_index(
            lambda index: make_brief(index, self.settings, name, first, withholds)
        )

    @explained()
    def meetings(self, since: str | None = None, until: str | None = None) -> list[ListedMeeting]:
        """List the transcripts, newest first."""
        days = read_days(since, until)
        return self._from_index(lambda index: meetings(index, self._withholds_private, *days))

    @explained()
    def library(self, wanted: LibraryQuery) -> LibraryPage:
        """List a page of transcripts, and of recordings that have none yet. Private ones too."""
        return self._from_index(lambda index: library(index, wanted))

    @explained()
    def can_read(self, path: str) -> bool:
        """Whether it is a note or transcript of the vault that is not withheld."""
        query = """SELECT 1 FROM files f JOIN passages ON file = f.id WHERE path = ?
            AND f.kind != 'memory' AND NOT (f.private AND ?) LIMIT 1"""
        withholds = self._withholds_private
        return bool(self._from_index(lambda index: index.column(query, path, withholds)))

    def markdown(self, result: "Answer | Brief", note: str = "page.md") -> str:
        """Render an answer or a brief. Markdown-style links lead from the path `note`."""
        from echo_notes.search.rendering import as_markdown

        return as_markdown(self.vault, result, note)

    @explained()
    def save(self, brief: "Brief", file: AnyPath) -> None:
        """Write a brief to a new file, which is marked private if it draws on anything private."""
        if (path := Path(file).expanduser().absolute()).exists():
            raise UsageError(f"{path}: It exists already. Choose another name.")
        text = self.markdown(brief, self.vault.relative(path) or "page.md")
        properties: dict[str, Value] = {
            "echo_memory_type": Bare("brief"),
            HOLDS_PRIVATE_KEY: Bare("true") if brief.private else None,
        }
        write_text(path, write_properties(f"{_GENERATED}\n{text}", properties))

    def _from_index(self, read: Callable[[Index], T]) -> T:
        return with_fresh_index(self.vault, self.settings, read)

    def _updated(self) -> Searcher:
        if self._follows_changes or not self._has_looked:
            self._searcher.update()
        self._has_looked = True
        return self._searcher

    def _folder(self, given: str) -> str:
        inside = self.vault.relative(Path(given)) if Path(given).is_absolute() else None
        parts = (inside or given).strip().replace("\\", "/").split("/")
        return "/".join(part for part in parts if part not in ("", "."))


def _kind(given: str) -> Kind:
    if not (kind := _KIND_NAMES.get(given.strip().lower())):
        raise UsageError(f"There is no kind {given!r}. Choose from {', '.join(KINDS)}.")
    return cast("Kind", kind)
