"""Saves the user's decisions: reviews and relations."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, get_args

from echo_notes.core.errors import UsageError
from echo_notes.core.progress import report
from echo_notes.core.strings import one_line, well_formed
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.memory_store import SHORTEST_ID, MemoryStore
from echo_notes.memory.store.package import read_package
from echo_notes.memory.store.relations import Endpoint, Relations, RelationType, relation_id
from echo_notes.memory.store.reviews import Decision, Filing, Status, save_decisions
from echo_notes.memory.store.system_files import Dismissed
from echo_notes.memory.store.workspace import Workspace

MAX_VALUE_CHARACTERS = 24_000
MAX_NOTE_CHARACTERS = 4_000


class Verdict(NamedTuple):
    entry: Entry
    status: Status
    value: str | None = None
    note: str | None = None
    filing: Filing | None = None


def decide(store: MemoryStore, verdicts: Iterable[Verdict]) -> None:
    workspace = store.workspace
    by_package: defaultdict[str, list[Decision]] = defaultdict(list)
    for entry, status, value, note, filing in verdicts:
        if value is not None and not (value := _checked("value", value, MAX_VALUE_CHARACTERS)):
            raise UsageError("The corrected value is empty. Write one, or reject the candidate.")
        note = note and _checked("note", note, MAX_NOTE_CHARACTERS)
        # A pending value may have followed the minutes or the transcript. What was shown counts.
        shown = value or entry.value
        decision = Decision(entry.assertion_id, status, shown, note, entry.quote_is_gone, filing)
        by_package[entry.candidate].append(decision)
    before = {relation for relation, _, _ in store.lapsed_relations()}
    for path, decisions in by_package.items():
        save_decisions(workspace, path, read_package(workspace.vault, path), decisions)
        store.reload([path])
    for relation, source, target in store.lapsed_relations():
        if relation not in before:
            report(
                "A relation was confirmed for the former value, and has no effect now. If it still "
                f"holds, run `echo-notes memory relate {source.id} {relation.type} {target.id}`."
            )


def relate(
    store: MemoryStore, source: Entry, type: RelationType, target: Entry, note: str = ""
) -> str:
    """Confirm that `source` supersedes (or whichever) `target`, and return the relation's id."""
    if type not in get_args(RelationType):
        choices = ", ".join(get_args(RelationType))
        raise UsageError(f"There is no relation {type!r}. Choose from {choices}.")
    for entry in source, target:
        if entry.status != "approved":
            raise UsageError(f"{entry.id} is {entry.status}. Approve it before you relate it.")
    if source.id == target.id:
        raise UsageError("An entry cannot be related to itself. Choose another one.")
    # The plugin refuses a store in which the two ends name different subjects.
    named = target if source.filed_by_meeting else source
    ends = _endpoint(store, source, named), _endpoint(store, target, named)
    note = _checked("note", note, MAX_NOTE_CHARACTERS)
    store.workspace.change(Relations, lambda stored: stored.confirm(type, *ends, note))
    store.refresh()
    return relation_id(type, *ends)


def revoke(store: MemoryStore, given: str, note: str = "") -> str:
    start = given.strip().strip("`").lower().removeprefix("relation-")
    ids = [
        relation.id for relation in store.relations if relation.id.startswith(f"relation-{start}")
    ]
    if len(ids) != 1 or len(start) < SHORTEST_ID:
        raise UsageError(
            f"{given}: This is not the id of one relation. `echo-notes memory relate` lists them."
        )
    note = _checked("note", note, MAX_NOTE_CHARACTERS)
    store.workspace.change(Relations, lambda stored: stored.revoke(ids[0], note))
    store.refresh()
    return ids[0]


def dismiss(workspace: Workspace, later: str, earlier: str) -> None:
    """Never suggest a relation between these two entries again."""
    if (pair := (later, earlier)) not in workspace.read(Dismissed).pairs:
        workspace.change(Dismissed, lambda stored: stored.pairs.append(pair))


def undismiss(workspace: Workspace, first: str, second: str) -> None:
    """Let a relation between these two entries be suggested again."""

    def change(stored: Dismissed) -> None:
        stored.pairs = [pair for pair in stored.pairs if set(pair) != {first, second}]

    workspace.change(Dismissed, change)


def _endpoint(store: MemoryStore, entry: Entry, named: Entry) -> Endpoint:
    package = read_package(store.workspace.vault, entry.candidate)
    assertion = next(item for item in package.assertions if item.id == entry.assertion_id)
    return Endpoint(
        candidate_id=package.id,
        candidate_path=entry.candidate,
        review_path=entry.review,
        assertion_id=assertion.id,
        transcript_path=package.source.transcript_path,
        subject_type=named.subject_type,
        subject_name=named.subject,
        predicate=assertion.predicate,
        effective_value=entry.value,
        observed_at=assertion.observed_at,
    )


def _checked(what: str, text: str, limit: int) -> str:
    if len(text) > limit:
        raise UsageError(
            f"The {what} is longer than the limit of {limit:,} characters. Shorten it."
        )
    return one_line(well_formed(text))
