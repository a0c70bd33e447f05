"""Skills: instructions in a Markdown file, which the user calls by name."""

import posixpath
import re
from collections.abc import Collection

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, about, relative_message
from echo_notes.core.files import fold
from echo_notes.core.progress import warn
from echo_notes.core.strings import one_line
from echo_notes.core.writer import as_typed, is_revision, read_text
from echo_notes.vault.finding import original_of
from echo_notes.vault.folder import Vault, slug
from echo_notes.vault.properties import body_start, read_properties


class Skill(BaseModel):
    name: str
    description: str
    path: str
    instructions: str


def read_skills(vault: Vault, folder: str, reserved: Collection[str]) -> dict[str, Skill]:
    """Read each `NAME.md` or `NAME/SKILL.md` in a folder. One that is unusable is reported."""
    skills, files = dict[str, Skill](), set(vault.files)
    layout = re.compile(rf"{re.escape(fold(folder))}/(?:([^/]+)/skill|([^/]+))\.md")
    for path in vault.files:
        found = layout.fullmatch(fold(path))
        if not found or is_revision(path) or original_of(path, files):
            continue
        try:
            with about(path):
                skill = _read(vault, path, found[1] or found[2])
                if skill.name in reserved or skill.name in skills:
                    raise EchoNotesError(f"/{skill.name} is taken. Rename this skill.")
                skills[skill.name] = skill
        except (EchoNotesError, OSError) as error:
            warn(relative_message(error, vault.root))
    return skills


def _read(vault: Vault, path: str, file_name: str) -> Skill:
    text = as_typed(read_text(vault.confined(path)))
    properties, instructions = read_properties(text), text[body_start(text) :].strip()
    if not instructions:
        raise EchoNotesError(f"{posixpath.basename(path)} has no instructions. Write some in it.")
    description = properties.get("description") or instructions.partition("\n")[0].lstrip("# ")
    return Skill(
        name=slug(str(properties.get("name") or file_name)),
        description=one_line(str(description))[:200],
        path=path,
        instructions=instructions,
    )
