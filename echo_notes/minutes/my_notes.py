"""What the user wrote down about a meeting: under its recording's link, or in the app."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it.token import Token

from echo_notes.audio.formats import is_recording
from echo_notes.core.errors import ConflictError, about
from echo_notes.core.strings import one_line
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import as_typed, read_text, update
from echo_notes.minutes.action_status import closes
from echo_notes.vault.blocks import Block
from echo_notes.vault.links import find_links, leads_to, property_links, visible_text
from echo_notes.vault.markdown import CALLOUT_MARK, TASK_BOX, note_parser, without_comments
from echo_notes.vault.platform_names import are_of_one_meeting
from echo_notes.vault.transcript_file import TranscriptFile

NOTES_BLOCK = Block("echo-notes-my-notes")
_HEADING = re.compile(r"^(#{1,6})[ \t]", re.MULTILINE)
_BREAK = re.compile(r"^ {0,3}(?:(?:[-*_] ?){3,}\r?$|<!-- (?:echo-|amem))", re.MULTILINE)
_OURS = {own[key] for own in LABELS.values() for key in ("view_transcript", "callout_title")}
_PARSER = note_parser()


class Point(NamedTuple):
    text: str
    is_task: bool = False
    is_done: bool = False


def read_points(file: TranscriptFile) -> list[Point]:
    texts = _under_link(file), typed_notes(file)
    return list(dict.fromkeys(point for text in texts for point in _points(text)))


def typed_notes(file: TranscriptFile) -> str:
    with about(file.file):
        return NOTES_BLOCK.read(read_text(file.file)) or ""


def save_typed_notes(file: TranscriptFile, notes: str, was: str | None = None) -> None:
    """Keep notes in the transcript's note, unless they no longer are what they `was`."""
    notes = as_typed(notes).strip("\n").replace("<!-- echo-", "<!\\-- echo-")

    def change(text: str) -> str:
        shown = NOTES_BLOCK.read(text) or ""
        if was is not None and shown not in (as_typed(was).strip("\n"), notes):
            raise ConflictError(shown)
        return NOTES_BLOCK.write(text, notes) if notes.strip() else NOTES_BLOCK.remove(text)

    update(file.file, change, create=False)


def _under_link(file: TranscriptFile) -> str:
    """The text from the recording's link to the end of its section, a rule or the next meeting."""
    if not (note := file.source_note()):
        return ""
    with about(note):
        text, own = read_text(file.vault.path(note)), [file.recording_path(), *file.companions()]
        links, visible = [*property_links(text), *find_links(text)], visible_text(text)
    first = next((k for k in links for path in own if leads_to(file.vault, k, note, path)), None)
    if not first:
        return ""
    is_property = first in property_links(text)
    start = first.offset if is_property else text.find("\n", first.offset) + 1 or len(text)
    above = [len(found[1]) for found in _HEADING.finditer(visible, 0, start)]
    level = above[-1] if above else 0
    ends = [found.start() for found in _HEADING.finditer(visible, start) if len(found[1]) <= level]
    ends += [found.start() for found in _BREAK.finditer(text, start)]
    ends += [
        text.rfind("\n", 0, link.offset)
        for link in links
        if link.offset >= start and is_recording(link.target)
        if not any(are_of_one_meeting(link.name, path) for path in own)
        if not any(leads_to(file.vault, link, note, path) for path in own)
    ]
    notes = text[start : min(ends, default=len(text))]
    # A heading just above the next meeting's link is that meeting's.
    return re.sub(r"(?m)^#+ .*\s*\Z", "", notes) if ends else notes


def _points(markdown: str) -> Iterator[Point]:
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
