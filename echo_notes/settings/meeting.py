import os
from typing import Literal

from pydantic import Field, field_validator

from echo_notes.settings.sections import Section


class MeetingSettings(Section, frozen=True):
    folder: str = "Meetings"
    assistant: Literal["model", "claude", "codex"] = "model"
    """`model` is the sections `chat` and `analysis`. The others are signed-in programs."""
    command: str = ""
    """The program's path, if it is not on the PATH under its usual name."""
    fast_model: str = ""
    heavy_model: str = ""
    answer_timeout_s: float = Field(60, gt=0)
    work_timeout_s: float = Field(300, gt=0)
    summary_interval_s: float = Field(60, ge=0)

    @field_validator("assistant", mode="before")
    @classmethod
    def _in_any_case(cls, assistant: object) -> str:
        return str(assistant).strip().lower()

    @field_validator("command")
    @classmethod
    def _anchor_path(cls, command: str) -> str:
        command = os.path.expanduser(command.strip())  # noqa: PTH111
        return os.path.abspath(command) if os.sep in command else command  # noqa: PTH100

    @field_validator("folder")
    @classmethod
    def _require_visible_folder(cls, folder: str) -> str:
        parts = [part.strip() for part in folder.replace("\\", "/").split("/") if part.strip()]
        if not parts or any(part.startswith(".") for part in parts):
            raise ValueError("Give a visible folder inside the vault, such as Meetings")
        return "/".join(parts)
