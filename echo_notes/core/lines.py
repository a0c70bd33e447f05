"""What an analysis yields, whoever made it: sections of lines, each resting on evidence."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from echo_notes.core.evidence import Evidence

Kind = Literal["summary", "topics", "decisions", "actions", "risks", "questions"]
Doubt = Literal[
    "words", "figure", "owner", "due", "decision", "action", "denial", "corrected", "name"
]


class Line(BaseModel, frozen=True):
    text: str
    evidence: tuple[Evidence, ...]
    """Where it was said. Empty means that no support was found."""
    topic: str | None = None
    """A few words that head the line."""
    owner: str | None = None
    """Who is to act, as the name was said."""
    owner_id: str | None = None
    """The speaker who is to act, where that is known; it wins over `owner`."""
    due: str | None = None
    """The deadline, as it was said."""
    due_date: str | None = None
    """The day that `due` means, in ISO 8601, where the recording's own day is known."""
    doubts: tuple[Doubt, ...] = ()
    """What the transcript does not bear out. With any, the line is marked unverified."""

    @property
    def deadline(self) -> str | None:
        """The deadline as it was said and as a day, for a page that is read much later."""
        return ", ".join(dict.fromkeys(filter(None, [self.due, self.due_date]))) or None


def is_past(due_date: str | None) -> bool:
    return bool(due_date and due_date < date.today().isoformat())


class Section(BaseModel, frozen=True):
    heading: str
    kind: Kind | None = None
    lines: tuple[Line, ...] = ()
    possible: tuple[Line, ...] = ()
    """Lines that failed a check. The page sets them apart, and they feed no other page."""
    is_users: bool = False
    """Whether it holds the user's own points."""
