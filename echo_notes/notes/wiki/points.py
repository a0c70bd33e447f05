"""A point is one line of a page: a claim, its quote, its source and a marker. No I/O."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from echo_notes.core.stored import require_known_format
from echo_notes.core.strings import fingerprint, splice
from echo_notes.search.keywords import folded
from echo_notes.search.passages import plain_text
from echo_notes.vault.blocks import escape
from echo_notes.vault.links import find_links, visible_text
from echo_notes.vault.properties import body_start

MARK = "<!-- echo-notes-point:"
_FORMAT_VERSION = 1
_DIGITS = 10
_MARKER = re.compile(r"(?<!\\)<!-- echo-notes-point:(\d{1,9}) ([\w= ]*)-->")
_LINE = re.compile(r".*\n|.+")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")
# Obsidian rewrites links when a file moves, which is no edit.
_LINK = re.compile(r"(?<!\\)\[\[[^\[\]]*\]\]|(?<!\\)\[(?:[^\[\]\\]|\\.)*\]\([^()]*\)")


class WikiPoint(NamedTuple):
    line: str
    """Without its line ending."""
    start: int
    end: int
    passage: str
    """A digest of the paragraph that it quotes."""
    quote: str
    """A digest too."""
    recording: str
    is_edited: bool

    @property
    def shown(self) -> str:
        return shown(self.line)

    @property
    def source(self) -> str:
        """Its link's target as it is written. The user's own links may stand before that one."""
        links = list(find_links(self.line.partition(MARK)[0].lstrip()))
        return links[-1].target if links else ""


class Heading(NamedTuple):
    level: int
    text: str
    start: int
    end: int


def digest(text: str) -> str:
    """Digest a text, ignoring case, spacing, punctuation and Chinese script."""
    return fingerprint(re.findall(r"\d+(?:[.,]\d+)*|[^\W_]|[-+<>]\d", folded(text)))[:_DIGITS]


def recording_code(recording_id: str) -> str:
    return fingerprint(recording_id)[:_DIGITS] if recording_id else ""


def point_line(text: str, quote: str, link: str, passage: str, recording: str) -> str:
    claim = "" if digest(text) == digest(quote) else f"{escape(text)} — "
    line = f"- {claim}“{escape(quote)}” ({link})"
    fields = {"passage": passage, "quote": digest(quote), "rec": recording, "seal": _seal(line)}
    listed = " ".join(f"{name}={value}" for name, value in fields.items() if value)
    return f"{line} {MARK}{_FORMAT_VERSION} {listed} -->"


def shown(line: str) -> str:
    return _MARKER.sub("", line).strip()


def find_points(text: str) -> list[WikiPoint]:
    points = []
    for line in _LINE.finditer(text, body_start(text)) if MARK in text else ():
        if marker := _MARKER.search(line[0]):
            require_known_format(int(marker[1]), _FORMAT_VERSION)
            fields = dict(field.partition("=")[::2] for field in marker[2].split())
            passage, quote, code = (fields.get(name, "") for name in ("passage", "quote", "rec"))
            own = line[0].rstrip("\r\n")
            is_edited = fields.get("seal") != _seal(shown(own))
            points.append(WikiPoint(own, *line.span(), passage, quote, code, is_edited))
    return points


def claims_of(text: str) -> set[str]:
    """Digests of what each line says, without a point's quote and source."""
    lines = (line.partition(" — “")[0].partition("” (")[0] for line in text.splitlines())
    return {digest(plain_text(line)) for line in lines}


def headings(text: str) -> list[Heading]:
    """Find the headings outside frontmatter, code and comments."""
    seen = visible_text(text)
    lines = (line for line in _LINE.finditer(text, body_start(text)) if "#" in line[0][:4])
    found = ((line, _HEADING.match(line[0])) for line in lines)
    return [
        Heading(len(match[1]), plain_text(match[2].rstrip(" #\r")), *line.span())
        for line, match in found
        if match and seen[line.start() + match.start(1)] == "#"
    ]


def section_of(text: str, offset: int) -> str:
    return next((own.text for own in reversed(headings(text)) if own.start < offset), "")


def add_lines(text: str, section: str, lines: Iterable[str]) -> str:
    """Add lines after a section's own text. A missing section is made at the end of the page."""
    found, new = headings(text), "".join(f"{line}\n" for line in lines)
    named = [own for own in found if digest(own.text) == digest(section)]
    heading = max(named, key=lambda own: own.level > 1, default=None)
    following = [own.start for own in found if heading and own.start > heading.start]
    above = text[: following[0] if following else len(text)].rstrip()
    end = text.find("\n", len(above)) + 1 or len(text) if above else len(text)
    if not heading:
        new = f"## {escape(section)}\n\n{new}"
    is_in_list = heading and _ITEM.match(above.rpartition("\n")[2])
    if above.strip("\ufeff"):
        new = new if is_in_list else f"\n{new}"
        new = new if text[end - 1] == "\n" else f"\n{new}"
    return splice(text, end, end, f"{new}\n" if end in following else new)


def remove_points(text: str, is_unwanted: Callable[[WikiPoint], bool]) -> str:
    """Remove points, and each heading under which nothing is left."""
    for point in reversed([point for point in find_points(text) if is_unwanted(point)]):
        text = _without_empty_section(text[: point.start] + text[point.end :], point.start)
    return text


def is_bare(text: str) -> bool:
    """Whether it has no more than a title."""
    lines = text[body_start(text) :].strip().splitlines()
    return not lines or (len(lines) == 1 and lines[0].startswith("# "))


def _without_empty_section(text: str, offset: int) -> str:
    above = text[:offset].rstrip()
    start = above.rfind("\n") + 1
    heading, below = _HEADING.match(above, start), text[offset:].lstrip("\r\n")
    following = _HEADING.match(below)
    if not heading or len(heading[1]) == 1:
        return text
    if below.strip() and not (following and len(following[1]) <= len(heading[1])):
        return text
    if following:
        return text[:start] + below
    return text[: text.find("\n", len(text[:start].rstrip())) + 1] if start else ""


def _seal(line: str) -> str:
    claim, _, source = line.rpartition("” (")
    return fingerprint(claim.split(), _LINK.sub("", source).split())[:6]
