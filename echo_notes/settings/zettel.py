from pydantic import Field, field_validator

from echo_notes.settings.sections import Section


class ZettelSettings(Section, frozen=True):
    folder: str = ""
    """Empty means where the vault's atomic notes are, or else `A-mem`."""
    max_notes: int = Field(200, ge=1, le=5_000)
    """From one reading of a source."""
    neighbours: int = Field(5, ge=0, le=12)
    min_similarity: float = Field(0.45, ge=0, le=1)
    evolve: bool = True

    @field_validator("folder")
    @classmethod
    def _require_visible_folder(cls, folder: str) -> str:
        parts = [part.strip() for part in folder.replace("\\", "/").split("/") if part.strip()]
        if any(part.startswith(".") for part in parts):
            raise ValueError("Give a visible folder inside the vault, such as A-mem")
        return "/".join(parts)
