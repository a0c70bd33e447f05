"""Reads the minutes' Markdown back: its headings, list entries and paragraphs, and each line."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from echo_notes.core.strings import nearest_second, one_line, parse_clock
from echo_notes.core.wording import LABELS
from echo_notes.vault.blocks import BOLD, bare_words, unescape

Form = Literal["heading", "entry", "paragraph", "other"]

_BLOCKS = MarkdownIt("commonmark").disable(["inline", "text_join"])
_FORMS: dict[str, Form] = {
    "heading_open": "heading",
    "list_item_open": "entry",
    "paragraph_open": "paragraph",
}
_BOX = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[(?P<mark>.)\]\s+)?")


class MarkdownItem(NamedTuple):
    form: Form
    start: int
    text: str
    """As it stands, with all that is indented below it."""
    inline: str
    """Its first paragraph, without a list's sign and box."""
    level: int = 0
    """Of a heading."""

    @property
    def box(self) -> re.Match[str] | None:
        found = _BOX.match(self.text) if self.form == "entry" else None
        return found if found and found["mark"] else None

    @property
    def words(self) -> str:
        """Its bare words, which neither a linter, nor a tick, nor a moved file changes."""
        sign = _BOX.match(self.text) if self.form == "entry" else None
        words = bare_words(self.text[sign.end() if sign else 0 :])
        return words.casefold() if self.form == "heading" else words


def read_items(markdown: str) -> Iterator[MarkdownItem]:
    offsets = [0, *accumulate(len(line) + 1 for line in markdown.split("\n"))]
    tokens = _BLOCKS.parse(re.sub(r"\r(?!\n)", " ", markdown))
    for at, token in enumerate(tokens):
        is_whole = token.level == (token.type == "list_item_open") and "_list_" not in token.type
        if not (is_whole and token.map):
            continue
        start, end = (offsets[min(line, len(offsets) - 1)] for line in token.map)
        form, text = _FORMS.get(token.type, "other"), markdown[start:end].rstrip()
        first = (own.content for own in tokens[at + 1 : at + 3] if own.type == "inline")
        inline = next(first, "") if form != "other" else ""
        if form == "entry":
            inline = re.sub(r"^\[.\]\s+", "", inline)
        level = int(token.tag[1]) if form == "heading" else 0
        yield MarkdownItem(form, start, text, " ".join(inline.split()), level)


def _label(key: str) -> str:
    return "|".join(re.escape(own[key]) for own in LABELS.values())


_TIME = r"\d+(?::\d\d){1,2}"
_LINK = re.compile(
    rf"\[\[[^\[\]|#]*#(?:\^(?P<turn>[\w-]+)|t=\d+)\\?\|(?P<time>{_TIME})\]\]"
    rf"|\[(?P<time_>{_TIME})\]\([^()#]*#(?:(?:\^|%5E)(?P<turn_>[\w-]+)|t=\d+)>?\)"
)
_BARE_TIMES = re.compile(rf" — (?:[^—,]*?{_TIME}, )*[^—,]*?{_TIME}$")
_DASH = re.compile(r".*( [—–] | -- )")
_MARK = re.compile(rf" ?[*_]{{2}}(?:{_label('unverified')})[*_]{{2}}.*")
_LEAD = re.compile(rf"{BOLD}[:：] ?")
_DETAILS = re.compile(rf"(?i) ?[(（](?=(?:{_label('owner')}|{_label('due')}) ?[:：])(.*)[)）]")
_DETAIL = re.compile(
    rf"(?i)(?:(?P<is_owner>{_label('owner')})|{_label('due')}) ?[:：] ?"
    rf"(?P<value>.*?)(?:[;；,，] ?(?=(?:{_label('owner')}|{_label('due')}) ?[:：])|$)"
)
# What Obsidian and the Tasks plugin add to a line, and the user's comments.
_ADDED = re.compile(r"[✅❌➕] ?\d{4}-\d\d-\d\d|(?<!\S)\^[\w-]+$|(?<!\\)%%.*?%%|<!--.*?-->")
_TASKS_DUE = re.compile(r"📅 ?(\d{4}-\d\d-\d\d)")
_WIKILINK = re.compile(r"(?<!\\)\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]")


class Citation(NamedTuple):
    turn: str | None
    second: float

    def is_at(self, start_s: float) -> bool:
        """Whether it shows this time. Earlier releases rounded down."""
        return self.second in (nearest_second(start_s), int(start_s))


class Statement(NamedTuple):
    text: str
    lead: str | None
    owner: str | None
    due: str | None
    cited: tuple[Citation, ...]
    is_marked: bool


class Row(NamedTuple):
    """The Markdown of one line, in parts."""

    lead: str
    words: str
    details: str
    """The owner and the due date."""
    citations: str
    rest: str

    @property
    def marks(self) -> str:
        """What Obsidian, a plugin or a comment has added after the citations."""
        return "".join(f" {found[0]}" for found in _ADDED.finditer(self.rest))

    @property
    def vouched_rest(self) -> str:
        """The rest without the mark of an unverified line."""
        return self.marks if _MARK.search(self.rest) else self.rest


def split_row(markdown: str) -> Row:
    links, added = list(_LINK.finditer(markdown)), _MARK.search(markdown) or _ADDED.search(markdown)
    start = end = added.start() if added else len(markdown)
    if links:
        dash = _DASH.match(markdown, 0, links[0].start())
        start, end = dash.start(1) if dash else links[0].start(), links[-1].end()
    lead = found[0] if (found := _LEAD.match(markdown, 0, start)) else ""
    words = markdown[len(lead) : start]
    details = found[0] if (found := _DETAILS.search(words)) else ""
    return Row(
        lead, words.replace(details, "").rstrip(), details, markdown[start:end], markdown[end:]
    )


def without_tasks_due(markdown: str) -> str:
    return _TASKS_DUE.sub("", markdown).rstrip()


def has_links(markdown: str) -> bool:
    return bool(_LINK.search(markdown))


def read_statement(markdown: str, may_be_unlinked: bool = False) -> Statement:
    """Parse a line. With `may_be_unlinked`, bare times at its end are taken for citations too."""
    text, marks = _MARK.subn("", _ADDED.sub("", markdown).strip())
    links, owner, due = list(_LINK.finditer(text)), None, None
    if links:
        dash = _DASH.match(text, 0, links[0].start())
        text = text[: dash.start(1) if dash else links[0].start()] + text[links[-1].end() :]
    elif may_be_unlinked:
        text = _BARE_TIMES.sub("", text)
    if lead := _LEAD.match(text):
        text = text[lead.end() :]
    if details := _DETAILS.search(text):
        text = text[: details.start()] + text[details.end() :]
        for detail in _DETAIL.finditer(details[1]):
            value = _plain(detail["value"]) or None
            owner, due = (value, due) if detail["is_owner"] else (owner, value)
    if dated := _TASKS_DUE.search(text):
        text, due = _TASKS_DUE.sub("", text), dated[1]
    cited = (Citation(n["turn"] or n["turn_"], parse_clock(n["time"] or n["time_"])) for n in links)
    label = _plain(lead["label"]) if lead else None
    return Statement(_plain(text), label, owner, due, tuple(cited), bool(marks))


def _plain(markdown: str) -> str:
    return one_line(unescape(_WIKILINK.sub(r"\1", markdown)))
