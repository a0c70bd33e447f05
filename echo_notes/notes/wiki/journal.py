"""Saves what each run changes before it writes, and undoes a run from that."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from difflib import SequenceMatcher
from pathlib import Path

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.files import delete_file
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.outcome import PageChange
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.core.writer import read_text, update
from echo_notes.notes.wiki.pages import is_empty_page
from echo_notes.notes.wiki.points import add_lines, find_points, remove_points, section_of, shown
from echo_notes.notes.wiki.raw import RefinementRecord
from echo_notes.vault.folder import Vault

KEPT_RUNS = 20


class Patch(BaseModel):
    """One page's change. It holds the lines that differ, and no others."""

    path: str
    is_new: bool
    after: str
    """A digest of the page as it was written."""
    reverse: list[tuple[int, int, list[str]]]
    """Ranges of its lines then, each with the lines that stood there before."""
    added: list[str]
    removed: list[tuple[str, str]]
    """Each with its section."""

    @classmethod
    def between(cls, path: str, before: str | None, after: str | None) -> "Patch":
        old, new = (before or "").split("\n"), (after or "").split("\n")
        differences = SequenceMatcher(None, new, old).get_opcodes()
        had, has = set(old), {line.rstrip("\r") for line in new}
        gone = [point for point in find_points(before or "") if point.line not in has]
        return cls(
            path=path,
            is_new=before is None,
            after=fingerprint(after),
            reverse=[(a, b, old[c:d]) for kind, a, b, c, d in differences if kind != "equal"],
            added=[p.line for p in find_points(after or "") if not had & {p.line, f"{p.line}\r"}],
            removed=[(section_of(before or "", point.start), point.line) for point in gone],
        )

    def undone(self, text: str | None) -> str | None:
        """Undo the change: byte for byte if the page is as it was written, else point by point."""
        if fingerprint(text) == self.after:
            lines = (text or "").split("\n")
            for start, end, earlier in reversed(self.reverse):
                lines[start:end] = earlier
            return None if self.is_new else "\n".join(lines)
        if text is None:
            return None
        added = set(map(_marker, self.added))
        left = remove_points(text, lambda own: not own.is_edited and _marker(own.line) in added)
        for section, line in self.removed:
            left = left if _marker(line) in left else add_lines(left, section, [line])
        return None if self.is_new and left != text and is_empty_page(left) else left


class JournalEntry(Stored):
    """The refining of one note."""

    record: RefinementRecord
    earlier: RefinementRecord | None
    patches: list[Patch]


class Journal:
    def __init__(self, vault: Vault) -> None:
        self._run = journal_folder(vault) / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
        self._steps = 0

    def save(self, step: JournalEntry) -> None:
        self._steps += 1
        write_stored(self._run / f"{self._steps:06}.json", step)
        for run in sorted(self._run.parent.iterdir())[:-KEPT_RUNS] if self._steps == 1 else ():
            shutil.rmtree(run)


def journal_folder(vault: Vault) -> Path:
    return home_folder("maintain", vault.id)


def read_entries(folder: Path) -> Iterator[tuple[Path, JournalEntry]]:
    """Read the steps saved under a folder, newest first."""
    for file in sorted(folder.rglob("[0-9]*.json"), reverse=True):
        if step := read_stored(file, JournalEntry, "Delete it, and the rest can be undone."):
            yield file, step


def undo_last(vault: Vault, preview: bool) -> list[PageChange]:
    runs = (
        list(read_entries(run)) for run in sorted(journal_folder(vault).iterdir(), reverse=True)
    )
    if not (steps := next(filter(None, runs), None)):
        raise EchoNotesError("There is nothing to undo: this machine has no earlier `maintain`.")
    paths = {patch.path for _, step in steps for patch in step.patches}
    before = {path: current_text(vault, path) for path in paths}
    texts = dict(before)
    for file, step in steps:
        if not preview:  # first, so that a note whose undo is cut short is refined again
            delete_file(step.record.file(vault))
        for patch in step.patches:
            with about(patch.path):
                undone = patch.undone(texts[patch.path])
                if not preview:
                    replace_page(vault, patch.path, texts[patch.path], undone)
            texts[patch.path] = undone
        if not preview:
            if step.earlier:
                write_stored(step.earlier.file(vault), step.earlier)
            delete_file(file)
            with suppress(OSError):
                file.parent.rmdir()
    added = {_marker(line) for _, step in steps for patch in step.patches for line in patch.added}
    changes = []
    for path in sorted(paths):
        kept = [own.shown for own in find_points(texts[path] or "") if _marker(own.line) in added]
        if kept or before[path] != texts[path]:
            changes.append(describe_change(path, before[path], texts[path], kept))
    return changes


def describe_change(
    path: str, before: str | None, after: str | None, kept: list[str]
) -> PageChange:
    old, new = (dict.fromkeys(p.line for p in find_points(text or "")) for text in (before, after))
    return PageChange(
        path=path,
        action="create" if before is None else "delete" if after is None else "edit",
        added=[shown(line) for line in new if line not in old],
        removed=[shown(line) for line in old if line not in new],
        kept=kept,
    )


def current_text(vault: Vault, path: str) -> str | None:
    file = vault.confined(path)
    return read_text(file) if file.exists() else None


class ChangedError(EchoNotesError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path}: It was changed meanwhile, and is left as it is. Run the command again."
        )


def replace_page(vault: Vault, path: str, before: str | None, after: str | None) -> None:
    """Write or delete a page only if it is still as it was read. None means no file."""

    def change(current: str) -> str:
        if current != (before or ""):
            raise ChangedError(path)
        return current if after is None else after

    with lock("writer"):
        update(file := vault.confined(path), change)
        if after is None:
            delete_file(file)


def _marker(line: str) -> str:
    return line[line.rfind("<!-- echo-notes-point") :].partition("-->")[0]
