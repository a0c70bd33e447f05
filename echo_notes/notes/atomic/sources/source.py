"""A source as paragraphs, whatever form it came in. No I/O."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from echo_notes.core.stored import Stored
from echo_notes.core.strings import HAN, HAN_CHARACTER, fingerprint
from echo_notes.core.transcript import Transcript

SourceType = Literal["conversation", "file", "article", "clipboard", "selection"]
Kind = Literal["prose", "row", "code", "heading", "footnote"]
"""Only a PDF has the last two."""

_SPACED_WORD = re.compile(rf"[^\W\d_{HAN}]+")
_NOT_LETTER = re.compile(r"[\W_]+")
_TELLING_BYTES = 40


class Paragraph(NamedTuple):
    text: str
    """Plain. Each line after the first is an item of its list; of a row, each line is a field."""
    kind: Kind = "prose"
    heading: str = ""
    speaker: str = ""
    place: str = ""
    """Such as `page 3`, or the id of a transcript's turn."""


class SourceDocument(Stored):
    type: SourceType
    title: str = ""
    path: str = ""
    """Relative to the vault."""
    url: str = ""
    name: str = ""
    """Of a file outside the vault."""
    private: bool = False
    paragraphs: list[Paragraph]
    transcript: Transcript | None = None
    recording: str | None = None

    @property
    def key(self) -> str:
        """An id that stays the same for a later state of the same file or address."""
        return fingerprint(self.path or self.url or self.name or digests(self.paragraphs))

    @property
    def recording_id(self) -> str:
        return self.transcript.recording_id if self.transcript else ""


def letters(text: str) -> str:
    return _NOT_LETTER.sub("", text.casefold())


def digests(paragraphs: Sequence[Paragraph]) -> list[str]:
    """Digest each paragraph. A short one, such as "Agreed.", is digested with the one before."""
    pairs = pairwise(["", *(letters(paragraph.text) for paragraph in paragraphs)])
    return [
        fingerprint(own, before if len(own.encode()) < _TELLING_BYTES else "")
        for before, own in pairs
    ]


def language_of(text: str) -> Literal["en", "zh"]:
    """Choose Chinese if its characters outnumber the other words, and otherwise English."""
    return "zh" if len(HAN_CHARACTER.findall(text)) > len(_SPACED_WORD.findall(text)) else "en"
