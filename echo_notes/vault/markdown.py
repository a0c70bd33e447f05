"""Obsidian's Markdown for markdown-it: its links, and what a reader is not shown. No I/O."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

TASK_BOX = re.compile(r"\[(.)\]\s+")
CALLOUT_MARK = re.compile(r"^\[![\w-]+\][-+]?\s*")
_WIKILINK = re.compile(
    r"(?P<embeds>!?)\[\[(?P<target>[^\[\]|\n]+?)(?:\\?\|(?P<text>[^\[\]\n]*))?\]\]"
)
_COMMENT = re.compile(
    r"(?<!\\)(?:<!--(?:(?!<!--).)*?-->|%%.*?%%)|(?<=\s)\^[\w-]+$", re.MULTILINE | re.DOTALL
)


def note_parser() -> MarkdownIt:
    """A new parser in which HTML stays text. An embed is a link whose `markup` is `!`."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    parser.enable(["table", "strikethrough"])
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    return parser


def without_comments(markdown: str) -> str:
    """Drop the comments and the block ids."""
    return _COMMENT.sub("", markdown)


def _wikilink(state: StateInline, silent: bool) -> bool:
    if not (found := _WIKILINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        opening = state.push("link_open", "a", 1)
        opening.attrs, opening.markup = {"href": found["target"]}, found["embeds"]
        state.push("text", "", 0).content = found["text"] or found["target"].rpartition("/")[2]
        state.push("link_close", "a", -1).markup = found["embeds"]
    state.pos = found.end()
    return True
