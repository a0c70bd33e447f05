"""Keeps the title, the date and the people above the minutes in step with the properties."""

from echo_notes.core.writer import read_text, update
from echo_notes.minutes.merge import our_entries, recoded
from echo_notes.minutes.parsing import ShownMinutes, boilerplate_of
from echo_notes.minutes.rendering import page_parts
from echo_notes.minutes.stored import SavedAnalyses, item_block
from echo_notes.vault.blocks import resealed
from echo_notes.vault.dates import find_date
from echo_notes.vault.details import MINUTES_TITLE, attendees_in, read_details, with_minutes_title
from echo_notes.vault.transcript_file import TranscriptFile


def is_heading_stale(file: TranscriptFile, saved: SavedAnalyses) -> bool:
    """A quick look at the properties alone, which does not parse the speech."""
    properties, parts = file.properties(), page_parts(file, {})
    if MINUTES_TITLE not in properties and any(own.title for own in saved.by_template.values()):
        return True
    day, people = find_date(str(properties.get("recorded_at", ""))), attendees_in(properties)
    rows = parts.title(file.title), day and parts.day(day), people and parts.people(people)
    text = read_text(file.file)
    return any(row not in text for row in rows if row)


def redraw_heading(file: TranscriptFile, saved: SavedAnalyses) -> None:
    """Rewrite the heading and the byline, unless the user has reworded them."""
    titles = [
        own.title for own in sorted(saved.by_template.values(), key=lambda own: own.generated_at)
    ]
    latest = next(filter(None, reversed(titles)), "")
    update(file.file, lambda text: with_minutes_title(text, latest), create=False)
    details, parts = read_details(file), page_parts(file, {})
    title, byline = parts.title(details.title), parts.byline(details)

    def change(text: str) -> str:
        shown = ShownMinutes(file, text, saved)
        for key in shown.by_template:
            before = after = item_block(key).read(text) or ""
            for entry in our_entries(shown, key):
                if row := {"title": title, "byline": byline}.get(boilerplate_of(entry) or ""):
                    after = after.replace(entry.item.text, row, 1)
            if after != before:
                after = recoded(shown, key, before, after, saved.sections(key))
                text = item_block(key).write(text, resealed(before, after))
        return text

    update(file.file, change, create=False)
