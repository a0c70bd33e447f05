"""A dictation's text once it is tidy, and the result that commands print."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

NoteType = Literal["task", "idea", "note", "reminder", "question", "decision"]
_SUMMARIES = {
    "idle": "Nothing is being dictated.",
    "recording": "Recording. Run it again to stop.",
    "finishing": "Writing the note.",
    "empty": "No speech was heard, so nothing was written.",
    "cancelled": "Cancelled. Nothing was written.",
}


class Entry(NamedTuple):
    """A tidied dictation: plain text, with no Markdown but line breaks and list marks."""

    title: str
    text: str
    type: NoteType = "note"
    tags: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    """What a model would link. It counts only where the text and a note's name have it."""
    spoken: str = ""
    """The words as they were heard, unless `text` has the same."""


class DictationResult(BaseModel):
    """A dictation's state or result, with vault-relative paths."""

    state: Literal["idle", "recording", "finishing", "written", "empty", "cancelled", "failed"]
    note: str | None = None
    title: str | None = None
    type: NoteType | None = None
    text: str | None = None
    tags: list[str] = []
    links: list[str] = []
    audio: str | None = None
    warnings: list[str] = []
    error: str | None = None

    def summary(self) -> str:
        if self.state == "written":
            return f"{self.note}: {self.title}" if self.title else f"Written to {self.note}."
        return _SUMMARIES.get(self.state, "")
