"""Settings as the controls of a form."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from echo_notes.core.settings import ProviderSettings, Settings
from echo_notes.core.settings.loading import environment_overrides


class Control(NamedTuple):
    name: str
    value: Any
    choices: dict[str, str]
    """Labels by value. Empty for a switch or a free text."""
    is_fixed: bool
    """A variable of the environment wins over what is saved."""

    @property
    def key(self) -> str:
        return self.name.partition(".")[2]


def controls(settings: Settings, names: Iterable[str]) -> list[Control]:
    fixed, found = environment_overrides(), []
    for name in names:
        purpose, _, key = name.partition(".")
        section = getattr(settings, purpose)
        if key == "provider" and isinstance(section, ProviderSettings):
            choices = {id: row.name for id, row in section.providers.items()}
        else:
            schema = type(section).model_json_schema()["properties"][key]
            options = schema.get("anyOf", [schema])
            values = [value for own in options for value in own.get("enum", [own.get("const")])]
            choices = {value: value for value in values if value}
        found.append(Control(name, getattr(section, key), choices, key in fixed.get(purpose, {})))
    return found
