"""Templates: Markdown files that say which sections the minutes have."""

import re
from importlib.resources import files
from typing import get_args

from pydantic import BaseModel

from echo_notes.analysis.minutes import Kind
from echo_notes.errors import UsageError
from echo_notes.settings import Language
from echo_notes.vault.properties import body_start, read_properties

_HEADING = re.compile(r"^##[ \t]+(.+?)[ \t]*$", re.MULTILINE)
_KIND = re.compile(rf"<!--\s*kind:\s*({'|'.join(get_args(Kind))})\s*-->", re.IGNORECASE)


class TemplateSection(BaseModel, frozen=True):
    heading: str
    kind: Kind | None
    """Which of the `builtin` provider's selections fills it."""
    guidance: str


class Template(BaseModel, frozen=True):
    id: str
    name: str
    version: str
    task: str
    sections: tuple[TemplateSection, ...]


def load_template(template_id: str, language: Language) -> Template:
    folder = files("echo_notes.analysis") / "templates" / language
    known = {file.name.removesuffix(".md"): file for file in folder.iterdir()}
    if template_id not in known:
        raise UsageError(f"There is no template {template_id!r}. Choose from: {', '.join(known)}.")
    return parse_template(template_id, known[template_id].read_text("utf-8"))


def parse_template(template_id: str, text: str) -> Template:
    properties = read_properties(text)
    task, *parts = _HEADING.split(text[body_start(text) :].replace("\r\n", "\n"))
    sections = [
        {
            "heading": heading,
            "kind": kind[1].lower() if (kind := _KIND.search(guidance)) else None,
            "guidance": _KIND.sub("", guidance).strip(),
        }
        for heading, guidance in zip(parts[::2], parts[1::2], strict=True)
    ]
    return Template.model_validate(
        {"version": "1", "name": template_id}
        | properties
        | {"id": template_id, "task": task.strip(), "sections": sections}
    )
