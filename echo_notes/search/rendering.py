"""Answers and briefs as Markdown, with a link to each turn that they cite."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from echo_notes.core.templating import Templates
from echo_notes.core.wording import LABELS
from echo_notes.search.answering import Answer
from echo_notes.search.briefing import Brief, CitedPoint
from echo_notes.search.citations import Citation
from echo_notes.text.lexicon import is_chinese
from echo_notes.vault.blocks import escape
from echo_notes.vault.citations import Moment, moment_link
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link, link_text
from echo_notes.vault.transcript_file import display_name


def as_markdown(vault: Vault, result: Answer | Brief, note: str = "page.md") -> str:
    """Render an answer or a brief. Markdown-style links lead from `note`."""
    name = "answer.md" if isinstance(result, Answer) else "brief.md"
    language = "zh" if isinstance(result, Answer) and is_chinese(result.question) else ""
    return _pages(vault, note, language).get_template(name).render(dict(result)).strip() + "\n"


def cited_lines(vault: Vault, citations: Sequence[Citation], note: str) -> list[str]:
    """Render each quote with its speaker, second, date and source."""
    macros: Any = _pages(vault, note).get_template("citation.md").module
    return [macros.quoted(citation) for citation in citations]


def citing_templates(package: str, vault: Vault, note: str, language: str = "") -> Templates:
    """A package's templates, with filters that link from `note` to files and to spoken moments."""

    def link(path: str, title: str = "") -> str:
        return format_link(vault, path, note, link_text(title or display_name(vault, path)))

    def heard(said: Citation | CitedPoint) -> str:
        moment = Moment(said.transcript, said.turn, said.recording, said.start_s or 0)
        link = "" if said.start_s is None else moment_link(vault, note, moment)
        return f"{escape(said.speaker or '')} {link}".strip()

    pages = Templates(package)
    pages.filters |= {"text": escape, "link": link}
    pages.globals |= {"labels": LABELS[language or vault.notes.label_language], "heard": heard}
    return pages


_pages = lru_cache(maxsize=8)(partial(citing_templates, __package__))
