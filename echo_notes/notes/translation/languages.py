"""The language to translate into, however it is typed."""

import re
from typing import NamedTuple

from echo_notes.core.errors import UsageError
from echo_notes.core.resources import packaged_toml
from echo_notes.core.strings import one_line
from echo_notes.search.words import folded

_NAME = re.compile(r"(?=.{2,40}$)[^\W\d_]+(?:[ -][^\W_]+){0,2}")


class Language(NamedTuple):
    code: str
    """As it stands in a file's name."""
    name: str


def find_language(given: str) -> Language:
    """Find a language by code or name. An unlisted one goes to the model as it was typed."""
    wanted = one_line(folded(given)).replace("_", "-")
    if not _NAME.fullmatch(wanted):
        raise UsageError(f"{given!r} is no language. Give a code or a name, such as zh or German.")
    known = packaged_toml(__package__, "languages.toml")
    for code, names in known.items():
        if wanted in (code, *map(folded, names)):
            return Language(code, names[0])
    return Language(wanted, wanted)
