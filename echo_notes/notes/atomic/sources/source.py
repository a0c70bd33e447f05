"""A source as paragraphs, whatever form it came in. No I/O."""

import re
from collections.abc import Iterator, Sequence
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


class Source(Stored):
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
        """The same for a later state of the same file or address."""
        return fingerprint(self.path or self.url or self.name or digests(self.paragraphs))

    @property
    def recording_id(self) -> str:
        return self.transcript.recording_id if self.transcript else ""


def letters(text: str) -> str:
    return _NOT_LETTER.sub("", text.casefold())


def digests(paragraphs: Sequence[Paragraph]) -> list[str]:
    """A short paragraph, such as "Agreed.", is the same one only after the same text."""

    def each() -> Iterator[str]:
        before = ""
        for paragraph in paragraphs:
            own = letters(paragraph.text)
            yield fingerprint(own, before if len(own.encode()) < _TELLING_BYTES else "")
            before = own

    return list(each())


def language_of(text: str) -> Literal["en", "zh"]:
    """Chinese that names some English terms is Chinese. Any other language counts as English."""
    return "zh" if len(HAN_CHARACTER.findall(text)) > len(_SPACED_WORD.findall(text)) else "en"
