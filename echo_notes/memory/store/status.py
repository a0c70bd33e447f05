"""How assertions bear on each other: repeats, relations in force, and what those hide. No I/O.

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


class Row(NamedTuple):
    """The little of an entry that is needed here."""

    id: str
    package: str
    assertion_id: str
    status: str
    subject: str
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


class Tie(NamedTuple):
    """The little of a relation that is needed here."""

    id: str
    type: RelationType
    active: bool
    source: str
    target: str
    source_value: str
    target_value: str


@dataclass
class Bearing:
    hidden: bool = False
    outdated: bool = False
    repeat_of: str | None = None
    repeats: list[str] = field(default_factory=list)
    links: list[tuple[str, RelationType, bool, str]] = field(default_factory=list)
    """The relation's id and type, whether this is its source, and the other end."""

    @property
    def others(self) -> list[str]:
        return [*self.repeats, *(link[3] for link in self.links)]


def row_of(entry: Entry, extracted_at: str) -> Row:
    # Meetings that name no project differ in their titles, and may still say the same.
    scope = "" if entry.filed_by_meeting else entry.subject_key
    claim, original = (
        fingerprint(scope, _gist(entry.predicate), _gist(value))
        for value in (entry.value, entry.original_value)
    )
    return Row(
        id=entry.id,
        package=entry.candidate,
        assertion_id=entry.assertion_id,
        status=entry.status,
        subject=entry.subject_key,
        filed_by_meeting=entry.filed_by_meeting,
        moment=entry.moment,
        position=entry.order,
        value=one_line(entry.value),
        claim=claim,
        spot=fingerprint(entry.recording_id, original),
        predicate=normal_name(entry.predicate),
        words=" ".join(sorted(_telling_words(entry.value))),
        recording_id=entry.recording_id,
        extracted_at=extracted_at,
        quote_is_gone=entry.quote_is_gone and not entry.reopened,
        is_withdrawn=entry.is_withdrawn,
    )


def tie_of(relation: Relation) -> Tie:
    source, target = relation.source, relation.target
    values = one_line(source.effective_value), one_line(target.effective_value)
    active = relation.status == "active"
    return Tie(relation.id, relation.type, active, source.key, target.key, *values)


def share_subject(first: Row, second: Row) -> bool:
    """A project that nobody named may be any project."""
    both_projects = first.subject.startswith("project:") and second.subject.startswith("project:")
    either_unnamed = first.filed_by_meeting or second.filed_by_meeting
    return first.subject == second.subject or bool(both_projects and either_unnamed)


def ends_of(rows: Iterable[Row], ties: list[Tie]) -> Iterator[tuple[Tie, Row, Row]]:
    """Each relation whose two ends exist."""
    by_key = {f"{row.package}\n{row.assertion_id}": row for row in rows} if ties else {}
    for tie in ties:
        if (source := by_key.get(tie.source)) and (target := by_key.get(tie.target)):
            yield tie, source, target


def is_in_force(tie: Tie, source: Row, target: Row) -> bool:
    return (
        tie.active
        and source.status == target.status == "approved"
        and (source.value, target.value) == (tie.source_value, tie.target_value)
        and share_subject(source, target)
    )


def lapsed(rows: Iterable[Row], ties: list[Tie]) -> list[tuple[Tie, Row, Row]]:
    """Relations that were confirmed for another value than one of their ends has now."""
    return [
        (tie, source, target)
        for tie, source, target in ends_of(rows, ties)
        if tie.active and source.status == target.status == "approved"
        if (source.value, target.value) != (tie.source_value, tie.target_value)
    ]


def weigh(rows: list[Row], ties: list[Tie]) -> dict[str, Bearing]:
    """By entry id, for those entries that another one bears on."""
    found: defaultdict[str, Bearing] = defaultdict(Bearing)
    breaks: defaultdict[str, list[str]] = defaultdict(list)
    for tie, source, target in ends_of(rows, sorted(ties)):
        if is_in_force(tie, source, target):
            found[source.id].links.append((tie.id, tie.type, True, target.id))
            found[target.id].links.append((tie.id, tie.type, False, source.id))
            if tie.type in HIDING:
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


def _outdated(rows: list[Row]) -> list[Row]:
    """Unreviewed ones that the user has deleted from the minutes, or whose quotes they have edited
    away, once that edit has been extracted."""
    gone = [row for row in rows if row.quote_is_gone and row.status == "pending"]
    latest: dict[str, str] = {}
    for row in rows if gone else []:
        latest[row.recording_id] = max(row.extracted_at, latest.get(row.recording_id, ""))
    replaced = [row for row in gone if row.extracted_at < latest[row.recording_id]]
    return replaced + [row for row in rows if row.is_withdrawn]


def _periods(rows: list[Row], breaks: dict[str, list[str]]) -> Iterator[list[Row]]:
    """Entries that say the same, with nothing in between that replaced it."""
    reviewed = {row.spot: row.claim for row in rows if row.status != "pending"}
    alike: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        alike[reviewed.get(row.spot, row.claim) if row.status == "pending" else row.claim].append(
            row
        )
    for claim, group in alike.items():
        if len(group) > 1:
            moments = sorted(breaks.get(claim, []))
            periods: defaultdict[int, list[Row]] = defaultdict(list)
            for row in sorted(group, key=lambda row: row.position):
                periods[bisect_left(moments, row.moment)].append(row)
            yield from periods.values()


def _rank(row: Row, found: dict[str, Bearing]) -> int:
    if row.status == "approved":
        return int(row.id in found and found[row.id].hidden)
    return 2 if row.status == "rejected" else 3


def _telling_words(text: str) -> set[str]:
    # Pairs of characters stand in for Chinese words: loading a segmenter would slow each review.
    return {*terms(_HAN_RUN.sub(" ", text)), *_HAN_PAIR.findall(fold(text))}


def _gist(text: str) -> list[str]:
    tokens = _TOKEN.findall(fold(unicodedata.normalize("NFKC", text)))
    return [token for token in tokens if token not in _EMPTY_WORDS] or [text]
