"""What a run did, as commands print it and the Python API returns it."""

from typing import Literal

from pydantic import BaseModel

Work = Literal["written", "reused"]


class Refined(BaseModel):
    """A raw note."""

    path: str
    status: Literal["refined", "unchanged", "private", "failed"]
    dropped: int = 0
    """Points of the model whose quote or figures are not in the note."""
    error: str | None = None


class PageChange(BaseModel):
    path: str
    action: Literal["create", "edit", "delete"]
    added: list[str] = []
    removed: list[str] = []
    kept: list[str] = []
    """Lines that would have gone if the user had not edited them."""


class BrokenLink(BaseModel):
    path: str
    line: int
    target: str


class Health(BaseModel):
    broken_links: list[BrokenLink] = []
    orphans: list[str] = []
    unreadable: list[str] = []


class Maintenance(Health):
    preview: bool = False
    sources: list[Refined] = []
    pages: list[PageChange] = []
    error: str | None = None
    exit_status: int = 0


class Indexed(BaseModel):
    files: int
    passages: int
    changed: int
    """Files that were read or dropped."""
    embedded: int
    """Vectors that were made."""
    model: str
    skipped: list[str]


class Outcome(BaseModel):
    """Paths are relative to the vault."""

    source: str
    note: str | None = None
    transcript: str | None = None
    files: list[str] = []
    """The recording, and the platform's transcript and chat that belong to it."""
    transcription: Work | None = None
    analyses: dict[str, Work] = {}
    """By template id."""
    memory: Work | None = None
    candidates: int | None = None
    """How many of the recording's memory candidates wait for review."""
    index: Indexed | None = None
    maintenance: Maintenance | None = None
    error: str | None = None
    exit_status: int = 0
    run_id: str | None = None


class AddedNotes(BaseModel):
    """What adding a source did. Paths are relative to the vault."""

    source: str
    notes: list[str] = []
    """With those of an interrupted run, which this one finished."""
    links: int = 0
    evolved: list[str] = []
    """Older notes whose context or tags changed."""
    paragraphs: int = 0
    read: int = 0
    """Paragraphs that had not been read before."""
    model: str | None = None
    """None where passages were selected."""
    rejected: int = 0
    """Notes by the model that the source does not bear out."""
    map: str | None = None
    run_id: str | None = None
