from pydantic import Field

from echo_notes.settings.fields import FolderOrEmpty
from echo_notes.settings.sections import Section


class ZettelSettings(Section, frozen=True):
    folder: FolderOrEmpty = ""
    """Empty means where the vault's atomic notes are, or else `A-mem`."""
    max_notes: int = Field(200, ge=1, le=5_000)
    """From one reading of a source."""
    neighbours: int = Field(5, ge=0, le=12)
    min_similarity: float = Field(0.45, ge=0, le=1)
    evolve: bool = True
