"""A meeting's Markdown. What we write stands in marked blocks, which search passes over."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from echo_notes.core.strings import splice
from echo_notes.core.templating import Templates
from echo_notes.core.wording import LANGUAGES, wording
from echo_notes.core.writer import read_text, update
from echo_notes.recording.meeting.record import CHAT, RUNNING_SUMMARY, Meeting
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.folder import Vault

WORDS: dict[str, dict[str, str]] = {code: wording("meeting", code) for code in LANGUAGES}
BLOCK = Block("echo-meeting")
_ENTRY = re.compile(r"(?m)^(?=## \d\d:\d\d:\d\d · )")
_BULLET = re.compile(r"\s*(?:([-*•])|(\d{1,2}[.)]))\s+")
_SHOWN_CHARACTERS = 20_000


def words(vault: Vault) -> dict[str, str]:
    return WORDS[vault.notes.label_language]


def render_page(name: str, **values: Any) -> str:
    return _pages().get_template(f"{name}.md").render(values).strip()


def as_markdown(text: str) -> str:
    """A model's text with its lines and lists, and with no link, picture, tag or marker."""
    lines = (
        f"{mark[2] or '-'} {escape(line[mark.end() :])}" if mark else escape(line)
        for line in text.replace("**", "").splitlines()
        for mark in [_BULLET.match(line)]
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def add_to_chat(meeting: Meeting, label: str, question: str, *paragraphs: str) -> None:
    """Append an entry to the chat. `label` is a wording key, and the paragraphs are Markdown."""
    own = words(meeting.vault)
    entry = render_page(
        "entry",
        time=f"{datetime.now():%H:%M:%S}",
        label=own[label],
        question=question,
        paragraphs=filter(None, paragraphs),
    )

    def appended(text: str) -> str:
        if not (span := BLOCK.span(text)):
            return BLOCK.write(text, f"# {own['chat']}\n\n{entry}\n")
        end = span[1] - len(BLOCK.marker("end"))
        return splice(text, end, end, f"{entry}\n\n")

    update(meeting.file(CHAT), appended)


def chat_entries(body: str) -> list[str]:
    """Split a chat into the text above its first entry, and then its entries."""
    return _ENTRY.split(body)


def latest_entries(meeting: Meeting) -> list[str]:
    """The chat's last entries, newest first."""
    return chat_entries(generated_text(meeting.file(CHAT))[-_SHOWN_CHARACTERS:])[:0:-1]


def generated_text(file: Path) -> str:
    return (BLOCK.read(read_text(file)) or "") if file.exists() else ""


def write_running_summary(meeting: Meeting, points: Sequence[str]) -> None:
    body = render_page("running", title=words(meeting.vault)["running_summary"], points=points)
    update(meeting.file(RUNNING_SUMMARY), lambda text: BLOCK.write(text, body))


@cache
def _pages() -> Templates:
    pages = Templates(__package__)
    pages.filters["text"] = escape
    return pages
