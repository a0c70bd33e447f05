"""A note before it is written, and the choice among more of them than are wanted. No I/O."""

import uuid
from collections.abc import Sequence
from typing import Literal, NamedTuple

from echo_notes.notes.atomic.sources.source import Paragraph, letters

NoteType = Literal[
    "concept", "fact", "decision", "procedure", "question", "task", "quote", "insight"
]


class NoteDraft(NamedTuple):
    """A note before it is written. All its texts are plain."""

    title: str
    content: str
    quote: str
    """As it stands in the paragraph."""
    paragraph: Paragraph
    position: int
    """The paragraph's number."""
    worth: float
    note_type: NoteType = "quote"
    category: str = ""
    context: str = ""
    keywords: Sequence[str] = ()
    tags: Sequence[str] = ()

    @property
    def id(self) -> str:
        """An id made from the quote, so that one quote gives one note however often it comes."""
        return str(uuid.uuid5(uuid.NAMESPACE_OID, letters(self.quote)))


def spread(drafts: Sequence[NoteDraft], most: int) -> list[NoteDraft]:
    """Keep the best draft of each stretch, so that a source's end counts as much as its start."""
    ordered = sorted(drafts, key=lambda draft: draft.position)
    count = min(most, len(ordered))
    edges = [(len(ordered) * n // count, len(ordered) * (n + 1) // count) for n in range(count)]
    return [max(ordered[start:end], key=lambda draft: draft.worth) for start, end in edges]
