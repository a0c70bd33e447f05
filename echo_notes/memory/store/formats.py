"""What the plugin's memory files share: names, fingerprints, and JSON in files and in notes."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from echo_notes.core.errors import about
from echo_notes.core.stored import S, Stored, parse_stored
from echo_notes.core.strings import first_bytes, one_line
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.recording import plugin_hash

T = TypeVar("T")
Absent = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
"""An optional field. The plugin rejects `null`, so it is left out instead."""
Text = Annotated[str, Field(pattern=r"\S")]

RESTORE = "Restore it from a backup or your sync history; nothing was changed."
_UNSAFE_IN_NAME = re.compile(r'[\\/:*?"<>#^\[\]|\x00-\x1f\x7f-\x9f]')
_MAX_NAME_BYTES = 180
_MARKUP_IN_JSON = re.compile("(?<=<)[!%]|(?<=%)%|`")


class PluginObject(BaseModel):
    """A JSON object in the plugin's format. Unknown fields are kept."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="allow"
    )


class PluginFile(PluginObject, Stored):
    version: int = Field(default=1, alias="schemaVersion")


def plugin_fingerprint(*lines: str) -> str:
    text = "\n".join(lines)
    return f"{plugin_hash(text):08x}{plugin_hash(text, 0x9E3779B9):08x}{plugin_length(text):08x}"


def plugin_length(text: str) -> int:
    """Count UTF-16 code units, as the plugin does."""
    return len(text.encode("utf-16-le")) // 2


def normal_name(name: str) -> str:
    return one_line(unicodedata.normalize("NFKC", name)).lower()


def safe_name(name: str) -> str:
    """Make a name fit to be part of a file name."""
    words = one_line(_UNSAFE_IN_NAME.sub(" ", unicodedata.normalize("NFKC", name)))
    return first_bytes(words, _MAX_NAME_BYTES).strip(". ") or "未命名实体"


def fenced(content: Stored) -> str:
    return fenced_json(content.model_dump_json(indent=2))


def fenced_json(json: str) -> str:
    """Put JSON in a code fence, escaping the markers, comments and fences in its strings."""
    text = _MARKUP_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", json.strip())
    return f"```json\n{text}\n```"


def json_in(block: Block, text: str) -> str | None:
    """Return the JSON object that is fenced in a block, or None if the note has no such block."""
    body = block.read(text)
    return body and body[body.find("{") : body.rfind("}") + 1]


def read_fenced(text: str, block: Block, path: Path, model: type[S], next_step: str) -> S:
    with about(path):
        return parse_stored(json_in(block, text) or "", path, model, next_step)


def table(columns: list[str], rows: list[list[str]]) -> str:
    cells = [[re.sub(r"(?<!^\\)\|", r"\|", escape(cell)) for cell in row] for row in rows]
    lines = [columns, ["---"] * len(columns), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
