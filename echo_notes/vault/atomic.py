"""The parts of an atomic note, in the layout of the Auto-Zettelkasten plugin. No I/O."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from echo_notes.vault.properties import is_true

Part = Literal["Context", "Keywords", "Links", "Source"]
"""The plugin's headings, which are English in every language."""

LINK_LINE = re.compile(r"(?m)^.*<!-- amem-link:(\S+) -->.*\n?")
_PART = re.compile(
    r"(?m)^## (Context|Keywords|Links|Source)[ \t]*\r?\n(?:[ \t]*\r?\n)*((?:(?!#+ ).*\S.*\n?)*)"
)
_FLAG = re.compile(r"(?m)^amem: *true")


def is_atomic(properties: Mapping[str, Any]) -> bool:
    return is_true(properties.get("amem", "")) and bool(properties.get("id"))


def is_map(properties: Mapping[str, Any]) -> bool:
    return is_true(properties.get("amem_moc", ""))


def may_be_atomic(text: str) -> bool:
    """Look for the flag without parsing, which is quick enough for every note of a vault."""
    return bool(_FLAG.search(text))


def part_span(text: str, part: Part) -> tuple[int, int] | None:
    """Return the offsets of the first block under a heading. What follows that is the user's."""
    found = [match.span(2) for match in _PART.finditer(text) if match[1] == part]
    return found[-1] if found else None


def content_of(body: str) -> str:
    """What the note says and the user has added, on the lines that it had."""
    return _PART.sub(lambda part: "\n" * part[0].count("\n"), LINK_LINE.sub("\n", body))
