import os
from typing import Annotated, Literal

from pydantic import Field, field_validator

from echo_notes.settings.fields import Folder, any_case
from echo_notes.settings.sections import Section


class MeetingSettings(Section, frozen=True):
    folder: Folder = "Meetings"
    assistant: Annotated[Literal["model", "claude", "codex"], any_case] = "model"
    """`model` is the sections `chat` and `analysis`. The others are signed-in programs."""
    command: str = ""
    """The program's path, if it is not on the PATH under its usual name."""
    fast_model: str = ""
    heavy_model: str = ""
    answer_timeout_s: float = Field(60, gt=0)
    work_timeout_s: float = Field(300, gt=0)
    summary_interval_s: float = Field(60, ge=0)

    @field_validator("command")
    @classmethod
    def _anchor_path(cls, command: str) -> str:
        command = os.path.expanduser(command.strip())  # noqa: PTH111
        return os.path.abspath(command) if os.sep in command else command  # noqa: PTH100
