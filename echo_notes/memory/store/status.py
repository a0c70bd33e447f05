"""Works out which entries are repeats, outdated, related or hidden by a relation. No I/O.

The result depends on when things were said, never on the order in which they were imported.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from echo_notes.core.strings import HAN, fingerprint, one_line
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.relations import HIDING, Relation, RelationType
from echo_notes.text.lexicon import fold
from echo_notes.text.terms import terms

# Signs that change a meaning stay: 1.5 is not 15, $5 not €5, and C++ not C#.
_TOKEN = re.compile(rf"[{HAN}]|-?\d+(?:[.,:/]\d+)*|[^\W\d{HAN}]+|[^\w\s!\"'(),.:;?\-–—“”、。]")
_EMPTY_WORDS = {"the", "again", "still", "just", "really", *"的了吧啊呢嘛"}
_HAN_PAIR = re.compile(f"(?=([{HAN}]{{2}}))")
_HAN_RUN = re.compile(f"[{HAN}]+")


class EntryRow(NamedTuple):
    """The fields of an entry that decide its status. The cache keeps them as a table."""

    id: str
    package: str
    assertion_id: str
    status: str
    subject: str
    """Its subject's key. If it is `filed_by_meeting`, that of the meeting's series."""
    filed_by_meeting: bool
    moment: str
    position: str
    value: str
    claim: str
    """Equal for entries that say the same about the same subject."""
    spot: str
    """Equal for what two extractions of one recording both proposed, even once corrected."""
    predicate: str
    words: str
    """The telling words of its value, with spaces between them."""
    recording_id: str
    extracted_at: str
    quote_is_gone: bool
    is_withdrawn: bool
    project: str = ""
    """The project of its meeting, folded as in `subject`. Empty if the meeting has none."""

    @property
    def key(self) -> str:
        """The name by which a relation knows this entry."""
        return f"{self.package}\n{self.assertion_id}"


class RelationRow(NamedTuple):
    """The fields of a relation that decide its effect."""

    id: str
    type: RelationType
    active: bool
    source: str
    target: str
    source_value: str
    target_value: str


@dataclass
class Effects:
    """What other entries and relations do to one entry."""

    hidden: bool = False
    outdated: bool = False
    repeat_of: str | None = None
    repeats: list[str] = field(default_factory=list)
    links: list[tuple[str, RelationType, bool, str]] = field(default_factory=list)
    """The relation's id and type, whether this is its source, and the other end."""

    @property
    def others(self) -> list[str]:
        return [*self.repeats, *(link[3] for link in self.links)]


def entry_row(entry: Entry, extracted_at: str) -> EntryRow:
    claim = _claim(entry.scope, entry.predicate, entry.value)
    original = _claim(*entry.proposed_as or (entry.scope, entry.predicate), entry.original_value)
    return EntryRow(
        id=entry.id,
        package=entry.candidate,
        assertion_id=entry.assertion_id,
        status=entry.status,
        subject=f"project:{normal_name(entry.series)}" if entry.series else entry.subject_key,
        filed_by_meeting=entry.filed_by_meeting,
        moment=entry.moment,
        position=entry.order,
        value=one_line(entry.value),
        claim=claim,
        spot=fingerprint(entry.recording_id, original),
        predicate=normal_name(entry.predicate),
        words=" ".join(sorted(_content_words(entry.value))),
        recording_id=entry.recording_id,
        extracted_at=extracted_at,
        quote_is_gone=entry.quote_is_gone and not entry.reopened,
        is_withdrawn=entry.is_withdrawn,
        project=normal_name(entry.project or ""),
    )


def relation_row(relation: Relation) -> RelationRow:
    source, target = relation.source, relation.target
    values = one_line(source.effective_value), one_line(target.effective_value)
    active = relation.status == "active"
    return RelationRow(relation.id, relation.type, active, source.key, target.key, *values)


def share_subject(first: EntryRow, second: EntryRow) -> bool:
    """Say whether two entries can be about one subject. An unnamed project may be any project."""
    both_projects = first.subject.startswith("project:") and second.subject.startswith("project:")
    either_unnamed = first.filed_by_meeting or second.filed_by_meeting
    return first.subject == second.subject or bool(both_projects and either_unnamed)


