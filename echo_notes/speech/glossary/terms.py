"""The terms that a vault offers: its glossary file, and its notes' titles and aliases."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.files import fold
from echo_notes.core.strings import HAN_CHARACTER, as_list, one_line, splice
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import as_typed, read_text, update
from echo_notes.vault.blocks import escape, unescape
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import visible_text
from echo_notes.vault.privacy import is_private
from echo_notes.vault.properties import read_properties

MAX_TERMS = 50_000
MAX_TERM_CHARACTERS = 60
_MAX_TITLE_WORDS, _MAX_TITLE_HAN = 4, 8
_READ_CHARACTERS = 600  # of an item: room for a term in a link with a long path
_ITEM = re.compile(r"^[ \t>]*(?:[-*+]|\d+[.)])[ \t\u3000\xa0]+(?:\[(.)\] +)?(.+)", re.MULTILINE)
_LINK = re.compile(r"\[\[(?:[^\[\]|]*[|/])?([^\[\]|#]*)[^\[\]]*\]\]|\[([^\[\]]*)\]\([^()]*\)")
_REMARK = re.compile(r"(?<!\\)(?::\s|：|\s[-–—]\s|\s*[({（]|\s[#^]\w)")
_EMPHASIS = re.compile(r"(?<!\\)(?:\*+|`|~~|==|(?<!\w)_+|_+(?!\w))")
_CODE_SPAN = re.compile(r"(?<![`\\])`([^`\n]+)`(?!`)")
_NOT_A_NAME = re.compile(r"\d{3}|^\d|[.,?!:，。？！：]")
_OWN_NOTES = (".transcript.md", ".excalidraw.md")


def read_glossary(vault: Vault, path: str) -> dict[str, bool]:
    """Read each list item's term, and whether it is wanted: one that is struck through is not."""
    if not (file := vault.path(path)).is_file():
        return {}
    with about(path):
        text = as_typed(read_text(file))
        shown = visible_text(_CODE_SPAN.sub(r"\1", text))
        items = _ITEM.findall(shown)
        if len(items) > MAX_TERMS:
            raise EchoNotesError(f"More than the limit of {MAX_TERMS:,} terms. Remove some.")
    terms = {_term(item): box != " " and not item.startswith("~~") for box, item in items}
    return {term: is_wanted for term, is_wanted in terms.items() if is_term(term)}


def add_terms(vault: Vault, path: str, terms: Iterable[str]) -> list[str]:
    """Append the terms that the glossary lacks, and return them."""
    given = list(dict.fromkeys(map(one_line, terms)))
    if not all(map(is_term, given)):
        raise UsageError(
            f"A term needs a letter, and has at most {MAX_TERM_CHARACTERS} characters."
        )
    known = read_glossary(vault, path)
    new = [term for term in given if not known.get(term)]

    def appended(text: str) -> str:
        text = text or LABELS[vault.notes.label_language]["glossary"]
        items = "".join("- " + _REMARK.sub(_as_text, escape(term)) + "\n" for term in new)
        return splice(text, len(text), len(text), items if text.endswith("\n") else f"\n{items}")

    if new:
        update(vault.path(path), appended)
    return new


def note_names(vault: Vault, skipped: tuple[str, ...]) -> Iterator[str]:
    """Yield the titles and aliases of notes that could be names. Private notes give none."""
    for path in vault.files:
        if path.lower().endswith(".md") and not (
            path.endswith(_OWN_NOTES) or path.startswith(skipped)
        ):
            with suppress(EchoNotesError, OSError):  # another note's trouble stops no transcript
                text = read_text(vault.path(path))
                if not is_private(text):
                    names = posixpath.basename(path)[: -len(".md")], *_aliases(text)
                    yield from filter(is_name, map(one_line, names))


def wanted(glossary: dict[str, bool], others: dict[str, str]) -> dict[str, str]:
    """Map each wanted term to its source. The glossary's spelling, or its refusal, wins."""
    settled = set(map(fold, glossary))
    rest = {term: source for term, source in others.items() if fold(term) not in settled}
    return {term: "glossary" for term, is_wanted in glossary.items() if is_wanted} | rest


def is_term(text: str) -> bool:
    return len(text) <= MAX_TERM_CHARACTERS and any(map(str.isalpha, text))


def is_name(text: str) -> bool:
    """Tell whether text could be a name, and is not a sentence, a date or a numbered heading."""
    return (
        is_term(text)
        and len(text.split()) <= _MAX_TITLE_WORDS
        and len(HAN_CHARACTER.findall(text)) <= _MAX_TITLE_HAN
        and not _NOT_A_NAME.search(text)
    )


def _aliases(text: str) -> list[str]:
    properties = read_properties(text) if "alias" in text[:4000].lower() else {}
    return as_list(properties.get("aliases") or properties.get("alias"))


def _term(item: str) -> str:
    head = item[:_READ_CHARACTERS]
    plain = _EMPHASIS.sub("", _LINK.sub(lambda link: link[1] or link[2] or "", head))
    return one_line(unescape(_REMARK.split(plain)[0]))


def _as_text(remark: re.Match[str]) -> str:
    return re.sub(r"[:({#^-]", r"\\\g<0>", remark[0])
