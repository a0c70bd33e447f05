"""The settings of each feature that is no model or provider, and of the engine."""

import os
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator, model_validator

from echo_notes.core.settings.fields import (
    Folder,
    FolderOrEmpty,
    LocalPath,
    anchored,
    any_case,
    proxy_address,
)
from echo_notes.core.settings.sections import Section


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


MAX_DICTATION_S = 3600
_any_spelling = BeforeValidator(lambda value: str(value).strip().lower().replace("_", "-"))


class DictationSettings(Section, frozen=True):
    folder: FolderOrEmpty = "Dictations"
    daily_notes: bool = True
    subfolders: Annotated[Literal["none", "month", "week", "month-week"], _any_spelling] = "none"
    templates_folder: FolderOrEmpty = "Echo Notes/Dictation"
    output_language: str = Field("", max_length=40)
    """A language's name. Empty means the one that was spoken."""
    links: bool = True
    keep_audio: bool = True
    time_limit_s: float = Field(0, ge=0, le=MAX_DICTATION_S)
    preload: bool = True
    tones: bool = True
    sign: bool = True


class CalendarSettings(Section, frozen=True):
    file: str = ""

    @field_validator("file")
    @classmethod
    def _anchor_path(cls, file: str) -> str:
        if "://" in file:
            raise ValueError("Give the path of an .ics file on this machine; nothing is fetched")
        return anchored(file)


class NetworkSettings(Section, frozen=True):
    proxy: str = ""
    """Empty for the environment's or the system's, and `none` for no proxy at all."""

    @field_validator("proxy")
    @classmethod
    def _require_proxy(cls, proxy: str) -> str:
        if "@" in proxy:
            raise ValueError("A proxy with a password belongs in the variable all_proxy")
        word = proxy.strip().lower()
        return word if word in ("", "none") else proxy_address(proxy)


class ModelSettings(Section, frozen=True):
    mirror: str = ""
    """Stands in for the model hub."""
    segmentation: LocalPath = ""

    @field_validator("mirror")
    @classmethod
    def _require_address(cls, mirror: str) -> str:
        mirror = mirror.strip().rstrip("/")
        is_whole = re.fullmatch(r"https?://[^\s@?#/]+[^\s@?#]*", mirror)
        if mirror and not (is_whole and urlsplit(mirror).hostname and urlsplit(mirror).port != 0):
            raise ValueError("Give a whole address without a password, such as https://host")
        return mirror


class EngineSettings(Section, frozen=True):
    database: str = "sqlite"
    """Or `postgres` for a private server, or the address of one that is there already."""
    tunnel_port: int = Field(0, ge=0, le=65_535)
    """This machine's end of the tunnel to another's engine. 0 means the same port as there."""
    idle_s: int = Field(300, ge=0, le=86_400)
    """How long the engine stays when nothing needs it. With 0, it stays until it is stopped."""

    @field_validator("database")
    @classmethod
    def _require_known(cls, database: str) -> str:
        named = database.strip().lower()
        if named in ("sqlite", "postgres", "postgresql"):
            return named.removesuffix("ql")
        url = urlsplit(database.strip())
        is_postgres = url.scheme.removesuffix("+asyncpg") in ("postgres", "postgresql")
        if not is_postgres or not url.hostname or url.port == 0 or len(url.path) < 2:
            raise ValueError("Give sqlite, postgres or postgresql://USER@HOST:PORT/DATABASE")
        if url.password is not None or url.query:
            raise ValueError("An address holds no password or query; use ~/.pgpass and PGSSLMODE")
        return f"postgresql://{url.netloc}{url.path}"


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
        return os.path.abspath(command) if os.path.dirname(command) else command  # noqa: PTH100, PTH120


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


class ZettelSettings(Section, frozen=True):
    folder: FolderOrEmpty = ""
    """Empty means where the vault's atomic notes are, or else `A-mem`."""
    max_notes: int = Field(200, ge=1, le=5_000)
    """From one reading of a source."""
    neighbours: int = Field(5, ge=0, le=12)
    min_similarity: float = Field(0.45, ge=0, le=1)
    evolve: bool = True
