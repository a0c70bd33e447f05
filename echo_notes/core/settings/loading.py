"""Settings: one TOML file in the home folder, overridden by `ECHO_NOTES_<SECTION>__<KEY>`."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
    create_model,
)
from pydantic_settings import BaseSettings, EnvSettingsSource

from echo_notes.core.errors import UsageError, require_unreserved
from echo_notes.core.home import home_folder
from echo_notes.core.progress import report
from echo_notes.core.settings import Overrides, Section, Settings
from echo_notes.core.settings.fields import anchored, visible_folder
from echo_notes.core.stored import require_known_version
from echo_notes.core.writer import read_text, update

ENV_PREFIX = "ECHO_NOTES_"
_OF_ONE_PROVIDER = ("model", "base_url", "protocol")
_PLACES = {
    **{f"notes.{kind}_folder": "folder" for kind in ("output", "import", "templates")},
    "glossary.file": "file",
    "automation.inbox": "machine",
}
_UNFIT_IN_NAME = re.compile(r'[<>:"|?*#^\[\]\x00-\x1f]')
SECTIONS = [
    name for name, field in Settings.model_fields.items() if isinstance(field.default, Section)
]


_SECTION_FIELDS: dict[str, Any] = {name: (dict[str, str], {}) for name in SECTIONS}
_Environment = create_model("_Environment", __base__=BaseSettings, **_SECTION_FIELDS)


def settings_path() -> Path:
    return home_folder() / "settings.toml"


def load_settings(overrides: Overrides | None = None) -> Settings:
    """The file's settings under `overrides`, which default to the environment's."""
    path = settings_path()
    saved = _parse(read_text(path)) if path.exists() else {}
    return _validate(saved, environment_overrides() if overrides is None else overrides)


def environment_overrides() -> Overrides:
    found = EnvSettingsSource(
        _Environment, env_prefix=ENV_PREFIX, env_nested_delimiter="__", env_ignore_empty=True
    )()
    given = {
        section: {key: value for key, value in values.items() if not key.startswith("api_key")}
        for section, values in found.items()
    }
    if "redact_terms" in given.get("privacy", {}):
        raise UsageError(
            f"{ENV_PREFIX}PRIVACY__REDACT_TERMS would be stored with each run. Unset it, and use "
            "`echo-notes config set privacy.redact_terms` instead."
        )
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
        if key == "provider" and _leaves_provider(table, {key: value or ""}):
            for former in filter(table.__contains__, _OF_ONE_PROVIDER):
                report(f"{section}.{former} was {table.pop(former)}, for {table[key]}; now unset.")
        if value is None or (key in _OF_ONE_PROVIDER and not value.strip()):
            table.pop(key, None)
        else:
            alone = {section: {key: value}} if section else {key: value}
            table[key] = flatten(_validate(alone, {}))[name]
        return tomlkit.dumps(document)

    if value and name in _PLACES:
        _require_possible(name, value)
    update(settings_path(), change)


def _require_possible(name: str, value: str) -> None:
    """Refuse a place that would only fail later. One that was saved before still loads."""
    if _PLACES[name] == "machine":
        if not Path(anchored(value)).is_dir():
            raise UsageError(f"{value}: No such folder. Make it, or choose another.")
        return
    try:
        parts = visible_folder(value, may_be_empty=True).split("/")
    except ValueError as error:
        raise UsageError(f"{value}: {error}.") from None
    is_absolute = re.match(r"\s*(?:~|[A-Za-z]:|/.+/.)", value)
    if is_absolute or _UNFIT_IN_NAME.search(value) or max(len(own.encode()) for own in parts) > 255:
        raise UsageError(
            f"{value}: Give a folder inside the vault, such as Work/Notes, without any of "
            '< > : " | ? * # ^ [ ].'
        )
    require_unreserved("/".join(parts))
    vault = load_settings().vault
    if (
        vault
        and _PLACES[name] == "folder"
        and any(Path(vault, *parts[: n + 1]).is_file() for n in range(len(parts)))
    ):
        raise UsageError(f"{value}: A file in the vault has this name. Choose another folder.")


def flatten(settings: Settings) -> dict[str, Any]:
    """Every setting by its dotted name."""
    values = settings.model_dump()
    return {"vault": settings.vault} | {
        f"{section}.{key}": value for section in SECTIONS for key, value in values[section].items()
    }


def _parse(text: str) -> dict[str, Any]:
    try:
        saved = tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{settings_path()}: Not valid TOML: {error}. Mend that line.") from None
    if isinstance(version := saved.get("version"), int):
        require_known_version(settings_path(), version, Settings)
    return saved


def merge(below: Mapping[str, Any], above: Overrides) -> dict[str, Any]:
    """`above` wins. Another provider never inherits an address: its key would be sent there."""
    merged = dict(below)
    for name, values in above.items():
        kept = dict(below[name]) if isinstance(below.get(name), dict) else {}
        if _leaves_provider(kept, values):
            kept = {key: value for key, value in kept.items() if key not in _OF_ONE_PROVIDER}
        merged[name] = kept | values
    return merged


def _leaves_provider(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    names = [
        str(side["provider"]).strip().lower() for side in (before, after) if "provider" in side
    ]
    return len(set(names)) == 2


def _validate(saved: dict[str, Any], overrides: Overrides) -> Settings:
    try:
        return Settings.model_validate(merge(saved, overrides))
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
