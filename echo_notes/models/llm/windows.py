"""Long text as windows that fit a prompt, cut between lines."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from echo_notes.core.strings import clock, fingerprint, one_line, sentence_spans
from echo_notes.core.transcript import Transcript

_MAX_LINE_CHARACTERS = 400


class Row(NamedTuple):
    text: str
    place: str
    """Where it comes from, in words that say nothing of the content."""


@dataclass(frozen=True)
class TextWindow:
    """The text of one request. It holds no times or line numbers, which a model gets wrong."""

    name: str
    rows: tuple[Row, ...]
    min_divisible_bytes: int = 1500

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def text(self) -> str:
        return "\n".join(row.text for row in self.rows)

    @property
    def label(self) -> str:
        return f"{self.name} {self.rows[0].place}-{self.rows[-1].place}"

    def digest(self) -> str:
        return fingerprint(self.text)

    def halves(self) -> list["TextWindow"]:
        sizes = list(accumulate(len(row.text.encode()) for row in self.rows))
        if len(sizes) < 2 or sizes[-1] < self.min_divisible_bytes:
            return []
        middle = max(1, sum(size <= sizes[-1] / 2 for size in sizes))
        return [replace(self, rows=self.rows[:middle]), replace(self, rows=self.rows[middle:])]


def windows(
    transcript: Transcript, name: str, max_bytes: int, max_characters: int
) -> list[TextWindow]:
    """Cut speech into windows of `Name: words` lines. They overlap, so replies keep context."""
    return pack(_rows(transcript), name, max_bytes, max_characters, overlap=2)


def pack(
    rows: Iterable[Row], name: str, max_bytes: int, max_characters: int, overlap: int = 0
) -> list[TextWindow]:
    def share(row: Row) -> float:
        return max((len(row.text.encode()) + 1) / max_bytes, (len(row.text) + 1) / max_characters)

    packed: list[list[Row]] = []
    filled = 0.0
    for row in rows:
        if not packed or filled + share(row) > 1:
            repeated = packed[-1][-overlap:] if packed and overlap else []
            filled = sum(map(share, repeated))
            if filled > 0.25 or filled + share(row) > 1:
                repeated, filled = [], 0.0
            packed.append(repeated)
        packed[-1].append(row)
        filled += share(row)
    return [TextWindow(name, tuple(held)) for held in packed]


def fitting(lines: Iterable[str], max_bytes: int) -> Iterator[str]:
    """Yield the first lines, as many as fit in `max_bytes` with their line breaks."""
    for line in lines:
        if (max_bytes := max_bytes - len(line.encode()) - 1) < 0:
            return
        yield line


def _rows(transcript: Transcript) -> Iterator[Row]:
    for utterance in transcript.utterances:
        name, text = transcript.speaker_name(utterance.speaker_id), utterance.text
        for start, end in _line_spans(text):
            line = one_line(f"{name}: {text[start:end]}" if name else text[start:end])
            yield Row(line, clock(utterance.start_s))


def _line_spans(text: str) -> Iterator[tuple[int, int]]:
    start = end = 0
    for _, sentence_end in sentence_spans(text):
        if sentence_end - start > _MAX_LINE_CHARACTERS and end > start:
            yield start, end
            start = end
        end = sentence_end
        while end - start > _MAX_LINE_CHARACTERS:
            limit = start + _MAX_LINE_CHARACTERS
            space = text.rfind(" ", limit - 40, limit)
            yield start, (start := space if space > start else limit)
    if end > start:
        yield start, end
