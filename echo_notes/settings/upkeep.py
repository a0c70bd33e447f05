from typing import Self

from pydantic import model_validator

from echo_notes.settings.fields import Folder
from echo_notes.settings.sections import Section


class UpkeepSettings(Section, frozen=True):
    """For `maintain`, `report` and `translate`."""

    raw_folder: Folder = "raw"
    wiki_folder: Folder = "wiki"
    projects_folder: Folder = "projects"
    reports_folder: Folder = "outputs/reviews"
    translate_to: str = "en"

    @model_validator(mode="after")
    def _require_apart(self) -> Self:
        folders = [self.raw_folder, self.wiki_folder, self.projects_folder]
        ends = [f"{folder.casefold()}/" for folder in folders]
        if sum(one.startswith(other) for one in ends for other in ends) > len(ends):
            raise ValueError("Give raw, wiki and projects folders of which none holds another")
        return self
