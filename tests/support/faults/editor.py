"""The user, who goes on typing in the vault, and knows all that they typed."""

import re
from collections import Counter
from itertools import count

TYPED = re.compile(r"Typed by hand, line \d+\.\n")
_NOT_FOR_TYPING = re.compile(r"/99 System/|/02 Memory Candidates/.*(?<!\.review)\.md$|/\.")


class Editor:
    def __init__(self, root, random):
        self._root, self._random, self._numbers = root, random, count(1)
        self.typed = {}
        """The file of each line."""
        self.errands = []
        """Other edits that are due, such as ticks."""

    def edit(self, busy=None, spared=None):
        """`busy` is the file that the product is about to replace: the worst one to save now."""
        if self.errands:
            return self.errands.pop(0)()
        notes = sorted(
            path
            for path in self._root.rglob("*.md")
            if path != spared and not _NOT_FOR_TYPING.search(f"/{path.relative_to(self._root)}")
        )
        note = busy if busy in notes else self._random.choice(notes)
        line = f"Typed by hand, line {next(self._numbers)}.\n"
        text = note.read_bytes() + line.encode()
        if note == busy or self._random.random() < 0.5:  # in place, as Obsidian saves
            note.write_bytes(text)
        else:  # as Vim and sync clients do
            (swap := self._root / ".swap").write_bytes(text)
            swap.replace(note)
        self.typed[line] = note
        return None

    def delete(self, note):
        note.unlink()
        self.typed = {line: own for line, own in self.typed.items() if own != note}

    def finish_errands(self):
        while self.errands:
            self.edit()

    def losses(self):
        found = Counter(
            (line, note)
            for note in set(self.typed.values())
            if note.exists()
            for line in TYPED.findall(note.read_text())
        )
        return [
            f"{note.name} holds {line!r} {found[line, note]} times."
            for line, note in self.typed.items()
            if found[line, note] != 1
        ]
