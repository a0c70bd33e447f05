"""What the user wrote down about a meeting: under its recording's link, or in the app."""

import re

from echo_notes.audio.formats import is_recording
from echo_notes.core.errors import about
from echo_notes.core.writer import read_text
from echo_notes.minutes.note_points import Point, points_in
from echo_notes.minutes.typed_notes import typed_notes
from echo_notes.vault.links import find_links, leads_to, property_links, visible_text
from echo_notes.vault.platform_names import are_of_one_meeting
from echo_notes.vault.transcript_file import TranscriptFile

_HEADING = re.compile(r"^(#{1,6})[ \t]", re.MULTILINE)
_BREAK = re.compile(r"^ {0,3}(?:(?:[-*_] ?){3,}\r?$|<!-- (?:echo-|amem))", re.MULTILINE)


def read_points(file: TranscriptFile) -> list[Point]:
    texts = notes_under_link(file), typed_notes(file)
    return list(dict.fromkeys(point for text in texts for point in points_in(text)))


def notes_under_link(file: TranscriptFile) -> str:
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
