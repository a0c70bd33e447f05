"""The generated pages: how each one opens, and writing its block while all other text stays."""

import posixpath
import re
from typing import NamedTuple

from echo_notes.core.errors import about
from echo_notes.core.files import delete_file
from echo_notes.core.strings import splice
from echo_notes.core.writer import read_text, update
from echo_notes.memory.store.workspace import Workspace
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import Bare, Value, body_start, read_properties, write_properties

PROFILE_BLOCK = Block("echo-memory:managed")
MEETING_BLOCK = Block("echo-memory-meeting")
AGGREGATION_BLOCK = Block("echo-memory-aggregation:managed")
HOME_BLOCK = Block("echo-memory-home-aggregation")
CONTEXT_BLOCK = Block("echo-memory-context:managed")
INBOX_BLOCK = Block("echo-memory-inbox")
ACTIONS_BLOCK = Block("echo-memory-actions")
BLOCKS = (
    *(PROFILE_BLOCK, MEETING_BLOCK, AGGREGATION_BLOCK, HOME_BLOCK),
    *(CONTEXT_BLOCK, INBOX_BLOCK, ACTIONS_BLOCK),
)

_OPENING = re.compile(r"\s*(?:# .*)?\s*(?:## (?:Manual Notes|人工内容|人工补充))?\s*")
_EMPTY_FRONTMATTER = re.compile(r"\A(\ufeff?)---\r?\n---\r?\n")
_CODE = re.compile(r"(?:\.transcript)? [0-9a-f]{6,8}$")


class GeneratedPage(NamedTuple):
    path: str
    block: Block
    title: str
    properties: dict[str, Value] = {}
    introduction: str = ""
    has_manual_notes: bool = True

    def opening(self, workspace: Workspace) -> str:
        manual = workspace.words["manual"] if self.has_manual_notes else ""
        body = "\n\n".join(filter(None, [f"# {escape(self.title)}", self.introduction, manual]))
        return write_properties(f"\n{body}\n" if self.properties else f"{body}\n", self.properties)

    def filled(self, workspace: Workspace, text: str, body: str, private: bool) -> str:
        text = self.block.write(text or self.opening(workspace), body)
        flagged = write_properties(text, {HOLDS_PRIVATE_KEY: Bare("true") if private else None})
        return flagged if flagged == text else _EMPTY_FRONTMATTER.sub(r"\1", flagged)

    def write(self, workspace: Workspace, body: str, private: bool = False) -> None:
        file = workspace.vault.path(self.path)
        update(file, lambda text: self.filled(workspace, text, body, private))

    def clear(self, workspace: Workspace, body: str) -> None:
        """Remove the page, or only empty its block if the user has written in it."""
        file = workspace.vault.path(self.path)
        if not file.exists():
            return
        with about(file):
            rest = self.block.remove(text := read_text(file))
            added = read_properties(rest).keys() - {*self.properties, HOLDS_PRIVATE_KEY}
        if rest != text and not added and _OPENING.fullmatch(rest, body_start(rest)):
            delete_file(file)
        elif rest != text:
            self.write(workspace, body)


def with_strays(text: str, lines: list[str]) -> str:
    """Append to the page the lines that the user typed inside a block that was rewritten."""
    return splice(text, len(text), len(text), "\n".join(["", *lines, ""])) if lines else text


def page_title(path: str) -> str:
    """Return a page's name without the code that makes it unique."""
    return _CODE.sub("", posixpath.basename(path).removesuffix(".md"))
