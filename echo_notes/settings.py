"""Settings: one TOML file in the home folder, overridden by `ECHO_NOTES_<SECTION>__<KEY>`."""

import locale
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource

from echo_notes.errors import UsageError
from echo_notes.home import home_folder
from echo_notes.stored import require_known_version
from echo_notes.vault.writer import read_text, update

Overrides = dict[str, dict[str, Any]]
"""Values by section and key, which win over the file for one run. They hold no secret."""

Language = Literal["en", "zh"]
ENV_PREFIX = "ECHO_NOTES_"

_any_case = BeforeValidator(lambda value: str(value).strip().lower())
_primary_tag = BeforeValidator(lambda tag: str(tag).strip().lower().replace("_", "-").split("-")[0])


class Section(BaseModel, extra="forbid", frozen=True):
    pass


class NoteSettings(Section, frozen=True):
    language: Annotated[Language | Literal["auto"], _primary_tag] = "auto"
    output_strategy: Annotated[
        Literal["same-name-subfolder", "same-folder", "custom-folder"], _any_case
    ] = "same-name-subfolder"
    output_folder: str = "Transcripts"
    import_folder: str = "Recordings"
    link_style: Annotated[Literal["auto", "wiki", "markdown"], _any_case] = "auto"
    insert_style: Annotated[Literal["link", "callout"], _any_case] = "link"

    @property
    def label_language(self) -> Language:
        return system_language() if self.language == "auto" else self.language


class TranscriptionSettings(Section, frozen=True):
    provider: Annotated[Literal["local"], _any_case] = "local"
    model: str = "small"
    base_url: str = ""
    language: Annotated[str, _primary_tag, Field(pattern="^([a-z]{2,3}|auto)$")] = "auto"
    workers: int = Field(0, ge=0, le=64)

    @field_validator("model")
    @classmethod
    def _anchor_folder(cls, model: str) -> str:
        # Flows run in another directory than the command that names the folder.
        folder = Path(model).expanduser()
        return str(folder.absolute()) if os.sep in model and folder.exists() else model


class AnalysisSettings(Section, frozen=True):
    enabled: bool = True
    provider: Annotated[Literal["builtin"], _any_case] = "builtin"
    model: str = ""
    base_url: str = ""


class Settings(BaseModel, extra="forbid", frozen=True):
    version: int = 1
    vault: str = ""
    notes: NoteSettings = NoteSettings()
    transcription: TranscriptionSettings = TranscriptionSettings()
    analysis: AnalysisSettings = AnalysisSettings()


SECTIONS = [
    name for name, field in Settings.model_fields.items() if isinstance(field.default, Section)
]


class _Environment(BaseSettings, env_prefix=ENV_PREFIX, env_nested_delimiter="__"):
    notes: dict[str, str] = {}
    transcription: dict[str, str] = {}
    analysis: dict[str, str] = {}


def settings_path() -> Path:
    return home_folder() / "settings.toml"


def load_settings(overrides: Overrides | None = None) -> Settings:
    """The file's settings under `overrides`, which default to the environment's."""
    path = settings_path()
    saved = _parse(read_text(path)) if path.exists() else {}
    return _validate(saved, environment_overrides() if overrides is None else overrides)


def environment_overrides() -> Overrides:
    found = EnvSettingsSource(_Environment, env_ignore_empty=True)()
    given = {
        section: {key: value for key, value in values.items() if not key.startswith("api_key")}
        for section, values in found.items()
    }
    checked = _validate({}, given).model_dump()
    return {section: {key: checked[section][key] for key in given[section]} for section in given}


def save_setting(name: str, value: str | None) -> None:
    """Set `section.key` in the file, or with None return it to its default. Comments stay."""
    import tomlkit

    if name not in flatten(Settings()):
        raise UsageError(f"There is no setting {name!r}. `echo-notes config` lists them all.")
    section, _, key = name.rpartition(".")

    def change(text: str) -> str:
        _parse(text)
        document = tomlkit.parse(text.removeprefix("\ufeff"))
        document.setdefault("version", Settings().version)
        table = document.setdefault(section, tomlkit.table()) if section else document
        if value is None:
            table.pop(key, None)
        else:
            alone = {section: {key: value}} if section else {key: value}
            table[key] = flatten(_validate(alone, {}))[name]
        return tomlkit.dumps(document)

    update(settings_path(), change)


def flatten(settings: Settings) -> dict[str, Any]:
    """Every setting by its dotted name."""
    values = settings.model_dump()
    return {"vault": settings.vault} | {
        f"{section}.{key}": value for section in SECTIONS for key, value in values[section].items()
    }


def system_language() -> Language:
    named = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANGUAGE", "LANG"))
    system = next(filter(None, named), None) or locale.getlocale()[0] or ""
    return "zh" if system.lower().startswith(("zh", "chinese")) else "en"


def _parse(text: str) -> dict[str, Any]:
    try:
        saved = tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{settings_path()}: Not valid TOML: {error}. Mend that line.") from None
    if isinstance(version := saved.get("version"), int):
        require_known_version(settings_path(), version, Settings)
    return saved


def _validate(saved: dict[str, Any], overrides: Overrides) -> Settings:
    merged = saved | {name: {**saved.get(name, {}), **values} for name, values in overrides.items()}
    try:
        return Settings.model_validate(merged)
    except ValidationError as error:
        problem = error.errors()[0]
        place = [str(part) for part in problem["loc"][:2]]
        cause = (
            "There is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        )
        raise UsageError(
            f"Setting {'.'.join(place)}: {cause.removeprefix('Value error, ')}. Correct it in the "
            f"command, in {ENV_PREFIX}{'__'.join(place).upper()} or in {settings_path()}."
        ) from None
