from typing import Annotated, Self

from pydantic import Field, model_validator

from echo_notes.settings.fields import Folder
from echo_notes.settings.sections import Section


class ToolServer(Section, frozen=True):
    """An MCP server: a program that speaks over stdio, or an address."""

    command: str = ""
    args: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    """Names of the environment's variables that it gets, so that no key stands in the settings."""
    url: str = Field("", pattern=r"^(https?://[^\s@?]+)?$")
    enabled: bool = True
    trusted: bool = False
    """Whether it is believed when it says that a tool only reads."""

    @model_validator(mode="after")
    def _require_one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("Give each server either a command or a url")
        return self


class ConversationSettings(Section, frozen=True):
    folder: Folder = "Echo Notes/Conversations"
    skills_folder: Folder = "Echo Notes/Skills"
    remember: bool = True
    """Whether what the user says is proposed to memory unasked."""
    tool_timeout_s: float = Field(60, gt=0)
    servers: dict[Annotated[str, Field(pattern=r"^[\w-]{1,40}$")], ToolServer] = {}
