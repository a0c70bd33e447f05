"""A period as a note and as a page that needs no network, side by side in the vault."""

import posixpath
import re
from datetime import date
from functools import partial
from urllib.parse import quote

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.locks import holding
from echo_notes.core.progress import report
from echo_notes.core.settings import Settings
from echo_notes.core.settings.fields import visible_folder
from echo_notes.core.stored import require_known_format
from echo_notes.core.strings import clock, fingerprint
from echo_notes.core.templating import Templates
from echo_notes.core.wording import LABELS, wording
from echo_notes.core.writer import keep_revision, read_text, update
from echo_notes.memory.store.formats import safe_name
from echo_notes.notes.report.week import EARLIER_WEEKS, Week, find_week, gather
from echo_notes.notes.wiki.points import recording_code
from echo_notes.search.periods import Period
from echo_notes.search.refreshing import with_fresh_index
from echo_notes.search.rendering import citing_templates
from echo_notes.search.store import passages_lock
from echo_notes.vault.blocks import (
    Block,
    bare_words,
    is_edited,
    resealed,
    seal,
    sealed_input,
    without_seal,
)
from echo_notes.vault.folder import Vault
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import Bare, Value, write_properties
from echo_notes.vault.transcript_file import display_name

# With this name it is neither searched, nor taken for the note of the recordings that it cites.
BLOCK = Block("echo-memory-report")
_MOST_LINES, _MOST_BACKLOG = 100, 20
_FORMAT_VERSION = 1
_MARKER = re.compile(r"<!-- echo-notes-report:(\d{1,9}) recordings=([\w,]*) -->")


class Report(BaseModel):
    """A written report. Paths are relative to the vault."""

    markdown: str
    html: str
    week: Week


def write_report(
    vault: Vault,
    settings: Settings,
    period: str | Period,
    folder: str | None = None,
    project: str | None = None,
) -> Report:
    """Write the report of a named week, or of any days.

    It holds the lock that `forget` takes, so that nothing forgotten returns.
    """
    days = find_week(period, date.today()) if isinstance(period, str) else period
    with holding(passages_lock(vault), "another command to update the index"):
        return _write_report(vault, settings, days, folder, project)


def _write_report(
    vault: Vault, settings: Settings, days: Period, folder: str | None, project: str | None
) -> Report:
    try:
        folder = visible_folder(folder or settings.upkeep.reports_folder)
    except ValueError as error:
        raise UsageError(f"{folder}: {error}.") from None
    week = with_fresh_index(
        vault, settings, lambda index: gather(index, settings, days, date.today(), project)
    )
    base = f"{folder}/review-{days.first}-to-{days.last}"
    base += f"-{safe_name(week.project)}" if week.project else ""
    note, page = vault.confined(f"{base}.md"), vault.confined(f"{base}.html")
    pages = _pages(vault, f"{base}.md")
    codes = ",".join(sorted(map(recording_code, week.recordings)))
    marker = f"<!-- echo-notes-report:{_FORMAT_VERSION} recordings={codes} -->"
    values = dict(week) | {"week": week, "marker": marker}
    body, html = (pages.get_template(f"week.{kind}").render(values) for kind in ("md", "html"))

    def change(text: str) -> str:
        earlier, sealed = BLOCK.read(text), f"{body}\n{seal(body, fingerprint(bare_words(body)))}"
        if earlier and is_edited(earlier) and _has_other_words(earlier):
            report(f"Your edits inside the report are kept in {keep_revision(note).name}.")
        flag: dict[str, Value] = {HOLDS_PRIVATE_KEY: Bare("true")} if week.private else {}
        return write_properties(BLOCK.write(text, sealed), flag)

    for file in (file for file in (note, page) if file.exists()):
        with about(file):
            _require_replaceable(read_text(file), is_shared=file == note)
    update(note, change)
    update(page, lambda _: f"{html}\n")
    return Report(markdown=f"{base}.md", html=f"{base}.html", week=week)


def recordings_in(text: str) -> set[str]:
    """Return the codes of the recordings that a report draws on."""
    return set(found[2].split(",")) if (found := _MARKER.search(text)) else set()


def without_recordings(text: str, codes: set[str]) -> str:
    def cut(marker: re.Match[str]) -> str:
        kept = ",".join(code for code in marker[2].split(",") if code not in codes)
        return marker[0].replace(f"={marker[2]} ", f"={kept} ")

    changed = _MARKER.sub(cut, text)
    before, after = BLOCK.read(text), BLOCK.read(changed)
    return BLOCK.write(changed, resealed(before, after)) if before and after else changed


def _has_other_words(body: str) -> bool:
    return sealed_input(body) != fingerprint(bare_words(without_seal(body)))


def _require_replaceable(text: str, is_shared: bool) -> None:
    if not (found := _MARKER.search(text)) and not is_shared:
        raise EchoNotesError("This file is in the way of the report. Rename it and try again.")
    if found:
        require_known_format(int(found[1]), _FORMAT_VERSION)


def _pages(vault: Vault, note: str) -> Templates:
    def in_obsidian(path: str) -> str:
        name = quote(vault.root.name, errors="replace")
        return f"obsidian://open?vault={name}&file={quote(path, safe='')}"

    def playing(recording: str, second: float) -> str:
        relative = posixpath.relpath(f"/{recording}", f"/{posixpath.dirname(note)}")
        return f"./{quote(relative)}#t={int(second)}"

    language = vault.notes.label_language
    words, pages = wording("report", language), citing_templates(__package__, vault, note)
    pages.filters |= {"title_of": partial(display_name, vault), "obsidian": in_obsidian}
    pages.filters |= {"clock": clock, "number": "{:,}".format}
    pages.globals |= {"words": LABELS[language] | words, "language": language}
    pages.globals |= {"playing": playing, "earlier_weeks": EARLIER_WEEKS}
    pages.globals |= {"most": _MOST_LINES, "most_backlog": _MOST_BACKLOG}
    return pages
