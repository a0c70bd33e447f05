"""Marked blocks in a note's text, and text that is safe to put in them. No I/O."""

import re
from dataclasses import dataclass

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import fingerprint, one_line, splice

TICKS, CANCELLED = ("x", "X", "✓", "✔", "√"), "-"
"""Marks in a checkbox."""
BOLD = r"(?P<sign>\*\*|__)(?P<label>(?:(?!(?P=sign))[^\\\n]|\\.){1,600})(?P=sign)"
"""A pattern for strong text. Linters turn one of its two forms into the other."""
_MARKUP = re.compile(
    r"[\\`*\[\]<]"
    r"|(?<=<)[!%]"  # the plugin and Templater find their marks even behind a backslash
    r"|(?<=%)%|%(?=%)|(?<==)=|(?<=~)~|(?<=:):"
    r"|(?<![^\W_])_|_(?![^\W_])"
    r"|(?:(?<![!-~])#|(?<!\S)\^)(?=\S)|&(?=#?\w+;)|\$(?!\d)"
    r"|^[#>+~|=-]"
)
_LIST_NUMBER = re.compile(r"^\d{1,9}(?=[.)](?: |$))")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_TARGET = re.compile(r"\[\[[^\[\]|]*\||\]\([^()]*\)")
_WORD = re.compile(r"\d[\d.,:]*\d|[^\W_]+|[%$€£¥]")
_PLAIN_SIGNS = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "…": "..."})
_SEAL = re.compile(r"^<!-- echo-notes-seal:1 text=(\w+) input=(\w+) -->$\n?", re.MULTILINE)
_TICK = re.compile(r"^- \[[^ \]]\] | ✅ \d{4}-\d\d-\d\d$", re.MULTILINE)
_CITED_FILE = re.compile(
    r"\[\[[^\[\]#|\n]+(?=#t=)|\]\([^()#\n]+(?=#t=)"
    r"|\[\[[^\[\]#|\n]*(?=#\^[\w-]+\|\d+:\d\d)|(?<=:\d\d)\]\([^()#\n]*(?=#\^)"
)


def escape(text: str) -> str:
    """Return one line of Markdown that shows `text` as it is: no link, tag, comment or marker."""
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", one_line(text)))


def unescape(markdown: str) -> str:
    return _ESCAPED.sub(r"\1", markdown)


def bare_words(markdown: str) -> str:
    """Keep only the words and figures, which neither a linter nor a moved file changes."""
    return " ".join(_WORD.findall(unescape(_TARGET.sub(" ", markdown))))


def same_typography(text: str) -> str:
    """Normalise the quotes and ellipses that linters change."""
    return text.translate(_PLAIN_SIGNS)


def appended(text: str, new: str) -> str:
    """Add `new` at the end, after an empty line."""
    ending = text[-4:].replace("\r", "")
    gap = "\n" * (2 - min(2, len(ending) - len(ending.rstrip("\n"))))
    return splice(text, len(text), len(text), gap + new if text.strip("\ufeff") else new)


@dataclass(frozen=True)
class Block:
    """The part of a note between `<!-- name:start key -->` and `<!-- name:end key -->`."""

    name: str
    key: str = ""

    def marker(self, edge: str) -> str:
        return f"<!-- {self.name}:{edge} {self.key}".rstrip() + " -->"

    def span(self, text: str) -> tuple[int, int] | None:
        """Offsets of the block with its markers, or None if the note has neither marker."""
        start, end = self.marker("start"), self.marker("end")
        counts = text.count(start), text.count(end)
        if counts == (0, 0):
            return None
        if counts != (1, 1) or text.index(start) > text.index(end):
            raise EchoNotesError(
                f"Broken markers: it needs one {start} and, after it, one {end}, but has "
                f"{counts[0]} and {counts[1]}. Mend them and run the command again."
            )
        return text.index(start), text.index(end) + len(end)

    def read(self, text: str) -> str | None:
        """The body, with LF line endings."""
        if not (span := self.span(text)):
            return None
        body = text[span[0] + len(self.marker("start")) : span[1] - len(self.marker("end"))]
        return body.replace("\r\n", "\n").replace("\r", "\n").strip("\n")

    def write(self, text: str, body: str, before: int | None = None) -> str:
        """Replace the body. A new block goes at the offset `before`, or else at the end."""
        if self.marker("start") in body or self.marker("end") in body:
            raise EchoNotesError(
                f"The text for the block {self.name} holds its own marker. Remove that line."
            )
        block = f"{self.marker('start')}\n{body}\n{self.marker('end')}"
        if span := self.span(text):
            return text if self.read(text) == body else splice(text, *span, block)
        if before is not None:
            return splice(text, before, before, f"{block}\n\n")
        return appended(text, f"{block}\n")

    def remove(self, text: str) -> str:
        """Cut out the block and its markers, if the note has them."""
        start, end = self.span(text) or (0, 0)
        return text[:start] + text[end:]


def seal(body: str, made_from: str) -> str:
    """Return a comment line to go anywhere in `body`, which later shows whether it was edited."""
    return f"<!-- echo-notes-seal:1 text={_digest(body)} input={made_from} -->"


def is_edited(body: str) -> bool:
    """Say whether a body differs from its seal. One without a seal counts as edited."""
    found = _SEAL.search(body)
    return not found or found[1] != _digest(_SEAL.sub("", body))


def resealed(before: str, after: str) -> str:
    """Renew the seal in `after`, our own change of `before`, unless the user had edited that."""
    if is_edited(before) or not (found := _SEAL.search(after)):
        return after
    return after.replace(found[0].strip(), seal(_SEAL.sub("", after), found[2]))


def without_seal(body: str) -> str:
    return _SEAL.sub("", body)


def sealed_input(body: str) -> str | None:
    found = _SEAL.search(body)
    return found[2] if found else None


def _digest(body: str) -> str:
    # Obsidian rewrites link targets when a file moves. That is no edit, and nor is a tick.
    return fingerprint(_CITED_FILE.sub("", _TICK.sub("", body.replace("- [ ] ", ""))).split())
