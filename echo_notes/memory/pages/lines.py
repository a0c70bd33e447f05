"""Entries as Markdown, each with its links to transcript, audio, candidate and review."""

import posixpath
import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from echo_notes.memory.store.entry import Entry, Mention, RelationLink
from echo_notes.memory.store.workspace import Workspace
from echo_notes.vault.blocks import escape
from echo_notes.vault.citations import Moment, moment_link
from echo_notes.vault.links import format_link, link_text

SHORT_ID = 10
INDENT = "    - "
_MOST_MENTIONS = 20


class EntryFormatter:
    """Formats entries for one page. Links in the Markdown style depend on the page's folder."""

    def __init__(self, workspace: Workspace, page: str) -> None:
        self._vault, self._page = workspace.vault, page
        self._words = workspace.words
        self._labels: dict[str, str] = workspace.words["entry"]

    def link(self, target: str, text: str) -> str:
        return format_link(self._vault, target, self._page, link_text(text))

    def entry(self, entry: Entry) -> str:
        """Format an approved entry, dated by the first time that it was said."""
        labels = self._labels
        done = labels["done"] if entry.done else ""
        details = [
            labels["evidence"].format(evidence=self.quote(entry)),
            *([labels["valid"].format(period=escape(entry.valid))] if entry.valid else []),
            labels["sources"].format(links=self.sources(entry)),
            *self.mentions(entry),
            *map(self._relation, entry.relations),
        ]
        return item(f"{escape(entry.first_said.day)} · {self.statement(entry)}{done}", details)

    def statement(self, entry: Entry) -> str:
        label = escape(f"{entry.subject} · {entry.predicate}")
        return f"**{label}**{self._words['colon']}{escape(entry.value)}"

    def quote(self, mention: Mention) -> str:
        attribution = self._attribution(mention)
        return f"“{escape(mention.quote)}”" + (f" — {attribution}" if attribution else "")

    def cited(self, speaker: str | None, moment: Moment) -> str:
        return f"{escape(speaker or '')} {moment_link(self._vault, self._page, moment)}".strip()

    def sources(self, mention: Mention) -> str:
        return " · ".join(
            [
                self.link(mention.transcript, self._labels["transcript"]),
                self.link(mention.candidate, mention.id[:SHORT_ID]),
                self.link(mention.review, self._labels["review"]),
            ]
        )

    def mentions(self, entry: Entry) -> list[str]:
        """Link to the latest repeats. They are not reviewed, so they are not quoted."""
        return [
            self._labels["again"].format(links=self._dated(mention))
            for mention in entry.also_said[-_MOST_MENTIONS:]
        ]

    def _attribution(self, mention: Mention) -> str:
        if mention.start_s is not None:
            moment = Moment(mention.transcript, mention.turn, mention.recording, mention.start_s)
            return self.cited(mention.speaker, moment)
        whole = self.link(mention.recording, "▶") if mention.recording else ""
        return f"{escape(mention.speaker or '')} {whole}".strip()

    def _dated(self, mention: Mention) -> str:
        attribution = self._attribution(mention)
        return f"{f'{escape(mention.day)} {attribution}'.strip()} · {self.sources(mention)}"

    def _relation(self, link: RelationLink) -> str:
        value = f"“{escape(link.other_value)}” " if link.other_value else ""
        return self._labels["relation"].format(
            type=self._words["relations"][link.type][not link.is_source],
            other=f"{value}{self._dated(link.other)} · `{link.id}`",
        )


def cites(candidates: Iterable[str], files: Iterable[str] = ()) -> Callable[[str], bool]:
    """Return a test for text that links to one of these. Packages match by their unique names."""
    names = [re.escape(posixpath.basename(path).removesuffix(".md")) for path in candidates]
    paths = [rf"(?:\[\[|\]\(|\.\./){re.escape(path.removesuffix('.md'))}" for path in files]
    link = re.compile(rf"(?:{'|'.join([*names, *paths]) or '(?!)'})(?:\.md)?[\]|#)]")
    return lambda text: bool(link.search(text) or ("%" in text and link.search(unquote(text))))


def item(head: str, details: list[str]) -> str:
    return "\n".join([f"- {head}", *(INDENT + detail for detail in details)])