def ends_of(
    rows: Iterable[EntryRow], relations: list[RelationRow]
) -> Iterator[tuple[RelationRow, EntryRow, EntryRow]]:
    """Yield each relation whose two ends exist, with those ends."""
    by_key = {row.key: row for row in rows} if relations else {}
    for relation in relations:
        if (source := by_key.get(relation.source)) and (target := by_key.get(relation.target)):
            yield relation, source, target


def is_in_force(relation: RelationRow, source: EntryRow, target: EntryRow) -> bool:
    return (
        relation.active
        and source.status == target.status == "approved"
        and (source.value, target.value) == (relation.source_value, relation.target_value)
    )


def lapsed(
    rows: Iterable[EntryRow], relations: list[RelationRow]
) -> list[tuple[RelationRow, EntryRow, EntryRow]]:
    """List the relations that were confirmed for a value that one of their ends no longer has."""
    return [
        (relation, source, target)
        for relation, source, target in ends_of(rows, relations)
        if relation.active and source.status == target.status == "approved"
        if (source.value, target.value) != (relation.source_value, relation.target_value)
    ]


def find_effects(rows: list[EntryRow], relations: list[RelationRow]) -> dict[str, Effects]:
    """Return the effects by entry id, for the entries that have any."""
    found: defaultdict[str, Effects] = defaultdict(Effects)
    breaks: defaultdict[str, list[str]] = defaultdict(list)
    for relation, source, target in ends_of(rows, sorted(relations)):
        if is_in_force(relation, source, target):
            found[source.id].links.append((relation.id, relation.type, True, target.id))
            found[target.id].links.append((relation.id, relation.type, False, source.id))
            if relation.type in HIDING:
                found[target.id].hidden = True
                # Said again after it was replaced, it is news; so is the replacement, said
                # before the thing that it replaced.
                breaks[target.claim].append(max(source.moment, target.moment))
                if target.moment < source.moment:
                    breaks[source.claim].append(target.moment)
    for row in _outdated(rows):
        found[row.id].outdated = True
    current = [row for row in rows if row.id not in found or not found[row.id].outdated]
    for period in _periods(current, breaks):
        leader = min(period, key=lambda row: (_rank(row, found), row.position))
        for row in period:
            if row.status == "pending" and row is not leader:
                found[row.id].repeat_of = leader.id
                found[leader.id].repeats.append(row.id)
    return dict(found)


def _outdated(rows: list[EntryRow]) -> list[EntryRow]:
    """List the pending entries that were deleted from the minutes or replaced after an edit.

    An entry whose quote was edited away counts once its recording has been extracted again.
    """
    gone = [row for row in rows if row.quote_is_gone and row.status == "pending"]
    latest: dict[str, str] = {}
    for row in rows if gone else []:
        latest[row.recording_id] = max(row.extracted_at, latest.get(row.recording_id, ""))
    replaced = [row for row in gone if row.extracted_at < latest[row.recording_id]]
    return replaced + [row for row in rows if row.is_withdrawn]


def _periods(rows: list[EntryRow], breaks: dict[str, list[str]]) -> Iterator[list[EntryRow]]:
    """Group the entries that say the same, starting a new group where something replaced it."""
    reviewed = {row.spot: row.claim for row in rows if row.status != "pending"}
    alike: defaultdict[str, list[EntryRow]] = defaultdict(list)
    for row in rows:
        claim = reviewed.get(row.spot, row.claim) if row.status == "pending" else row.claim
        alike[claim].append(row)
    for claim, group in alike.items():
        if len(group) > 1:
            moments = sorted(breaks.get(claim, []))
            periods: defaultdict[int, list[EntryRow]] = defaultdict(list)
            for row in sorted(group, key=lambda row: row.position):
                periods[bisect_left(moments, row.moment)].append(row)
            yield from periods.values()


def _rank(row: EntryRow, found: dict[str, Effects]) -> int:
    if row.status == "approved":
        return int(row.id in found and found[row.id].hidden)
    return 2 if row.status == "rejected" else 3


def _claim(scope: str, predicate: str, value: str) -> str:
    return fingerprint(scope, _normal_tokens(predicate), _normal_tokens(value))


def _content_words(text: str) -> set[str]:
    # Pairs of characters stand in for Chinese words: loading a segmenter would slow each review.
    return {*terms(_HAN_RUN.sub(" ", text)), *_HAN_PAIR.findall(fold(text))}


def _normal_tokens(text: str) -> list[str]:
    tokens = _TOKEN.findall(fold(unicodedata.normalize("NFKC", text)))
    return [token for token in tokens if token not in _EMPTY_WORDS] or [text]
