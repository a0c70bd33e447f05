"""Minutes as Markdown, in the layout of `pages/minutes.md`."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from echo_notes.core.evidence import Evidence
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.minutes.stored import Analysis
from echo_notes.minutes.template import Template
from echo_notes.vault.blocks import escape
from echo_notes.vault.citations import Moment, moment_link
from echo_notes.vault.details import read_details
from echo_notes.vault.transcript_file import TranscriptFile

if TYPE_CHECKING:
    from echo_notes.core.templating import Templates

_POSSIBLE = re.compile(r"^> ?\[!possible\].*(?:\n>.*)*", re.MULTILINE)
_FIELDS = re.compile(
    r"^(?:> \[!info\].*\n)?(?:(?:>\s*)?(?:[-*+] \[echo_notes_\w+::|<!-- echo-notes-lines:).*\n?)+",
    re.MULTILINE,
)


def render_minutes(
    file: TranscriptFile, transcript: Transcript, template: Template, analysis: Analysis
) -> str:
    day = LABELS[file.vault.notes.label_language]["long_day"].format
    filled = {section.heading for section in analysis.sections}
    page = _pages().get_template("minutes.md")
    return page.render(
        _shared(file, transcript.names),
        details=read_details(file),
        is_builtin=analysis.provider == "builtin",
        unfilled=[own.heading for own in template.sections if own.heading not in filled],
        sections=sorted(
            analysis.sections, key=lambda own: (not own.is_users, own.kind != "summary")
        ),
        written_on=day(datetime.fromisoformat(analysis.generated_at).astimezone()),
        fields={
            "template_id": template.id,
            "template_name": template.name,
            "template_version": template.version,
            "provider": analysis.provider,
            "model": analysis.model,
            "generated_at": analysis.generated_at,
            "trace_id": ", ".join(analysis.trace_ids[:20]),
        },
    ).strip()


def page_parts(file: TranscriptFile, speakers: Mapping[str, str]) -> Any:
    """The macros of `pages/parts.md`."""
    return _pages().get_template("parts.md").make_module(_shared(file, speakers))


def long_day(date_text: str, language: str) -> str:
    return LABELS[language]["long_day"].format(date.fromisoformat(date_text[:10]))


def without_fields(markdown: str) -> str:
    """The Markdown with empty lines in place of the Dataview fields."""
    return _FIELDS.sub(_blank, markdown)


def without_possible(markdown: str) -> str:
    """The Markdown with empty lines in place of those that failed a check."""
    return _POSSIBLE.sub(_blank, markdown)


def _blank(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _shared(file: TranscriptFile, speakers: Mapping[str, str]) -> dict[str, Any]:
    recording = file.recording_path()

    def link(said: Evidence) -> str:
        moment = Moment(file.path, said.utterance_id, recording, said.start_s)
        return moment_link(file.vault, file.path, moment)

    language = file.vault.notes.label_language
    day = partial(long_day, language=language)
    return {"labels": LABELS[language], "speakers": speakers, "link": link, "long_day": day}


@cache
def _pages() -> "Templates":
    from echo_notes.core.templating import Templates

    pages = Templates(__package__)
    pages.filters["text"] = escape
    return pages
