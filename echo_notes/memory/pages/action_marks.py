"""Reads what the user has done on the actions page: marks, notes and lines of their own. No I/O."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from echo_notes.memory.pages.lines import INDENT
from echo_notes.minutes.action_status import closes
from echo_notes.vault.blocks import bare_words

# The id ends in the state that was written, so that a box which differs from it is the user's.
BOX = re.compile(
    r"^\s*[-*+] +\[(?P<mark>.?)\](?P<text>.*)\^(?P<key>\w+-\d+-\w+)-(?P<state>open|done)\b",
    re.MULTILINE,
)
_DAY = re.compile(r"^\d{4}-\d\d-\d\d · ")


@dataclass
class Addition:
    mark: str = " "
    text: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def open_mark(self) -> str:
        return " " if closes(self.mark) else self.mark or " "

    def lines_below(self, written: str) -> list[str]:
        """Return the notes, led by the user's wording of the action if it is not the `written`."""
        typed, own = (
            _DAY.sub("", text.rsplit(" — ", 1)[0].strip()) for text in (self.text, written)
        )
        return [
            *([INDENT + typed] if bare_words(typed) not in ("", bare_words(own)) else []),
            *self.notes,
        ]


class Additions(NamedTuple):
    items: dict[str, Addition]
    strays: list[str]


def read_additions(body: str, words: dict[str, str]) -> Additions:
    own = {bare_words(words[key]) for key in ("guide", "open", "done", "empty")}
    lines = [line.rstrip() for line in body.split("\n") if line.strip()]
    found, above = Additions({}, []), None
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if box := BOX.match(line):
            above = found.items[box["key"]] = Addition(box["mark"], box["text"])
        elif above and line[0].isspace():
            above.notes.append(line)
        else:
            above, is_owner = None, line.startswith("### ") and BOX.match(following)
            found.strays.extend([] if is_owner or bare_words(line) in own else [line])
    return found
