"""A note's frontmatter: read as YAML, written key by key so that all other bytes stay."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from echo_notes.errors import EchoNotesError
from echo_notes.vault.blocks import splice

Value = str | int | list[str] | None

_OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_KEY_LINE = re.compile(r"[\w-]+:\s")
_PLAIN_ITEM = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?<=<)!")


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
        # Every scalar stays text: YAML's own types misread `14:05`, `no` and odd dates.
        found = YAMLHandler().load(text[span[0] : span[1]], Loader=yaml.BaseLoader)
    except yaml.YAMLError as error:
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
    current = read_properties(text)
    for key, value in values.items():
        if current.get(key) == (str(value) if isinstance(value, int) else value):
            continue
        if not (span := _span(text)):
            start = body_start(text)
            text = splice(text, start, start, "---\n---\n")
            span = _span(text)
            assert span
        entry = re.compile(
            rf"^[\"']?{re.escape(key)}[\"']?[ \t]*:(?=\s).*\n(?:(?:\r?\n)*(?:[ \t]|- ).*\n)*",
            re.MULTILINE | re.IGNORECASE,
        )
        found = [match.span() for match in entry.finditer(text, span[0], span[1])]
        for repeat in reversed(found[1:]):
            text = splice(text, *repeat, "")
        line = "" if value is None else f"{key}: {_dump(value)}\n"
        text = splice(text, *(found[0] if found else (span[1], span[1])), line)
    read_properties(text)
    return text


def as_list(value: object) -> list[str]:
    """A property that may be typed as a list, or as one text with commas."""
    items = value if isinstance(value, list) else [value or ""]
    parts = (part.strip() for item in items for part in re.split("[,，、]", str(item)))
    return [part for part in parts if part]


def is_true(value: object) -> bool:
    return str(value).strip().lower() not in ("", "false", "no", "off", "0", "否")


def timestamp() -> str:
    """Now, in the plugin's form: UTC with milliseconds."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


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


def _dump(value: str | int | list[str]) -> str:
    if isinstance(value, list):
        items = (item if _PLAIN_ITEM.fullmatch(item) else _dump(item) for item in value)
        return f"[{', '.join(items)}]"
    if isinstance(value, Bare | int):
        return str(value)
    quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted) + '"'
