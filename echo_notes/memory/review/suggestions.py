"""Pairs of assertions that are likely to be related. Only the user confirms one."""

from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.core.wording import wording
from echo_notes.memory.store.cache import remembered
from echo_notes.memory.store.ledger import Ledger
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.status import Row, ends_of, lapsed, share_subject
from echo_notes.memory.store.workspace import RESTORE, Workspace

# Each assertion is compared with the latest few that share a word, which keeps the work linear.
_COMPARED_PER_WORD = 4
_LEAST_SHARED_WORDS = 3
_LEAST_OVERLAP = 0.6


class Suggestion(NamedTuple):
    later: str
    type: RelationType
    earlier: str


class Dismissed(Stored):
    pairs: list[tuple[str, str]]


def suggest(ledger: Ledger) -> list[Suggestion]:
    """Relations that a correction has ended; then new pairs, latest first."""
    rows = [
        row
        for row in ledger.rows.values()
        if ledger.standing(row) in ("pending", "approved") and not ledger.bearing(row.id).hidden
    ]
    rows.sort(key=lambda row: row.position)
    made_from = fingerprint([(row.position, row.claim, row.subject) for row in rows])
    found = remembered(ledger.cache, "suggestions", made_from, lambda: list(_find(rows)))
    related = ends_of(ledger.rows.values(), ledger.ties)
    settled = {frozenset((source.id, target.id)) for _, source, target in related}
    dismissed = set(map(frozenset, _read_dismissed(ledger.workspace).pairs))
    again = [
        Suggestion(source.id, tie.type, target.id)
        for tie, source, target in lapsed(ledger.rows.values(), ledger.ties)
    ]
    new = [Suggestion(*pair) for pair in reversed(found) if frozenset(pair[::2]) not in settled]
    return [pair for pair in again + new if frozenset(pair[::2]) not in dismissed]


def dismiss(workspace: Workspace, later: str, earlier: str) -> None:
    pairs = dict.fromkeys([*_read_dismissed(workspace).pairs, (later, earlier)])
    write_stored(_dismissed_file(workspace), Dismissed(pairs=list(pairs)))
    workspace.reconcile()


def _find(rows: list[Row]) -> Iterator[Suggestion]:
    broad = {
        name for language in ("en", "zh") for name in wording("memory", language)["inbox"]["broad"]
    }
    words = {row.id: set(row.words.split()) for row in rows}
    seen: defaultdict[tuple[str, str], deque[Row]]
    seen = defaultdict(lambda: deque(maxlen=_COMPARED_PER_WORD))
    for row in rows:
        keys, own = [f"={row.predicate}", *words[row.id]], words[row.id]
        is_project = row.subject.startswith("project:")
        # A project that nobody named may be any project.
        looks_in = [row.subject, *(["any" if row.filed_by_meeting else "unnamed"] * is_project)]
        stands_in = [row.subject, *["any"] * is_project, *["unnamed"] * row.filed_by_meeting]
        others = {o.id: o for scope in looks_in for key in keys for o in seen.get((scope, key), ())}
        likely = [
            (same_matter, other.subject == row.subject, other.position, other)
            for other in others.values()
            if other.recording_id != row.recording_id and other.claim != row.claim
            for same_matter in [other.predicate == row.predicate and row.predicate not in broad]
            if (same_matter or _say_much_the_same(own, words[other.id]))
            and share_subject(row, other)
        ]
        if likely:
            same_matter, *_, other = max(likely)
            replaces = same_matter and not words[other.id] < own
            is_at_once = other.moment == row.moment
            type: RelationType = "conflicts" if is_at_once else "supersedes"
            yield Suggestion(row.id, type if replaces else "supplements", other.id)
        for scope in stands_in:
            for key in keys:
                seen[scope, key].append(row)


def _say_much_the_same(first: set[str], second: set[str]) -> bool:
    least = max(_LEAST_SHARED_WORDS, _LEAST_OVERLAP * min(len(first), len(second)))
    return len(first & second) >= least


def _dismissed_file(workspace: Workspace) -> Path:
    return workspace.vault.path(workspace.system_path("echo-memory-unrelated.json"))


def _read_dismissed(workspace: Workspace) -> Dismissed:
    return read_stored(_dismissed_file(workspace), Dismissed, RESTORE) or Dismissed(pairs=[])
