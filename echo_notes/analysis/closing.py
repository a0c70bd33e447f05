"""Which actions in a transcript's minutes are closed, kept so that new minutes keep the ticks."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from echo_notes.analysis.builtin.terms import overlap, terms
from echo_notes.analysis.minutes import Line
from echo_notes.errors import about
from echo_notes.evidence import Evidence
from echo_notes.home import lock
from echo_notes.stored import Stored, read_stored, write_stored
from echo_notes.vault.blocks import CANCELLED, TICKS, Block, escape
from echo_notes.vault.finding import ACTIONS_SUFFIX, base_of
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.writer import read_text, update

Actions = Mapping[Block, Sequence[Line]]
"""The action lines of each template's minutes."""

_Marks = Mapping[tuple[Block, Line], bool]

_BOX = re.compile(r"^[-*+] +\[(?P<mark>.)\] +(?P<text>.*)", re.MULTILINE)
_NEAR_S = 30


class _Closed(Stored):
    closed: list[Line]


def closes(mark: str) -> bool:
    """Done or cancelled. Marks such as `/` and `>` mean begun or put off."""
    return mark in (*TICKS, CANCELLED)


def closed_path(file: TranscriptFile) -> str:
    return base_of(file.path) + ACTIONS_SUFFIX


def read_closed(file: TranscriptFile) -> list[Line]:
    next_step = "Restore it, or remove it to go on with the ticks that the minutes show."
    saved = read_stored(file.vault.path(closed_path(file)), _Closed, next_step)
    return saved.closed if saved else []


def settle(
    file: TranscriptFile, actions: Actions, changes: Mapping[Line, bool] | None = None
) -> list[Line]:
    """Take in the ticks of the minutes and then `changes`, and return the closed actions."""
    with lock("writer"), about(file.file):
        closed = before = read_closed(file)
        shown = {block: closed_among(lines, closed) for block, lines in actions.items()}
        seen = _marks(read_text(file.file), actions)
        ticks = {
            line: is_ticked
            for (block, line), is_ticked in seen.items()
            if is_ticked != (line in shown[block])
        }
        for line, is_done in {**ticks, **(changes or {})}.items():
            siblings = next(lines for lines in actions.values() if line in lines)
            closed = [action for action in closed if best_match(action, siblings) != line]
            closed += [line] if is_done else []
        if closed != before:
            # The boxes first: after a kill, one that lagged behind would read as taken back.
            update(file.file, lambda text: with_ticks(text, actions, closed, seen), create=False)
            write_stored(file.vault.path(closed_path(file)), _Closed(closed=closed))
        return closed


def done_actions(file: TranscriptFile, actions: Actions) -> set[Line]:
    """What `settle` would find closed, without writing anything."""
    closed = read_closed(file)
    states = {line: True for lines in actions.values() for line in closed_among(lines, closed)}
    states |= {line: closes(box["mark"]) for _, line, box in _boxes(read_text(file.file), actions)}
    done = [line for line, is_done in states.items() if is_done]
    return {line for lines in actions.values() for line in closed_among(lines, done)}


def with_ticks(
    text: str, actions: Actions, closed: Sequence[Line], seen: _Marks | None = None
) -> str:
    """A box that the user has changed since it was `seen` stays, and counts next time."""
    shown = {block: closed_among(lines, closed) for block, lines in actions.items()}
    for block, line, box in list(_boxes(text, actions)):
        is_ticked, is_done = closes(box["mark"]), line in shown[block]
        if is_done != is_ticked == (seen or {}).get((block, line), is_ticked):
            text = text[: box.start("mark")] + ("x" if is_done else " ") + text[box.end("mark") :]
    return text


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
    """From 1 on they are one action: by their quote, or by their words and where they stand."""
    for owners in (first.owner_id, second.owner_id), (first.owner, second.owner):
        if all(owners):
            if owners[0] != owners[1] and first.text != second.text:
                return 0
            break
    is_near = any(_is_near(one, other) for one in first.evidence for other in second.evidence)
    words = 1.0 if first.text == second.text else overlap(terms(first.text), terms(second.text))
    return words + 0.25 * is_near + 0.75 * share_quote(first.evidence, second.evidence)


def _is_near(first: Evidence, second: Evidence) -> bool:
    return abs(first.start_s - second.start_s) < _NEAR_S


def _marks(text: str, actions: Actions) -> _Marks:
    return {(block, line): closes(box["mark"]) for block, line, box in _boxes(text, actions)}


def _boxes(text: str, actions: Actions) -> Iterator[tuple[Block, Line, re.Match[str]]]:
    """Each action's checkbox: by its words, and by its place if the user has reworded it."""
    for block, lines in actions.items():
        boxes = list(_BOX.finditer(text, *(block.span(text) or (0, 0))))
        reworded = []
        for line in sorted(lines, key=lambda line: -len(line.text)):
            words = escape(line.text)
            if box := next((box for box in boxes if words in box["text"]), None):
                boxes.remove(box)
                yield block, line, box
            else:
                reworded.append(line)
        if len(reworded) == len(boxes):
            for line, box in zip(sorted(reworded, key=lines.index), boxes, strict=True):
                yield block, line, box
