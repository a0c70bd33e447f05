"""Splits the user's notes into plain points."""

from collections.abc import Iterator
from typing import NamedTuple

from markdown_it.token import Token

from echo_notes.core.strings import one_line
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import as_typed
from echo_notes.minutes.action_status import closes
from echo_notes.vault.markdown import CALLOUT_MARK, TASK_BOX, note_parser, without_comments

_OURS = {own[key] for own in LABELS.values() for key in ("view_transcript", "callout_title")}
_PARSER = note_parser()


class Point(NamedTuple):
    text: str
    is_task: bool = False
    is_done: bool = False


def points_in(markdown: str) -> Iterator[Point]:
    """Each line of a list or a paragraph, and each heading with nothing below it."""
    tokens = _PARSER.parse(without_comments(as_typed(markdown)))
    for before, token, after in zip(tokens, tokens[1:], [*tokens[3:], None, None], strict=False):
        is_heading = before.type == "heading_open"
        if token.type != "inline" or (is_heading and after and after.type != "heading_open"):
            continue
        for line in _plain(token).split("\n"):
            box = TASK_BOX.match(line := CALLOUT_MARK.sub("", line))
            text = one_line(line[box.end() :] if box else line)
            is_empty = text in ("[ ]", *_OURS) or text.endswith(".transcript")
            if any(map(str.isalnum, text)) and not is_empty:
                yield Point(text, bool(box), bool(box and closes(box[1])))


def _plain(inline: Token) -> str:
    """The words of some Markdown, without what is embedded or struck through."""
    parts, is_shown = [], True
    for token in inline.children or ():
        if token.type == "s_open" or (token.type == "link_open" and token.markup == "!"):
            is_shown = False
        elif token.type == "s_close" or (token.type == "link_close" and token.markup == "!"):
            is_shown = True
        elif is_shown and token.type != "image":
            parts.append("\n" if token.type.endswith("break") else token.content)
    return "".join(parts)
