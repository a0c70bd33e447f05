"""Answers and briefs as Markdown, with links that play each second."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from echo_notes.labels import LABELS
from echo_notes.search.answering import Answer
from echo_notes.search.briefing import Brief
from echo_notes.search.quoting import Citation
from echo_notes.vault.blocks import escape
from echo_notes.vault.finding import title_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link, link_text, second_link


def as_markdown(vault: Vault, result: Answer | Brief, note: str = "page.md") -> str:
    """Links in the Markdown style lead from `note`."""
    template = _pages(vault, note).get_template(
        "answer.md" if isinstance(result, Answer) else "brief.md"
    )
    return template.render(dict(result)).strip() + "\n"


def cited_lines(vault: Vault, citations: Sequence[Citation], note: str) -> list[str]:
    """Each quote with its speaker, second, date and source."""
    macros: Any = _pages(vault, note).get_template("citation.md").module
    return [macros.quoted(citation) for citation in citations]


@lru_cache(maxsize=8)
def _pages(vault: Vault, note: str) -> Environment:
    def link(path: str) -> str:
        return format_link(vault, path, note, link_text(title_of(path)))

    def heard(speaker: str | None, recording: str | None, start_s: float | None) -> str:
        is_timed = recording and start_s is not None
        second = second_link(vault, recording or "", note, start_s or 0) if is_timed else ""
        return f"{escape(speaker or '')} {second}".strip()

    pages = Environment(
        loader=PackageLoader("echo_notes", "pages"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"text": escape, "link": link}
    pages.globals |= {"labels": LABELS[vault.notes.label_language], "heard": heard}
    return pages
