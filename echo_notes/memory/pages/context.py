"""Context packages: approved memory, filtered and cut to a budget, to hand to any agent."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import report
from echo_notes.core.strings import fingerprint
from echo_notes.memory.pages.lines import EntryFormatter
from echo_notes.memory.pages.page import CONTEXT_BLOCK, GeneratedPage
from echo_notes.memory.store.cache import column
from echo_notes.memory.store.claim import SubjectType
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import plugin_fingerprint, plugin_length
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.subjects import Subject, resolve, without_project_word
from echo_notes.vault.blocks import escape
from echo_notes.vault.dates import find_date
from echo_notes.vault.properties import Bare, Value, timestamp

DEFAULT_BUDGET = 12_000
BUDGETS = range(1_000, 20_000_001)


class Scope(NamedTuple):
    """An entry is in scope if it is about any of the projects or people, and said in the dates.

    With `until`, memory is as it stood at the end of that day.
    """

    projects: Sequence[str] = ()
    people: Sequence[str] = ()
    since: str | None = None
    until: str | None = None
    budget: int = DEFAULT_BUDGET
    include_private: bool = False


class ContextPackage(BaseModel):
    path: str | None
    """Relative to the vault. None for a preview."""
    text: str
    included: int
    omitted: int
    """Left out for the budget."""
    omitted_private: int


def make_context(store: MemoryStore, scope: Scope, preview: bool) -> ContextPackage:
    workspace, words = store.workspace, store.workspace.words["context"]
    scope = _checked(scope)
    if store.unread:
        raise EchoNotesError(
            f"No package was made, as it might hold withdrawn memory. {store.damage[0]}"
        )
    matching = shown_entries(store, scope)
    entries = [entry for entry in matching if scope.include_private or not entry.private]
    folder = workspace.path("contextPackagesDir")
    formatter = EntryFormatter(workspace, f"{folder}/package.md")
    texts = [formatter.entry(entry) for entry in entries]
    now, code = timestamp(), plugin_fingerprint(*map(str, scope), fingerprint(texts))
    dates = f"{scope.since or '…'} – {scope.until or '…'}"
    head = words["scope"].format(
        id=f"context-{code}",
        generated=now,
        project=escape(", ".join(scope.projects)) or words["any"],
        person=escape(", ".join(scope.people)) or words["any"],
        dates=dates if scope.since or scope.until else words["any"],
        budget=scope.budget,
    )
    withheld = len(matching) - len(entries)

    def body(listed: Sequence[str], included: int, omitted: int) -> str:
        counts = [words["included"].format(count=included), words["omitted"].format(count=omitted)]
        counts += [words["private"].format(count=withheld)] if withheld else []
        return "\n\n".join([head, "\n".join(listed), "\n".join(counts)])

    room = scope.budget - plugin_length(CONTEXT_BLOCK.write("", body([], len(texts), len(texts))))
    if room < 0:
        raise UsageError("The filters alone fill the budget. Raise --budget.")
    kept, is_private = [], False
    for entry, text in zip(entries, texts, strict=True):
        if (size := plugin_length(text) + 1) <= room:
            kept.append(text)
            room, is_private = room - size, is_private or entry.touches_private
    text = body(kept, len(kept), len(texts) - len(kept))
    path = f"{folder}/{words['file'].format(date=now[:10], code=code[:10])}"
    if not preview:
        properties: dict[str, Value] = {
            "echo_memory_type": Bare("context-package"),
            "echo_memory_context_id": Bare(f"context-{code}"),
            "created": Bare(now),
        }
        page = GeneratedPage(path, CONTEXT_BLOCK, workspace.words["titles"]["context"], properties)
        page.write(workspace, text, is_private)
    return ContextPackage(
        path=None if preview else path,
        text=text,
        included=len(kept),
        omitted=len(texts) - len(kept),
        omitted_private=withheld,
    )


def subject_keys(store: MemoryStore, projects: Sequence[str], people: Sequence[str]) -> set[str]:
    named: list[tuple[SubjectType, Sequence[str]]] = [("project", projects), ("person", people)]
    query = "SELECT DISTINCT json_extract(json, '$.subject') FROM entries JOIN rows USING (id)"
    unfiled = column(store.cache, f"{query} WHERE filed_by_meeting") if projects else []
    known, keys = {row.subject for row in store.rows.values() if not row.filed_by_meeting}, set()
    known |= {Subject("project", name).key for name in unfiled}
    for kind, names in named:
        for name in names:
            spellings = name, without_project_word(name)
            own = [resolve(store.workspace, store.aliases, Subject(kind, s)).key for s in spellings]
            keys.add(key := next((key for key in own if key in known), own[0]))
            if key not in known:
                report(f"Memory knows no {kind} {name}. `echo-notes memory names` lists the names.")
    return keys


def shown_entries(store: MemoryStore, scope: Scope) -> list[Entry]:
    """List the approved entries in scope that nothing hides, newest first."""
    keys = subject_keys(store, scope.projects, scope.people)
    found = []
    for entry in store.entries():
        if scope.until:
            _rewind(entry, scope.until)
        if not entry.is_shown or (keys and entry.subject_key not in keys):
            continue
        if not scope.include_private:
            entry.also_said = [said for said in entry.also_said if not said.private]
            entry.relations = [link for link in entry.relations if not link.other.private]
        days = (said.day for said in [entry, *entry.also_said])
        if any((scope.since or day) <= day <= (scope.until or day) for day in days):
            del entry.also_said[1:-1]  # the first and the last stay
            found.append(entry)
    return sorted(found, key=lambda entry: entry.last_said.order, reverse=True)


def known_on(store: MemoryStore, day: str | None) -> list[Entry]:
    """List approved entries said by that day, oldest first. `hidden` means superseded by then."""
    last, found = _day(day) or "9999", []
    for row in store.rows.values():
        if row.status == "approved" and (entry := store.entry(row.id)).first_said.day <= last:
            _rewind(entry, last)
            found.append(entry)
    return sorted(found, key=lambda entry: entry.first_said.order)


def _rewind(entry: Entry, day: str) -> None:
    """Drop from an entry what happened to it after that day."""
    entry.relations = [link for link in entry.relations if link.other.day <= day]
    entry.also_said = [said for said in entry.also_said if said.day <= day]
    entry.hidden = bool(entry.superseded_on)
    entry.done &= day >= date.today().isoformat()  # a tick has no date


def _checked(scope: Scope) -> Scope:
    if scope.budget not in BUDGETS:
        raise UsageError(f"Give a budget of {BUDGETS[0]:,} to {BUDGETS[-1]:,} characters.")
    since, until = _day(scope.since), _day(scope.until)
    if since and until and since > until:
        raise UsageError(f"The dates are reversed: {since} is after {until}. Swap them.")
    return scope._replace(
        projects=list(scope.projects), people=list(scope.people), since=since, until=until
    )


def _day(given: str | None) -> str | None:
    if given and not find_date(given):
        raise UsageError(f"{given}: Not a date. Write it as YYYY-MM-DD.")
    return (find_date(given or "") or "")[:10] or None
