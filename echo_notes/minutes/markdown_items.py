"""Cuts Markdown into its headings, list entries and paragraphs, however it is formatted. No I/O."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from echo_notes.vault.blocks import bare_words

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
