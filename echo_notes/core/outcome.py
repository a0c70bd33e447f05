"""What a run did, as commands print it and the Python API returns it."""

from typing import Literal

from pydantic import BaseModel

from echo_notes.core.maintenance import Maintenance

Work = Literal["written", "reused"]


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
