"""What `maintain` did, or would do. Paths are relative to the vault."""

from typing import Literal

from pydantic import BaseModel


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
