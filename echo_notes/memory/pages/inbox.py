"""The inbox page. Its ticks become decisions, and what is only half done survives a rewrite."""

from collections.abc import Iterator
from typing import cast

from echo_notes.core.errors import UsageError, about
from echo_notes.core.progress import report
from echo_notes.core.strings import one_line
from echo_notes.core.writer import read_text, update
from echo_notes.memory.pages.inbox_marks import PAIR_PREFIX, Marks, read_marks
from echo_notes.memory.pages.lines import INDENT, SHORT_ID, EntryFormatter, item
from echo_notes.memory.pages.page import INBOX_BLOCK, GeneratedPage, with_strays
from echo_notes.memory.pages.views import read_lines, sections
from echo_notes.memory.review.decisions import Verdict, decide, dismiss, relate
from echo_notes.memory.review.pairs import open_pairs
from echo_notes.memory.review.suggestions import Suggestion
from echo_notes.memory.store.cache import column
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.status import lapsed
from echo_notes.vault.blocks import bare_words, escape, same_typography

MOST_SUGGESTIONS = 30


class Inbox:
    def __init__(self, store: MemoryStore) -> None:
        self._store, self._workspace = store, store.workspace
        self._path, self._words = store.workspace.path("inbox"), store.workspace.words["inbox"]
        self._file = store.workspace.vault.path(self._path)
        query = "SELECT text FROM lines WHERE page = ?"
        self._as_written = set(column(store.cache, query, self._path))
        self._problems: list[str] = []
        self._answers: list[Marks] = []
        self._spent: set[str] = set()
        """Items whose ticks have counted, and must not count again after a reset."""

    def take_ticks(self) -> int:
        """Apply what is ticked, and say how many decisions that made."""
        with about(self._file):
            items, _ = self._read(read_text(self._file) if self._file.exists() else "")
        verdicts: dict[str, dict[str, Verdict]] = {}
        for marks in items:
            if marks.is_unclear:
                self._note_problem("other_mark", marks.id)
            elif (marks.keep or marks.reject) and (verdict := self._verdict(marks)):
                verdicts.setdefault(verdict.entry.candidate, {})[marks.text] = verdict
        taken = 0
        for of_one_package in verdicts.values():
            with self._store.noting_damage():
                decide(self._store, of_one_package.values())
                self._spent.update(of_one_package)
                taken += len(of_one_package)
        self._answers = [marks for marks in items if marks.choices]
        return taken + self.take_answers()

    def take_answers(self) -> int:
        """Confirm the ticked relations whose two ends are approved by now."""
        answers = self._answers
        self._answers = [marks for marks in answers if not self._answer(marks)]
        return len(answers) - len(self._answers)

    def write(self) -> None:
        store, words = self._store, self._words
        title = self._workspace.words["titles"]["inbox"]
        page = GeneratedPage(self._path, INBOX_BLOCK, title, has_manual_notes=False)
        lines, suggestions = read_lines(store, self._path), open_pairs(store)
        listed = [line.text.partition("\n")[0].rpartition("^")[2] for line in lines]

        def change(text: str) -> str:
            items, strays = self._read(text)
            by_id = {marks.id: marks for marks in items if marks.text not in self._spent}
            pending = [
                line._replace(text=self._redrawn(line.text, marks)) if marks else line
                for line, marks in zip(lines, map(by_id.get, listed), strict=True)
            ]
            pairs = list(self._pairs(suggestions, by_id))
            # What was marked on an item that cannot be read just now waits for it.
            gone = [marks for marks in items if marks.id not in listed and not marks.pair]
            waiting = [marks for marks in gone if self._is_waiting(marks)]
            kept = {marks.id for marks in waiting} | {pair_id for pair_id, _, _ in pairs}
            gone += [marks for marks in by_id.values() if marks.pair]
            strays += [
                line for marks in gone if marks.id not in kept for line in self._unsaved(marks)
            ]
            problems = [
                f"> - {escape(p)}" for p in [*self._problems, *store.damage, *store.conflicts]
            ]
            parts = [
                words["guide"],
                *(["\n".join([words["problems"], *problems])] if problems else []),
                *(marks.text for marks in waiting),
                *(sections(pending) or [words["empty"]]),
                *([words["suggestions"], words["suggestion_guide"]] if pairs else []),
                "\n".join(text for _, text, _ in pairs),
            ]
            private = any(line.private for line in lines) or any(private for *_, private in pairs)
            body = "\n\n".join(filter(None, parts))
            return with_strays(page.filled(self._workspace, text, body, private), strays)

        update(self._file, change)

    def _read(self, text: str) -> tuple[list[Marks], list[str]]:
        return read_marks(INBOX_BLOCK.read(text) or "", self._workspace.words, self._as_written)

    def _entry(self, entry_id: str) -> Entry | None:
        is_known = column(self._store.cache, "SELECT 1 FROM entries WHERE id = ?", entry_id)
        return self._store.stored(entry_id) if is_known else None

    def _verdict(self, marks: Marks) -> Verdict | None:
        if not (entry := self._entry(marks.id)):
            return None
        verdict = Verdict(entry, "approved" if marks.keep else "rejected", None, marks.note)
        if entry.status != "pending":
            # An old copy of the page has come back. The decision made since then stands.
            self._spent.add(marks.text)
            if entry.status != verdict.status:
                report(f"{entry.id} is ticked in the inbox, but stays {entry.status}.")
        elif marks.keep and marks.reject:
            self._note_problem("both_ticked", marks.id)
        elif marks.reject:
            return verdict
        elif not self._has_own_label(marks, entry):
            self._note_problem("label_changed", marks.id)
        elif not marks.value:
            self._note_problem("value_missing", marks.id)
        else:
            is_same = same_typography(marks.value) == same_typography(one_line(entry.value))
            return verdict._replace(value=None if is_same else marks.value)
        return None

    def _has_own_label(self, marks: Marks, entry: Entry) -> bool:
        """Say whether the label is unedited. Its subject may have been renamed meanwhile."""
        if bare_words(marks.label or "") == bare_words(f"{entry.subject} · {entry.predicate}"):
            return True
        start, end = f"- [ ] **{marks.label}**", f"^{entry.id}\n"
        return any(text.startswith(start) and end in text for text in self._as_written)

    def _answer(self, marks: Marks) -> bool:
        ends = [entry for entry in map(self._entry, marks.pair) if entry]
        if len(marks.choices) > 1:
            self._note_problem("several_ticked", marks.pair[0] if marks.pair else marks.id)
        elif marks.choices == ["unrelated"] and len(ends) == 2:
            dismiss(self._workspace, *marks.pair)
            return True
        elif [entry.status for entry in ends] == ["approved"] * 2 and self._is_open(marks.pair):
            type = cast("RelationType", marks.choices[0])
            try:
                relate(self._store, ends[0], type, ends[1], marks.note or "")
                self._spent.add(marks.text)
                return True
            except UsageError as error:
                self._report(f"{ends[0].id[:SHORT_ID]}: {error}")
        return False

    def _is_open(self, pair: list[str]) -> bool:
        """Whether both are still candidates for memory, and nothing is settled between them."""
        rows = [self._store.rows.get(entry_id) for entry_id in pair]
        keys = {row.key for row in rows if row and row.status != "rejected"}
        relations = [
            relation
            for relation in self._store.relations
            if relation.active and {relation.source, relation.target} == keys
        ]
        return len(keys) == 2 and (not relations or bool(lapsed(filter(None, rows), relations)))

    def _pairs(
        self, suggestions: list[Suggestion], by_id: dict[str, Marks]
    ) -> Iterator[tuple[str, str, bool]]:
        """Yield each suggestion's id, text and privacy. A ticked one stays until it is used."""
        suggestions = [s for s in suggestions if s.type in self._words["choices"]]
        shown = {f"{PAIR_PREFIX}{s.later}--{s.earlier}": s for s in suggestions[:MOST_SUGGESTIONS]}
        for marks in by_id.values():
            if {*marks.choices} - {"unrelated"} and self._is_open(marks.pair):
                shown.setdefault(marks.id, Suggestion(marks.pair[0], "supersedes", marks.pair[1]))
        formatter, words = EntryFormatter(self._workspace, self._path), self._words
        for pair_id, suggestion in shown.items():
            marks = by_id.get(pair_id, Marks(pair_id, ""))
            ends = [self._store.stored(end) for end in (suggestion.later, suggestion.earlier)]
            later, earlier = (
                f"{formatter.statement(end)} ({formatter.link(end.transcript, end.day)})"
                for end in ends
            )
            boxes = [
                f"[{'x' if key in marks.choices else ' '}] {words['choices'][key]}"
                for key in sorted(words["choices"], key=lambda key: key != suggestion.type)
            ]
            details = [
                words["earlier"].format(statement=earlier),
                *boxes,
                *map(escape, marks.notes),
            ]
            head = f"{words['later'].format(statement=later)} ^{pair_id}"
            yield pair_id, item(head, details), any(end.private for end in ends)

    def _redrawn(self, text: str, marks: Marks) -> str:
        """Copy the user's unfinished edits onto a freshly rendered item."""
        if marks.keep or marks.reject or marks.is_unclear:
            return marks.text
        head, _, details = text.partition("\n")
        if marks.value:
            label = head[: head.index("**" + self._workspace.words["colon"], 8)]
            head = f"{label}**{self._workspace.words['colon']}{escape(marks.value)} ^{marks.id}"
        return "\n".join([head, details, *(INDENT + escape(note) for note in marks.notes)])

    def _is_waiting(self, marks: Marks) -> bool:
        is_marked = marks.keep or marks.reject or marks.notes
        entry = self._entry(marks.id)
        return bool(is_marked and (not entry or (entry.status == "pending" and marks.keep)))

    def _unsaved(self, marks: Marks) -> list[str]:
        """Return what the user typed on an item that was decided elsewhere."""
        if marks.pair:
            return [f"- {marks.pair[0][:SHORT_ID]}: {escape(marks.note)}"] if marks.note else []
        if not (entry := self._entry(marks.id)):
            return []
        saved = {"", *map(bare_words, [entry.value, entry.original_value, entry.note])}
        typed = (
            words for words in (marks.value, marks.note or "") if bare_words(words) not in saved
        )
        return [f"- {entry.id[:SHORT_ID]}: {escape(words)}" for words in typed]

    def _note_problem(self, key: str, entry_id: str) -> None:
        self._report(self._words[key].format(id=entry_id[:SHORT_ID]))

    def _report(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.append(problem)
            report(f"{self._path}: {problem}")
