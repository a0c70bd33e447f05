"""A document as Markdown and as plain text."""

import re
from collections.abc import Callable
from urllib.parse import quote

from echo_notes.minutes.export.document import Document, Paragraph, Run
from echo_notes.vault.blocks import escape


def as_markdown(document: Document) -> str:
    def row(paragraph: Paragraph) -> str:
        sign = {"section": "## ", "topic": "### "}.get(paragraph.style, "")
        return (sign or _bullet(paragraph)) + "".join(map(_marked_up, paragraph.runs))

    facts = [f"- **{escape(label)}** {escape(value)}" for label, value in document.facts]
    return _joined([f"# {escape(document.title)}\n", *facts], document, row, tight=("bullet",))


def as_text(document: Document) -> str:
    def row(paragraph: Paragraph) -> str:
        text = "".join(
            f"{run.text} <{run.address}>"
            if run.address not in (None, run.text)
            else f"~{run.text}~"
            if run.is_struck
            else run.text
            for run in paragraph.runs
        )
        if paragraph.style == "section":
            return f"{text}\n{'-' * len(text.encode('gb18030'))}"  # Chinese is twice as wide
        return _bullet(paragraph) + text

    head = [f"{document.title}\n", *map("".join, document.facts)]
    return _joined(head, document, row, tight=("bullet", "speaker", "topic"))


def _joined(
    head: list[str], document: Document, row: Callable[[Paragraph], str], tight: tuple[str, ...]
) -> str:
    """No empty line follows the `tight` styles, except at the end of a list."""
    rows, before = list(head), ""
    for paragraph in document.paragraphs:
        is_tight = before in tight and (before != "bullet" or paragraph.style == "bullet")
        rows += [row(paragraph)] if is_tight else ["", row(paragraph)]
        before = paragraph.style
    return "\n".join(rows) + "\n"


def _bullet(paragraph: Paragraph) -> str:
    box = {None: "", False: "[ ] ", True: "[x] "}[paragraph.is_done]
    return f"{'  ' * paragraph.depth}- {box}" if paragraph.style == "bullet" else ""


def _marked_up(run: Run) -> str:
    signs = "**" * run.is_bold + "*" * run.is_italic + "~~" * run.is_struck

    def marked(words: re.Match[str]) -> str:
        text = signs + escape(words[0]) + signs[::-1]
        return f"[{text}]({quote(run.address, safe=':/?&=#%+@,;')})" if run.address else text

    return re.sub(r"\S(?:.*\S)?", marked, run.text, flags=re.DOTALL)
