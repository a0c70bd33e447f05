"""Pairs of assertions that are likely to be related. Only the user confirms one."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from echo_notes.core.strings import fingerprint
from echo_notes.core.wording import LANGUAGES, wording
from echo_notes.memory.store.cache import memoised
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.status import EntryRow, ends_of
from echo_notes.memory.store.system_files import Compared, Dismissed

# Each assertion is compared with the latest few that share a word, which keeps the work linear.
_COMPARED_PER_WORD = 4
_LEAST_SHARED_WORDS = 3
_LEAST_OVERLAP = 0.6


class Suggestion(NamedTuple):
    later: str
    type: RelationType
    earlier: str


def suggest(store: MemoryStore) -> list[Suggestion]:
    """Suggest the relations that a correction has ended, then new pairs, latest first."""
    rows = current_rows(store)
    made_from = fingerprint([(row.position, row.claim, row.subject, row.project) for row in rows])
    by_words = memoised(store.cache, "suggestions", made_from, lambda: list(_find(rows)))
    found = _with_comparisons(rows, by_words, store.workspace.read(Compared))
    related = ends_of(store.rows.values(), store.relations)
    settled = {frozenset((source.id, target.id)) for _, source, target in related}
    dismissed = set(map(frozenset, store.workspace.read(Dismissed).pairs))
    again = [
        Suggestion(source.id, relation.type, target.id)
        for relation, source, target in store.lapsed_relations()
    ]
    new = [pair for pair in reversed(found) if frozenset(pair[::2]) not in settled]
    return [pair for pair in again + new if frozenset(pair[::2]) not in dismissed]


def current_rows(store: MemoryStore) -> list[EntryRow]:
    """List the entries that are pending or hold, in spoken order."""
    rows = (row for row in store.rows.values() if store.status_of(row) in ("pending", "approved"))
    current = (row for row in rows if not store.effects_on(row.id).hidden)
    return sorted(current, key=lambda row: row.position)


def may_relate(later: EntryRow, earlier: EntryRow) -> bool:
    """Say whether two entries are news about one subject, within one project."""
    is_across = later.project and earlier.project and later.project != earlier.project
    # What the user adds by hand has one source, and only its time sets it apart.
    is_apart = (later.recording_id, later.moment) != (earlier.recording_id, earlier.moment)
    is_news = is_apart and later.claim != earlier.claim
    is_named = later.subject.startswith("project:")
    return later.subject == earlier.subject and is_news and (is_named or not is_across)


def _with_comparisons(
    rows: list[EntryRow], by_words: list[Suggestion], compared: Compared
) -> list[Suggestion]:
    """Where a model has looked at an entry, its word counts. Shared words decide the rest."""
    by_id, guessed = {row.id: row for row in rows}, {pair[0]: pair for pair in by_words}
    found = []
    for row in rows:
        if not (own := compared.entries.get(row.id)):
            found += [Suggestion(*guessed[row.id])] if row.id in guessed else []
        elif own.type and own.earlier in by_id and may_relate(row, by_id[own.earlier]):
            found.append(Suggestion(row.id, own.type, own.earlier))
    return found


def _find(rows: list[EntryRow]) -> Iterator[Suggestion]:
    broad = {name for code in LANGUAGES for name in wording("memory", code)["inbox"]["broad"]}
    words = {row.id: set(row.words.split()) for row in rows}
    seen: defaultdict[tuple[str, str], deque[EntryRow]]
    seen = defaultdict(lambda: deque(maxlen=_COMPARED_PER_WORD))
    for row in rows:
        keys, own = [f"={row.predicate}", *words[row.id]], words[row.id]
        others = {other.id: other for key in keys for other in seen.get((row.subject, key), ())}
        likely = [
            (same_matter, other.position, other)
            for other in others.values()
            for same_matter in [other.predicate == row.predicate and row.predicate not in broad]
            if (same_matter or _say_much_the_same(own, words[other.id])) and may_relate(row, other)
        ]
        if likely:
            same_matter, _, other = max(likely)
            replaces = same_matter and not words[other.id] < own
            is_at_once = other.moment == row.moment
            type: RelationType = "conflicts" if is_at_once else "supersedes"
            yield Suggestion(row.id, type if replaces else "supplements", other.id)
        for key in keys:
            seen[row.subject, key].append(row)


def _say_much_the_same(first: set[str], second: set[str]) -> bool:
    least = max(_LEAST_SHARED_WORDS, _LEAST_OVERLAP * min(len(first), len(second)))
    return len(first & second) >= least
