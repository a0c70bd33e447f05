from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from echo_notes.settings.sections import Section


def visible_folder(folder: str) -> str:
    parts = [part.strip() for part in folder.replace("\\", "/").split("/") if part.strip()]
    if not parts or any(part.startswith(".") for part in parts):
        raise ValueError("Give a visible folder inside the vault")
    return "/".join(parts)


_Folder = Annotated[str, AfterValidator(visible_folder)]


class UpkeepSettings(Section, frozen=True):
    """For `maintain`, `report` and `translate`."""

    raw_folder: _Folder = "raw"
    wiki_folder: _Folder = "wiki"
    projects_folder: _Folder = "projects"
    reports_folder: _Folder = "outputs/reviews"
    translate_to: str = "en"

    @model_validator(mode="after")
    def _require_apart(self) -> Self:
        folders = [self.raw_folder, self.wiki_folder, self.projects_folder]
        ends = [f"{folder.casefold()}/" for folder in folders]
        if sum(one.startswith(other) for one in ends for other in ends) > len(ends):
            raise ValueError("Give raw, wiki and projects folders of which none holds another")
        return self
