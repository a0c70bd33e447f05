"""Reads what the user has done in the inbox: ticks, corrections and notes. No I/O."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Any

from echo_notes.core.strings import one_line
from echo_notes.vault.blocks import BOLD, CANCELLED, TICKS, bare_words, unescape

PAIR_PREFIX = "pair--"
_ITEM_START = re.compile(r"\n(?=[-*+] |#+ |> \[!)")
_BULLET = re.compile(r"\s*(?:[-*+]\s+)?(?:\[(?P<mark>.?)\]\s*)?(?P<text>.*)")
# Its length tells an id from `x^2`, and from the one that Obsidian gives a line of the user's.
_ID = re.compile(r"(?<!\\)\^([A-Za-z0-9-]{20,})(?!\S)")
_STATEMENT = re.compile(rf"{BOLD}\s*[:：]?(?P<value>.*)")
# The Tasks plugin dates what is ticked or cancelled.
_DONE_DATE = re.compile(r"(?<!\s)\s*[✅❌] ?\d{4}-\d\d-\d\d")
_OWN_HEADING = re.compile(r"## (?=.*[\])]$).* · \[.*")
_QUOTE = re.compile(r"[“\"].*[”\"](?: — .*)?")
_CITED = re.compile(r"(?:[\])]|\d:\d\d)$")


@dataclass
class Marks:
    """What the user has ticked and typed on one item of the inbox."""

    id: str
    text: str
    keep: bool = False
    reject: bool = False
    is_unclear: bool = False
    """A box has a mark such as `?` or `>`."""
    label: str | None = None
    value: str = ""
    notes: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    """The ticked answers to a suggested relation."""

    @property
    def note(self) -> str | None:
        return one_line(" ".join(self.notes)) or None

    @property
    def pair(self) -> list[str]:
        """For a suggested relation, the ids of its later and its earlier end."""
        return self.id.split("--")[1:] if self.id.startswith(PAIR_PREFIX) else []


def read_marks(
    body: str, words: dict[str, Any], untouched: Container[str] = ()
) -> tuple[list[Marks], list[str]]:
    """Parse the items that are not among `untouched`, and collect lines that belong to no item."""
    items, strays = [], []
    inbox = words["inbox"]
    own_lines = {
        bare_words(inbox[key]) for key in ("guide", "empty", "suggestions", "suggestion_guide")
    }
    problems = re.compile(rf"{re.escape(inbox['problems'])}(?:\s*\n> - .*)*")
    for chunk in map(str.strip, _ITEM_START.split(body)):
        if chunk in untouched:
            continue
        chunk = problems.sub("", chunk)
        for lines in _items(chunk):
            if ids := _ID.findall(lines[0]):
                items.append(_read_item(ids[-1].lower(), lines, words))
            else:
                own = (
                    _OWN_HEADING.fullmatch(line) or bare_words(line) in own_lines
                    for line in map(str.strip, lines)
                )
                strays += [line for line, is_own in zip(lines, own, strict=True) if not is_own]
    return items, strays


def _items(chunk: str) -> Iterator[list[str]]:
    """Split lines into items. An editor may have indented one, or pushed its id to a new line."""
    lines: list[str] = []
    for line in filter(str.strip, chunk.split("\n")):
        if lines and _ID.search(line):
            if _ID.search(lines[0]) or re.search(BOLD, line):
                yield lines
            else:
                line = " ".join([*lines, line.strip()])
            lines = []
        lines.append(line)
    if lines:
        yield lines


def _read_item(item_id: str, lines: list[str], words: dict[str, Any]) -> Marks:
    marks = Marks(item_id, "\n".join(lines))
    mark, head = _read_bullet(re.sub(rf"\^{item_id}", "", lines[0], flags=re.IGNORECASE))
    marks.keep, marks.reject = mark in TICKS, mark == CANCELLED
    marks.is_unclear = bool(mark) and not (marks.keep or marks.reject)
    statement = _STATEMENT.fullmatch(head)
    marks.label = one_line(statement["label"]) if statement else None
    marks.value = one_line(unescape(statement["value"] if statement else head))
    inbox = words["inbox"]
    choices = {label.casefold(): key for key, label in inbox["choices"].items()}
    own = (inbox["earlier"] if marks.pair else words["entry"]["again"]).partition("{")[0]
    details = [_read_bullet(line.replace(inbox["reopened"], "")) for line in lines[1:]]
    # One quote is ours, and any other is the user's.
    quotes = [detail for detail in details if _QUOTE.fullmatch(detail[1])]
    if quotes and not marks.pair:
        details.remove(max(quotes, key=lambda quote: bool(_CITED.search(quote[1]))))
    for mark, text in details:
        if text.casefold().startswith(inbox["reject"].casefold()) and mark is not None:
            marks.reject |= mark in TICKS
            marks.is_unclear |= bool(mark) and mark not in TICKS
            text = text[len(inbox["reject"]) :].strip(" :：,，-")
        elif marks.pair and mark is not None and text.casefold() in choices:
            marks.choices += [choices[text.casefold()]] if mark in TICKS else []
            continue
        elif text.startswith(own) and _CITED.search(text):
            continue
        marks.notes += [unescape(text)] if text else []
    return marks


def _read_bullet(line: str) -> tuple[str | None, str]:
    """Return a line's checkbox mark, which is None without a box, and its text."""
    bullet = _BULLET.match(_DONE_DATE.sub("", line))
    assert bullet
    return bullet["mark"] and bullet["mark"].strip(), bullet["text"].strip()
