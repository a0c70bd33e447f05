"""The steps of `maintain`. A note counts as refined only once all its pages are written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError, relative_message
from echo_notes.core.files import delete_file, fold
from echo_notes.core.locks import holding, lock
from echo_notes.core.outcome import Maintenance, Refined
from echo_notes.core.progress import report
from echo_notes.core.settings import Settings
from echo_notes.core.stored import write_stored
from echo_notes.models.gate import Gate, require_model
from echo_notes.notes.wiki.drafting import DraftPlan, NoteError, PageFinder, PointDraft
from echo_notes.notes.wiki.health import check_links, update_privacy_and_index
from echo_notes.notes.wiki.journal import (
    ChangedError,
    Journal,
    JournalEntry,
    Patch,
    current_text,
    describe_change,
    replace_page,
    undo_last,
)
from echo_notes.notes.wiki.pages import PAGE_KEY, Pages, is_empty_page
from echo_notes.notes.wiki.points import (
    WikiPoint,
    add_lines,
    claims_of,
    digest,
    find_points,
    point_line,
    remove_points,
)
from echo_notes.notes.wiki.raw import RawNote, RefinementRecord, RefinementRecords
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import with_index
from echo_notes.vault.blocks import escape
from echo_notes.vault.finding import title_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY, private_files
from echo_notes.vault.properties import Bare, write_properties


class MaintenanceRequest(NamedTuple):
    vault: Vault
    settings: Settings
    paths: Sequence[str]
    preview: bool = False
    force: bool = False


def find_unrefined(request: MaintenanceRequest) -> tuple[list[RawNote], list[Refined]]:
    """Return the notes that need a model, and the status of the others."""
    records, private = (
        RefinementRecords(request.vault),
        private_files(request.vault, request.vault.files),
    )
    waiting, others, revisions = [], [], set[str]()
    for path in request.paths:
        try:
            note = RawNote.read(request.vault, path)
        except (EchoNotesError, OSError) as error:
            others.append(_failed(request.vault, path, error))
            continue
        is_redone = request.force and note.paragraphs
        if (records.is_refined(note) and not is_redone) or note.revision in revisions:
            others.append(Refined(path=path, status="unchanged"))
        elif path in private and not request.settings.chat.row.is_embedded:
            others.append(Refined(path=path, status="private"))
        else:
            waiting.append(note)
            revisions.add(note.revision)
    return waiting, others


@contextmanager
def plan_maintenance(
    request: MaintenanceRequest, gate: Gate, result: Maintenance
) -> Iterator["Refinement"]:
    """Find the notes to refine. `result` is filled on the way, so it also tells of a failed run."""
    with _exclusive_run(request, result):
        waiting, result.sources = find_unrefined(request)
        if waiting:
            require_model(request.settings.chat, "Refining notes")
        yield Refinement(request, gate, result, waiting)
    if failed := sum(source.status == "failed" for source in result.sources):
        first = next(source.error for source in result.sources if source.error)
        raise EchoNotesError(f"Notes that could not be refined: {failed}. {first}")


def run_without_model(request: MaintenanceRequest, others: list[Refined]) -> Maintenance:
    """Tidy and check the pages, which is all that a run does when no note needs a model."""
    with _exclusive_run(request, result := Maintenance(sources=others)):
        return result


def undo(request: MaintenanceRequest) -> Maintenance:
    with _exclusive_run(request, result := Maintenance()):
        result.pages = undo_last(request.vault, request.preview)
    return result


@contextmanager
def _exclusive_run(request: MaintenanceRequest, result: Maintenance) -> Iterator[None]:
    result.preview = request.preview
    with holding(lock(f"maintain-{request.vault.id}"), "another `maintain`"):
        request.vault.clear_listing()
        try:
            yield
        finally:
            request.vault.clear_listing()
            if not request.preview:
                update_privacy_and_index(request.vault, request.settings.upkeep)
            for name, found in check_links(request.vault, request.settings.upkeep):
                setattr(result, name, found)


class Refinement:
    """Refines raw notes one after another, since each may add to the pages of those before."""

    def __init__(
        self, request: MaintenanceRequest, gate: Gate, result: Maintenance, notes: list[RawNote]
    ) -> None:
        self._request, self._vault, self._gate, self._result = request, request.vault, gate, result
        self.notes = notes
        if not notes:
            return
        with_index(request.vault, lambda index: refresh(index, request.settings))
        self._pages, self._records = (
            Pages(request.vault, request.settings.upkeep),
            RefinementRecords(request.vault),
        )
        self._private = private_files(request.vault, request.vault.files)
        cited = {page for path in self._private for page in self._pages.citing(path)}
        withheld = set() if request.settings.chat.row.is_embedded else self._private | cited
        self._finder = PageFinder(self._pages, withheld)
        self._journal = Journal(request.vault)
        self._done = 0
        report("Refining notes", 0, len(notes))

    @contextmanager
    def plan_note(self, note: RawNote) -> Iterator[DraftPlan]:
        """Plan one note's drafts. An error that concerns only this note goes into the result."""
        earlier = self._records.earlier(note)
        seen = set(earlier.passages if earlier and not self._request.force else ())
        try:
            yield DraftPlan(note, seen, self._finder, self._request.settings.chat, self._gate)
        except NoteError as error:
            self._result.sources.append(_failed(self._vault, note.path, error))
        self._done += 1
        report("Refining notes", self._done, len(self.notes))

    def write_pages(self, plan: DraftPlan) -> int:
        """Put a note's checked drafts on their pages. Returns how many there were."""
        note, (drafts, dropped) = plan.note, plan.drafts()
        try:
            self._apply(note, self._records.earlier(note), drafts)
        except (EchoNotesError, OSError) as error:
            raise NoteError(relative_message(error, self._vault.root)) from None
        self._result.sources.append(Refined(path=note.path, status="refined", dropped=dropped))
        return len(drafts)

    def _apply(
        self, note: RawNote, earlier: RefinementRecord | None, drafts: list[PointDraft]
    ) -> None:
        pages, by_page = self._pages, defaultdict[str, list[PointDraft]](list)
        spelled: dict[str, str] = {}  # one new page, however the model spells it each time
        for draft in drafts:
            is_known = draft.page in pages.texts
            name = fold(title_of(draft.page))
            by_page[draft.page if is_known else spelled.setdefault(name, draft.page)].append(draft)
        if closed := [pages.closed[path] for path in by_page if path in pages.closed]:
            note.checkpoints.clear()
            raise closed[0]
        cited = pages.citing(note.path)
        # What stands where this same reply puts it is from a run that was cut short.
        drafted = {(draft.page, digest(draft.quote)) for draft in drafts}
        quoted = {
            point.quote
            for path in cited
            for point in self._own(note, path)
            if not self._is_stale(note, point) and (path, point.quote) not in drafted
        }
        before = {path: pages.texts.get(path) for path in dict.fromkeys([*cited, *by_page])}
        after = {path: self._patched(note, path, by_page[path], quoted) for path in before}
        changed = [path for path in before if before[path] != after[path]]
        if not self._request.preview:
            record = RefinementRecord(
                path=note.path,
                revision=note.revision,
                passages=note.codes,
                pages=sorted(path for path in before if after[path]),
                refined_at=datetime.now().astimezone().isoformat(timespec="seconds"),
                recording=note.recording,
            )
            self._write(note, record, earlier, {path: after[path] for path in changed})
        for path in before:
            kept = [p.shown for p in self._own(note, path) if self._is_stale(note, p, edited=True)]
            pages.put(path, after[path])
            if path in changed or kept:
                self._result.pages.append(describe_change(path, before[path], after[path], kept))
        self._finder.recent += changed

    def _own(self, note: RawNote, path: str) -> list[WikiPoint]:
        points = find_points(self._pages.texts.get(path, ""))
        return [point for point in points if self._pages.source_of(path, point) == note.path]

    def _is_stale(self, note: RawNote, point: WikiPoint, edited: bool = False) -> bool:
        return point.is_edited == edited and point.passage not in note.known

    def _patched(
        self, note: RawNote, path: str, new: list[PointDraft], quoted: set[str]
    ) -> str | None:
        before, own = self._pages.texts.get(path), self._own(note, path)
        stale = {point for point in own if self._is_stale(note, point)}
        title = write_properties(f"# {escape(title_of(path))}\n", {PAGE_KEY: 1})
        text = title if before is None else remove_points(before, stale.__contains__)
        # A page is written whole, so it has all that a paragraph gave it, or nothing.
        covered = {point.passage for point in own}
        quoted = quoted | {point.quote for point in own if point not in stale}
        claims, sections = claims_of(text), defaultdict[str, list[str]](list)
        for draft in new:
            claim, quote = digest(draft.text), digest(draft.quote)
            if not (draft.paragraph.code in covered or quote in quoted or claim in claims):
                claims.add(claim)
                link, passage = note.link(path, draft.paragraph), draft.paragraph.code
                line = point_line(draft.text, draft.quote, link, passage, note.recording)
                sections[draft.section].append(line)
        for section, lines in sections.items():
            text = add_lines(text, section, lines)
        if sections and note.path in self._private:
            text = write_properties(text, {HOLDS_PRIVATE_KEY: Bare("true")})
        return None if text != before and is_empty_page(text) else text

    def _write(
        self,
        note: RawNote,
        record: RefinementRecord,
        earlier: RefinementRecord | None,
        texts: dict[str, str | None],
    ) -> None:
        vault, read = self._vault, self._pages.texts
        if RawNote.read(vault, note.path).revision != note.revision:
            raise ChangedError(note.path)
        if moved := [path for path in texts if current_text(vault, path) != read.get(path)]:
            for path in moved:
                self._pages.read(path)
            raise ChangedError(moved[0])
        patches = [Patch.between(path, read.get(path), text) for path, text in texts.items()]
        self._journal.save(JournalEntry(record=record, earlier=earlier, patches=patches))
        written = []
        try:
            for path, text in texts.items():
                replace_page(vault, path, read.get(path), text)
                written.append(path)
                if current_text(vault, path) != text:
                    raise ChangedError(path)
        except (EchoNotesError, OSError):
            for path in written:
                self._pages.read(path)
            raise
        write_stored(record.file(vault), record)
        if earlier and earlier.revision != record.revision:
            delete_file(earlier.file(vault))
        note.checkpoints.clear()


def _failed(vault: Vault, path: str, error: Exception) -> Refined:
    message = relative_message(error, vault.root)
    named = message if message.startswith(f"{path}: ") else f"{path}: {message}"
    return Refined(path=path, status="failed", error=named)
