"""What forgetting removes of wiki pages, their undo and translations."""

from collections.abc import Iterator
from functools import partial

from echo_notes.core.files import delete_file
from echo_notes.forgetting.target import Removal, Target, deletion, edit
from echo_notes.notes.translation.notes import recordings_behind
from echo_notes.notes.wiki.health import update_privacy_and_index
from echo_notes.notes.wiki.journal import journal_folder, read_entries
from echo_notes.notes.wiki.pages import is_empty_page
from echo_notes.notes.wiki.points import MARK, recording_code, remove_points
from echo_notes.notes.wiki.raw import RefinementRecords


def removals(target: Target) -> Iterator[Removal]:
    vault = target.vault
    codes = set(map(recording_code, target.recording_ids | target.transcripts))
    for path, text in target.texts(".md"):
        yield from _in_file(target, path, text, codes)
    for record in RefinementRecords(vault).all.values():
        if record.recording in codes:
            yield deletion(record.file(vault))
    for file, step in read_entries(journal_folder(vault)):
        # Another note's step can hold such a point too, among the lines that it replaced.
        if any(code in step.model_dump_json() for code in codes):
            yield deletion(file)


def _in_file(target: Target, path: str, text: str, codes: set[str]) -> Iterator[Removal]:
    file = target.vault.path(path)
    if not codes.isdisjoint(recordings_behind(text)):
        yield deletion(file)
    elif MARK in text:
        without = partial(remove_points, is_unwanted=lambda point: point.recording in codes)
        if (rest := without(text)) != text and is_empty_page(rest):
            yield Removal("delete", file, partial(_delete_page, target, path))
        else:
            yield from edit(file, without)


def _delete_page(target: Target, path: str) -> None:
    """Delete a wiki page, and its name in the list of pages."""
    delete_file(target.vault.path(path))
    target.vault.clear_listing()
    update_privacy_and_index(target.vault, target.settings.upkeep)
