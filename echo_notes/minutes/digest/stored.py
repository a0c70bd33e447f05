"""The digest as it is kept beside a transcript. It can always be made again."""

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.lines import Line
from echo_notes.core.locks import lock
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.vault.transcript_file import TranscriptFile


class DraftLine(BaseModel, frozen=True):
    """A line as the model wrote it. Nothing in it is believed yet."""

    text: str
    label: str = ""
    """The heading of a topic, or the owner of a task."""
    is_person: bool = False
    """Whether the model takes an owner who did not speak for a person."""


class StretchReading(BaseModel, frozen=True):
    """What the model said of one stretch."""

    of: str
    """A fingerprint of the stretch."""
    start: tuple[float, str]
    """The second and a fingerprint of its first sentence."""
    speakers: dict[str, str]
    """The names that the model saw."""
    drafts: dict[str, tuple[DraftLine, ...]]
    """By the key of the query."""
    trace_ids: tuple[str, ...] = ()


class Digest(BaseModel, frozen=True):
    made_from: str
    """A fingerprint of the speech, the speakers' names and the language of the minutes."""
    reader: str
    """A fingerprint of the model's settings and the prompts."""
    provider: str
    model: str
    title: str = ""
    notes: dict[str, tuple[Line, ...]] = {}
    """Checked and merged, by the key of the query, and `summary`."""
    readings: tuple[StretchReading, ...] = ()
    trace_ids: tuple[str, ...] = ()

    def lines(self, key: str) -> tuple[Line, ...]:
        return tuple(line for line in self.notes.get(key, ()) if not line.doubts)

    def possible(self, key: str) -> tuple[Line, ...]:
        return tuple(line for line in self.notes.get(key, ()) if line.doubts)


class SavedDigests(Stored):
    by_purpose: dict[str, Digest] = {}
    """Memory has one of its own only where it has another model than the minutes."""


def read_digests(file: TranscriptFile) -> dict[str, Digest]:
    next_step = "Remove it, and the meeting is read again."
    return (read_stored(file.digest_file, SavedDigests, next_step) or SavedDigests()).by_purpose


def save_digest(file: TranscriptFile, purpose: str, digest: Digest) -> None:
    with lock("writer"):
        if not file.file.exists():
            raise EchoNotesError(f"{file.path} was moved or forgotten meanwhile; nothing is kept.")
        write_stored(
            file.digest_file, SavedDigests(by_purpose=read_digests(file) | {purpose: digest})
        )
