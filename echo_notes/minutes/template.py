"""A template: a Markdown file that says which sections the minutes have."""

import re
from typing import get_args

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.lines import Kind
from echo_notes.core.strings import as_list, one_line
from echo_notes.core.writer import as_typed
from echo_notes.vault.properties import body_start, is_true, read_properties

HEADING = re.compile(r"^ {0,3}##[ \t\u3000\xa0]+(\S.*)$", re.MULTILINE)
# Templates in a vault may still hold `cues`, which is no guidance.
_MARK = re.compile(r"<!--\s*(kind|cues)\s*[:：]([^<>]*)-->", re.IGNORECASE)


class TemplateSection(BaseModel, frozen=True):
    heading: str
    guidance: str = ""
    kind: Kind | None = None
    """Which lines of the digest fill it. Without a kind, the model is asked for it."""


class Template(BaseModel, frozen=True):
    id: str
    name: str
    version: str
    group: str
    enabled: bool
    keywords: tuple[str, ...]
    task: str
    sections: tuple[TemplateSection, ...]


def parse_template(template_id: str, text: str) -> Template:
    properties = read_properties(text)
    task, *parts = HEADING.split(as_typed(text[body_start(text) :]))
    if not parts:
        raise EchoNotesError("This template has no section. Add a line such as `## Summary`.")
    sections = [_section(*pair) for pair in zip(parts[::2], parts[1::2], strict=True)]
    if len({section.heading.casefold() for section in sections}) < len(sections):
        raise EchoNotesError("Two sections of this template have the same heading. Rename one.")
    return Template(
        id=template_id,
        name=one_line(str(properties.get("name") or template_id)),
        version=one_line(str(properties.get("version") or "1")),
        group=one_line(str(properties.get("group") or "custom")),
        enabled=is_true(properties.get("enabled") or "true"),
        keywords=tuple(as_list(properties.get("keywords"))),
        task=task.strip(),
        sections=tuple(sections),
    )


def _section(heading: str, text: str) -> TemplateSection:
    marks = {name.lower(): value.strip() for name, value in _MARK.findall(heading + text)}
    kind = marks.get("kind", "").lower() or None
    if kind and kind not in get_args(Kind):
        raise EchoNotesError(
            f"A section's kind is unknown. Use one of {', '.join(get_args(Kind))}."
        )
    heading, guidance = (one_line(_MARK.sub("", own)) for own in (heading, text))
    return TemplateSection.model_validate({"heading": heading, "guidance": guidance, "kind": kind})
