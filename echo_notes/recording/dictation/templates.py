"""The three page templates and two prompts. A file of the same name in the vault wins."""

import re
from collections.abc import Mapping

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import warn
from echo_notes.core.resources import packaged_text
from echo_notes.core.settings.features import DictationSettings
from echo_notes.core.writer import as_typed, read_text, write_unless_there
from echo_notes.vault.folder import Vault
from echo_notes.vault.properties import read_properties

PAGES = ("standalone", "daily_new", "daily_append")
PROMPTS = ("clean", "classify")
PLACEHOLDER = re.compile(r"\{(\w+)\}")


def template(vault: Vault, settings: DictationSettings, name: str) -> str:
    """The user's template, or the built-in one if theirs is missing or faulty."""
    path = _path(settings, name)
    if not vault.path(path).exists():
        return _built_in(name)
    try:
        text = as_typed(read_text(vault.path(path)))
        if name in PAGES and "{text}" not in text.lower():
            raise EchoNotesError("It has no {text}. Add that.")
        read_properties(PLACEHOLDER.sub("x", re.sub(r"(?m)^\{tags\}$", "  - x", text)))
    except (EchoNotesError, OSError) as error:
        warn(f"The built-in template was used in place of {path}. {error}")
        return _built_in(name)
    return text if text.strip() else _built_in(name)


def has_own_cleaning(vault: Vault, settings: DictationSettings) -> bool:
    return template(vault, settings, "clean") != _built_in("clean")


def filled(text: str, values: Mapping[str, str]) -> str:
    """Fill placeholders in one pass, so that spoken braces and unknown names stay text."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1].lower(), found[0]), text)


def copy_for_editing(vault: Vault, settings: DictationSettings) -> list[str]:
    """Copy the missing templates and prompts into the vault, and return the paths of all."""
    paths = {name: _path(settings, name) for name in (*PAGES, *PROMPTS)}
    for name, path in paths.items():
        write_unless_there(vault.path(path), _built_in(name))
    return list(paths.values())


def _path(settings: DictationSettings, name: str) -> str:
    return f"{settings.templates_folder}/{name}.md".lstrip("/")


def _built_in(name: str) -> str:
    return packaged_text(__package__, f"defaults/{name}.md")
