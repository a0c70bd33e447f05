import os
from pathlib import Path

from pydantic import field_validator

from echo_notes.settings.sections import Section


class DictationSettings(Section, frozen=True):
    pass


class CalendarSettings(Section, frozen=True):
    file: str = ""

    @field_validator("file")
    @classmethod
    def _anchor_path(cls, file: str) -> str:
        if "://" in file:
            raise ValueError("Give the path of an .ics file on this machine; nothing is fetched")
        return file.strip() and str(Path(os.path.expanduser(file.strip())).absolute())  # noqa: PTH111
