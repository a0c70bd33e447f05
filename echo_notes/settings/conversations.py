from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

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
    folder: str = "Echo Notes/Conversations"
    skills_folder: str = "Echo Notes/Skills"
    remember: bool = True
    """Whether what the user says is proposed to memory unasked."""
    tool_timeout_s: float = Field(60, gt=0)
    servers: dict[Annotated[str, Field(pattern=r"^[\w-]{1,40}$")], ToolServer] = {}

    @field_validator("folder", "skills_folder")
    @classmethod
    def _require_visible_folder(cls, folder: str) -> str:
        parts = [part.strip() for part in folder.replace("\\", "/").split("/") if part.strip()]
        if not parts or any(part.startswith(".") for part in parts):
            raise ValueError("Give a visible folder inside the vault")
        return "/".join(parts)
