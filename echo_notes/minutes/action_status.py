"""Which actions are closed. The boxes in the minutes are the truth.

What was last seen of them is stored too. It tells which of two templates' boxes was changed, and
whether the note has been replaced by an older copy.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from echo_notes.core.errors import about
from echo_notes.core.evidence import Evidence
from echo_notes.core.lines import Line
from echo_notes.core.locks import lock
from echo_notes.core.progress import report
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.writer import update
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.minutes.stored import read_analyses
from echo_notes.text.terms import overlap, terms
from echo_notes.vault.blocks import CANCELLED, TICKS
from echo_notes.vault.finding import ACTIONS_SUFFIX, base_of
from echo_notes.vault.properties import read_properties, write_properties
from echo_notes.vault.transcript_file import TranscriptFile

REVISION_KEY = "echo_ticks_revision"
_NEAR_S = 30


class _Ticks(Stored):
    closed: list[Line] = []
    reopened: list[Line] = []
    revision: int = 0


class _Box(NamedTuple):
    line: Line
    siblings: Sequence[Line]
    """The actions of its template."""
    at: int
    is_ticked: bool


def closes(mark: str) -> bool:
    """Whether a box's mark means done or cancelled. `/` and `>` mean begun or put off."""
    return mark in (*TICKS, CANCELLED)


def closed_path(file: TranscriptFile) -> str:
    return base_of(file.path) + ACTIONS_SUFFIX


def read_closed(file: TranscriptFile) -> list[Line]:
    return _read_ticks(file).closed


def sync_ticks(file: TranscriptFile, changes: Mapping[Line, bool] | None = None) -> list[Line]:
    """Take in the ticks of the minutes and then `changes`, and return the closed actions."""
    ticks = _Ticks()

    def change(text: str) -> str:
        nonlocal ticks
        shown, revision = ShownMinutes(file, text, saved), _revision(text)
        ticks = _updated_ticks(shown, before, changes or {})
        if ticks == before and revision >= before.revision:
            return text
        ticked = with_ticks(shown, ticks.closed)
        if revision < before.revision and ticked != text:
            report(f"{file.path} is an older copy. The ticks made since are put back.")
        ticks.revision = max(revision, before.revision + 1)
        return write_properties(ticked, {REVISION_KEY: ticks.revision})

    with lock("writer"), about(file.file):
        saved, before = read_analyses(file), _read_ticks(file)
        # The boxes first: after a kill, one that lagged behind would read as taken back.
        update(file.file, change, create=False)
        if ticks != before:
            write_stored(file.vault.path(closed_path(file)), ticks)
        return ticks.closed


def done_actions(shown: ShownMinutes) -> set[Line]:
    """What `sync_ticks` would find closed, without writing anything."""
    closed = _updated_ticks(shown, _read_ticks(shown.file), {}).closed
    return {line for own in shown.lines("actions").values() for line in closed_among(own, closed)}


def with_ticks(shown: ShownMinutes, closed: Sequence[Line]) -> str:
    """The note's text, with the boxes of exactly these actions ticked."""
    text = shown.text
    for box in _boxes(shown):
        if (is_done := box.line in closed_among(box.siblings, closed)) != box.is_ticked:
            text = text[: box.at] + ("x" if is_done else " ") + text[box.at + 1 :]
    return text


def distinct(by_template: Iterable[Sequence[Line]]) -> list[Line]:
    """The lines of several templates' minutes, with each point once."""
    lines: list[Line] = []
    for own in by_template:
        listed = {best_match(line, own) for line in lines}
        lines += [line for line in own if line not in listed]
    return lines


def closed_among(lines: Sequence[Line], closed: Iterable[Line]) -> set[Line]:
    return {line for action in closed if (line := best_match(action, lines))}


def best_match(action: Line, lines: Sequence[Line]) -> Line | None:
    """The line of another analysis that is the same action, however it is worded."""
    if action in lines:
        return action
    scores = {line: _likeness(action, line) for line in lines}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= 1 else None


def share_quote(first: Iterable[Evidence], second: Sequence[Evidence]) -> bool:
    return any(
        _is_near(one, other) and (one.quote in other.quote or other.quote in one.quote)
        for one in first
        for other in second
    )


def _likeness(first: Line, second: Line) -> float:
    """A score from shared quotes, words and nearness in time. From 1 on they are one action."""
    for owners in (first.owner_id, second.owner_id), (first.owner, second.owner):
        if all(owners):
            if owners[0] != owners[1] and first.text != second.text:
                return 0
            break
    is_near = any(_is_near(one, other) for one in first.evidence for other in second.evidence)
    words = 1.0 if first.text == second.text else overlap(terms(first.text), terms(second.text))
    return words + (1 if share_quote(first.evidence, second.evidence) else 0.25 if is_near else 0)


def _is_near(first: Evidence, second: Evidence) -> bool:
    return abs(first.start_s - second.start_s) < _NEAR_S


def _read_ticks(file: TranscriptFile) -> _Ticks:
    next_step = "Restore it, or remove it to go on with the ticks that the minutes show."
    return read_stored(file.vault.path(closed_path(file)), _Ticks, next_step) or _Ticks()


def _revision(text: str) -> int:
    written = str(read_properties(text).get(REVISION_KEY, ""))
    return int(written) if written.isdecimal() else 0


def _updated_ticks(shown: ShownMinutes, before: _Ticks, changes: Mapping[Line, bool]) -> _Ticks:
    """Apply the note's boxes, then `changes`. In an older copy, only unknown actions count."""
    is_older, boxes = _revision(shown.text) < before.revision, list(_boxes(shown))
    ticked = {}
    for box in boxes:
        was_closed = box.line in closed_among(box.siblings, before.closed)
        is_known = was_closed or box.line in closed_among(box.siblings, before.reopened)
        if box.is_ticked != was_closed and not (is_older and is_known):
            ticked[box.line] = box.is_ticked
    ticks, actions = before.model_copy(), shown.lines("actions").values()
    for line, is_done in {**ticked, **changes}.items():
        siblings = next((own for own in actions if line in own), [line])
        ticks.closed = [own for own in ticks.closed if best_match(own, siblings) != line]
        ticks.reopened = [own for own in ticks.reopened if best_match(own, siblings) != line]
        (ticks.closed if is_done else ticks.reopened).append(line)
    return ticks


def _boxes(shown: ShownMinutes) -> Iterator[_Box]:
    actions = shown.lines("actions")
    for key, entries in shown.by_template.items():
        for entry in entries:
            if entry.kind == "actions" and entry.line and (box := entry.item.box):
                at = entry.item.start + box.start("mark")
                yield _Box(entry.line, actions[key], at, closes(box["mark"]))
