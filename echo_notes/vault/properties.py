"""A note's frontmatter: read as YAML, written key by key so that all other bytes stay."""

import re
from collections.abc import Mapping
from copy import deepcopy
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import newline_of, splice

Value = str | int | list[str] | None

_OPENING = re.compile(r"\ufeff?---[ \t]*(?:\r\n?|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])---[ \t]*(?:\r\n?|\n|\Z)")
_KEY_LINE = re.compile(r"[\w-]+:\s")
_PLAIN_ITEM = re.compile(r"(?!(?i:true|false|null)$)[A-Za-z][A-Za-z0-9_./-]*")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?<=<)[!%]")
_NOT_LINES = (
    "Broken frontmatter: it needs one `key: value` a line. Mend it and run the command again."
)


class _Loader(yaml.BaseLoader):
    """A YAML loader that keeps scalars as text. YAML's own types misread `14:05` and `no`."""

    def construct_scalar(self, node: Any) -> str:
        # JSON writers give an emoji as two escapes, which PyYAML leaves apart.
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        # A template's {{date}} has a mapping as its key.
        pairs = self.construct_pairs(node, deep)
        return {str(key): value for key, value in pairs}


class Bare(str):
    """A value that the plugin's format has without quotes."""


def body_start(text: str) -> int:
    """The offset at which the note goes on after its byte order mark and frontmatter."""
    span = _span(text)
    return span[2] if span else int(text.startswith("\ufeff"))


def read_properties(text: str) -> dict[str, Any]:
    """The frontmatter by lower-case key, with text, lists and mappings as values."""
    if not (span := _span(text)):
        return {}
    try:
        found = deepcopy(_parsed(text[span[0] : span[1]]))
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" near line {mark.line + 2}" if mark else ""
        raise EchoNotesError(
            f"Broken frontmatter: not valid YAML{place}. Mend it and run the command again."
        ) from None
    if not isinstance(found, dict):
        return {}
    return {str(key).lower(): value for key, value in found.items()}


def write_properties(text: str, values: Mapping[str, Value]) -> str:
    """Set top-level keys in place, append new ones, and remove those given as None."""
    before = read_properties(text)
    lines = {
        key.lower(): "" if value is None else f"{key}: {_dump(value)}"
        for key, value in values.items()
        if before.get(key.lower()) != (str(value) if isinstance(value, int) else value)
    }
    if not lines:
        return text
    if not _span(text):
        text = splice(text, body_start(text), body_start(text), "---\n---\n")
    start, end, _ = _span(text) or (0, 0, 0)
    indent, pieces = _pieces(text[start:end])
    unwritten = {key: indent + line + newline_of(text) for key, line in lines.items() if line}
    written = [unwritten.pop(key, "") if key in lines else piece for key, piece in pieces]
    text = "".join([text[:start], *written, *unwritten.values(), text[end:]])
    after = read_properties(text)
    if any(before.get(key) != after.get(key) for key in {*before, *after} - {*lines}):
        raise EchoNotesError(_NOT_LINES)
    return text


def is_true(value: object) -> bool:
    return str(value).strip().lower() not in ("", "false", "no", "off", "0", "否")


def timestamp() -> str:
    """Return the time in the plugin's form: UTC with milliseconds."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@lru_cache(maxsize=256)
def _parsed(block: str) -> Any:
    """Parse YAML, which is slow. One command reads the same frontmatter many times."""
    return YAMLHandler().load(block, Loader=_Loader)


def _span(text: str) -> tuple[int, int, int] | None:
    """Where the YAML starts and ends, and where the body starts."""
    if not (opening := _OPENING.match(text)):
        return None
    if closing := _CLOSING.search(text, opening.end()):
        return opening.end(), closing.start(), closing.end()
    if _KEY_LINE.match(text, opening.end()):
        raise EchoNotesError(
            "Broken frontmatter: the closing --- line is missing. Add it and run the command again."
        )
    return None


def _pieces(block: str) -> tuple[str, list[tuple[str | None, str]]]:
    """The keys' indent, and the YAML cut into each key's lines and the comments between them."""
    root = yaml.compose(block, _Loader)
    if root is None or block.strip() == "{}":  # Obsidian leaves that for no properties
        return "", [] if root else [(None, block)]
    if not isinstance(root, yaml.MappingNode) or root.flow_style:
        raise EchoNotesError(_NOT_LINES)
    indent = " " * root.start_mark.column
    starts = [key.start_mark.index - key.start_mark.column for key, _ in root.value]
    pieces: list[tuple[str | None, str]] = [(None, block[: starts[0]])]
    for (key, _), start, end in zip(root.value, starts, [*starts[1:], len(block)], strict=True):
        own = block[start:end].splitlines(keepends=True)
        while own and (own[-1].isspace() or own[-1].removeprefix(indent).startswith("#")):
            own.pop()
        middle = start + sum(map(len, own))
        pieces += [(str(key.value).lower(), block[start:middle]), (None, block[middle:end])]
    return indent, pieces


def _dump(value: str | int | list[str]) -> str:
    if isinstance(value, list):
        items = (item if _PLAIN_ITEM.fullmatch(item) else _dump(item) for item in value)
        return f"[{', '.join(items)}]"
    if isinstance(value, Bare | int):
        return str(value)
    quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted) + '"'
