"""Kinds of value that settings of several sections have, as people type them."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator


def visible_folder(folder: str, may_be_empty: bool = False) -> str:
    parts = [part.strip() for part in folder.replace("\\", "/").split("/") if part.strip()]
    if not (parts or may_be_empty) or any(part.startswith(".") for part in parts):
        raise ValueError("Give a visible folder inside the vault, such as Work/Notes")
    return "/".join(parts)


def anchored(path: str) -> str:
    """Absolute, since flows run in another directory than the command that names the path."""
    path = os.path.expanduser(path.strip())  # noqa: PTH111 - pathlib raises on an unknown ~user
    return path and str(Path(path).absolute())


def _with_commas(terms: object) -> object:
    if isinstance(terms, list) and all(isinstance(term, str | int) for term in terms):
        return ", ".join(map(str, terms))
    return terms


any_case = BeforeValidator(lambda value: str(value).strip().lower())
Folder = Annotated[str, AfterValidator(visible_folder)]
FolderOrEmpty = Annotated[str, AfterValidator(lambda folder: visible_folder(folder, True))]
LocalPath = Annotated[str, AfterValidator(anchored)]
Terms = Annotated[str, BeforeValidator(_with_commas)]
"""Separated by commas. The settings file may also have them as a list."""
