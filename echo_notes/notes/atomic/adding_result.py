"""What adding a source did, as the command prints it and the Python API returns it."""

from pydantic import BaseModel


class Added(BaseModel):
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
