"""One run of `maintain`. A note counts as refined only once all its pages are written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from echo_notes.checkpoints import CachedTask
from echo_notes.errors import EchoNotesError, worded
from echo_notes.home import lock
from echo_notes.knowledge.needs import require_model
from echo_notes.knowledge.wiki.drafting import Draft, Drafter, DraftError
from echo_notes.knowledge.wiki.health import check_links, tidy
from echo_notes.knowledge.wiki.journal import (
    ChangedError,
    Journal,
    Patch,
    Step,
    current_text,
    described,
    swap,
    undo_last,
)
from echo_notes.knowledge.wiki.pages import PAGE_KEY, Pages, is_spent
from echo_notes.knowledge.wiki.points import (
    Point,
    add_lines,
    claims_of,
    digest,
    find_points,
    point_line,
    remove_points,
)
from echo_notes.knowledge.wiki.raw import RawNote, Record, Records
from echo_notes.maintenance import Maintenance, Refined
from echo_notes.outbound import Gate
from echo_notes.progress import holding, report
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import with_index
from echo_notes.settings import Settings
from echo_notes.stored import write_stored
from echo_notes.vault.blocks import escape
from echo_notes.vault.finding import title_of
from echo_notes.vault.folder import Vault, fold
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY, private_files
from echo_notes.vault.properties import Bare, write_properties


class Call(NamedTuple):
    vault: Vault
    settings: Settings
    paths: Sequence[str]
    preview: bool = False
    force: bool = False


def lock_name(vault: Vault) -> str:
    return f"maintain-{vault.id}"


def survey(call: Call) -> tuple[list[RawNote], list[Refined]]:
    """The notes that need a model, and how it stands with the others."""
    records, private = Records(call.vault), private_files(call.vault, call.vault.files)
    waiting, others, revisions = [], [], set[str]()
    for path in call.paths:
        try:
            note = RawNote.read(call.vault, path)
        except (EchoNotesError, OSError) as error:
            others.append(_failed(call.vault, path, error))
            continue
        is_redone = call.force and note.paragraphs
        if (records.is_refined(note) and not is_redone) or note.revision in revisions:
            others.append(Refined(path=path, status="unchanged"))
        elif path in private and not call.settings.chat.row.is_embedded:
            others.append(Refined(path=path, status="private"))
        else:
            waiting.append(note)
            revisions.add(note.revision)
    return waiting, others


def maintain(call: Call, gate: Gate, task: CachedTask, result: Maintenance) -> None:
    """Fills `result` as it goes, so that it tells what was done before a failure too."""
    with _alone(call, result):
        waiting, result.sources = survey(call)
        if waiting:
            require_model(call.settings.chat, "Refining notes")
            _Run(call, gate, task, result).refine_all(waiting)
    if failed := sum(source.status == "failed" for source in result.sources):
        first = next(source.error for source in result.sources if source.error)
        raise EchoNotesError(f"Notes that could not be refined: {failed}. {first}")


def settle(call: Call, others: list[Refined]) -> Maintenance:
    """What is left of a run when no note needs a model."""
    with _alone(call, result := Maintenance(sources=others)):
        return result


def undo(call: Call) -> Maintenance:
    with _alone(call, result := Maintenance()):
        result.pages = undo_last(call.vault, call.preview)
    return result


@contextmanager
def _alone(call: Call, result: Maintenance) -> Iterator[None]:
    result.preview = call.preview
    with holding(lock(lock_name(call.vault)), "another `maintain`"):
        call.vault.forget_files()
        try:
            yield
        finally:
            call.vault.forget_files()
            if not call.preview:
                tidy(call.vault, call.settings.upkeep)
            for name, found in check_links(call.vault, call.settings.upkeep):
                setattr(result, name, found)


class _Run:
    def __init__(self, call: Call, gate: Gate, task: CachedTask, result: Maintenance) -> None:
        self._call, self._vault, self._result = call, call.vault, result
        with_index(call.vault, lambda index: refresh(index, call.settings))
        self._pages, self._records = Pages(call.vault, call.settings.upkeep), Records(call.vault)
        self._private = private_files(call.vault, call.vault.files)
        cited = {page for path in self._private for page in self._pages.citing(path)}
        withheld = set() if call.settings.chat.row.is_embedded else self._private | cited
        self._drafter = Drafter(self._pages, call.settings.chat, gate, task, withheld)
        self._journal = Journal(call.vault)

    def refine_all(self, notes: list[RawNote]) -> None:
        for done, note in enumerate(notes):
            report("Refining notes", done, len(notes))
            earlier = self._records.earlier(note)
            seen = set(earlier.passages if earlier and not self._call.force else ())
            try:
                drafts, dropped = self._drafter.draft(note, seen)
            except DraftError as error:
                self._result.sources.append(_failed(self._vault, note.path, error))
                continue
            try:
                self._apply(note, earlier, drafts)
                outcome = Refined(path=note.path, status="refined", dropped=dropped)
            except (EchoNotesError, OSError) as error:
                outcome = _failed(self._vault, note.path, error)
            self._result.sources.append(outcome)
        report("Refining notes", len(notes), len(notes))

    def _apply(self, note: RawNote, earlier: Record | None, drafts: list[Draft]) -> None:
        pages, by_page = self._pages, defaultdict[str, list[Draft]](list)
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
        if not self._call.preview:
            record = Record(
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
                self._result.pages.append(described(path, before[path], after[path], kept))
        self._drafter.recent += changed

    def _own(self, note: RawNote, path: str) -> list[Point]:
        points = find_points(self._pages.texts.get(path, ""))
        return [point for point in points if self._pages.source_of(path, point) == note.path]

    def _is_stale(self, note: RawNote, point: Point, edited: bool = False) -> bool:
        return point.is_edited == edited and point.passage not in note.known

    def _patched(self, note: RawNote, path: str, new: list[Draft], quoted: set[str]) -> str | None:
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
        return None if text != before and is_spent(text) else text

    def _write(
        self, note: RawNote, record: Record, earlier: Record | None, texts: dict[str, str | None]
    ) -> None:
        vault, read = self._vault, self._pages.texts
        if RawNote.read(vault, note.path).revision != note.revision:
            raise ChangedError(note.path)
        if moved := [path for path in texts if current_text(vault, path) != read.get(path)]:
            for path in moved:
                self._pages.read(path)
            raise ChangedError(moved[0])
        patches = [Patch.between(path, read.get(path), text) for path, text in texts.items()]
        self._journal.save(Step(record=record, earlier=earlier, patches=patches))
        written = []
        try:
            for path, text in texts.items():
                swap(vault, path, read.get(path), text)
                written.append(path)
                if current_text(vault, path) != text:
                    raise ChangedError(path)
        except (EchoNotesError, OSError):
            for path in written:
                self._pages.read(path)
            raise
        write_stored(record.file(vault), record)
        if earlier and earlier.revision != record.revision:
            earlier.file(vault).unlink(missing_ok=True)
        note.checkpoints.clear()


def _failed(vault: Vault, path: str, error: Exception) -> Refined:
    message = worded(error, vault.root)
    named = message if message.startswith(f"{path}: ") else f"{path}: {message}"
    return Refined(path=path, status="failed", error=named)
