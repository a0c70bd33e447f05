"""The minutes as a recording's page shows them: a tab for each template, and lines to edit."""

from contextlib import suppress
from typing import NamedTuple

from markupsafe import Markup

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.wording import LABELS
from echo_notes.minutes.lines import ListedLine, MinutesLines
from echo_notes.minutes.page import shown_minutes
from echo_notes.minutes.parsing import ShownMinutes, boilerplate_of, is_nothing
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.vault.blocks import unescape
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.web.markdown import html_renderer


class Block(NamedTuple):
    html: Markup
    line: ListedLine | None = None
    section: str = ""
    """The heading, if it opens a section."""
    is_nothing: bool = False


class MinutesView(NamedTuple):
    tabs: dict[str, str]
    """The templates' names by their ids."""
    template: str
    blocks: list[Block]
    possible: list[Block]
    sections: dict[str, str | None]
    """The kinds by their headings. The plugin's minutes have none."""
    needs_model: bool = False
    credit: Markup = Markup()


def minutes_view(file: TranscriptFile, wanted: str, templates: TemplateStore) -> MinutesView:
    bodies, as_html = shown_minutes(file), html_renderer(file.vault, file.path, ticks=True)
    tabs = {key: _name(key, templates) for key in bodies}
    key, shown = (
        wanted if wanted and wanted in bodies else next(iter(bodies), ""),
        ShownMinutes.read(file),
    )
    if key not in shown.by_template:
        return MinutesView(tabs, key, [Block(as_html(bodies[key]))] if bodies else [], [], {})
    lines, view = MinutesLines(shown, key), MinutesView(tabs, key, [], [], {})
    names = _headings(key, TemplateStore(file.vault), templates)
    for markdown, entry, line in lines.pieces():
        heading = unescape(entry.item.inline) if entry.opens_section else ""
        boilerplate = boilerplate_of(entry)
        if line and line.is_possible:
            view.possible.append(Block(as_html(markdown.lstrip("> ")), line))
        elif boilerplate == "notice":
            view = view._replace(needs_model=True)
        elif boilerplate == "credit":
            view = view._replace(credit=as_html(markdown))
        elif heading:
            view.sections[heading] = entry.kind
            view.blocks.append(Block(Markup.escape(names.get(heading, heading)), section=heading))
        elif not boilerplate and (html := as_html(markdown)):
            view.blocks.append(Block(html, line, is_nothing=is_nothing(entry.item)))
    return view


def _name(key: str, templates: TemplateStore) -> str:
    with suppress(EchoNotesError, OSError):
        return templates.load(key).name if key in templates.ids() else key
    return key


def _headings(key: str, of_notes: TemplateStore, of_app: TemplateStore) -> dict[str, str]:
    """The headings of one of our templates in the app's language, by those in the note."""
    with suppress(EchoNotesError, OSError):
        pairs = zip(of_notes.load(key).sections, of_app.load(key).sections, strict=False)
        written, shown = (LABELS[own.vault.notes.label_language] for own in (of_notes, of_app))
        return {written["my_notes"]: shown["my_notes"]} | {a.heading: b.heading for a, b in pairs}
    return {}
