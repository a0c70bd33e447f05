"""Links and tags in notes: finding both, and resolving, writing and inserting links."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.files import fold
from echo_notes.core.strings import as_list, clock, one_line, splice
from echo_notes.vault.blocks import escape, unescape
from echo_notes.vault.folder import Vault
from echo_notes.vault.properties import body_start, read_properties

_LINK = re.compile(
    r"(?<!\\)\[\[(?P<wiki>(?:[^\[\]\n]|\[[^\[\]\n]*\])+)\]\]"
    r"|(?<!\\)\[(?>(?:[^\[\]\\\n]|\\.|\[[^\[\]\n]*\](?!\())*)\]"
    r"\(\s*+(?P<markdown><[^<>\n]*>|(?>(?:\\[()]|[^()\n]|\([^()\n]*\))*))"
    r"(?: +\"[^\"\n]*\")? *\)"
)
_INLINE_TAG = re.compile(r"(?<![\x21-\x7e])#([\w/-]+)")
_TITLE = re.compile(r" (?:\"[^\"]*\"|'[^']*')$")
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://|mailto:|data:\w+/", re.IGNORECASE)
_OPENER = re.compile(r"(?<!\\)(?:<!--|%%|`+)")
_PREFIX = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?")
_LINE = re.compile(r".*\n|.+")
_NOT_IN_WIKILINK = re.compile(r"[\[\]#^|\\%<>`\x00-\x1f\x7f-\x9f\u2028\u2029]|^\s|\s$")
_NOT_IN_LINK_TEXT = re.compile(r"[\[\]|\\<>`*%$=~#^]")
_UNSAFE_IN_URL = re.compile(r"[^\w/.,+@-]")
# Parsing a long note is slow, and needless without one of these.
_SIGN_OF = {"fence": re.compile("```|~~~"), "table_open": re.compile(r"-:? ?\|")}
_BLOCKS = MarkdownIt("commonmark").enable("table").disable(["inline", "code", "html_block"])


class Link(NamedTuple):
    target: str
    offset: int

    @property
    def name(self) -> str:
        return posixpath.basename(self.target)


def find_links(text: str) -> Iterator[Link]:
    """Links to files, outside frontmatter, code and comments."""
    for match in _LINK.finditer(visible_text(text)):
        if match["wiki"]:
            target = match["wiki"].partition("|")[0].removesuffix("\\")
        else:
            target = _TITLE.sub("", match["markdown"].strip()).strip().strip("<>")
        target = target.partition("#")[0].strip()
        if target and not _ADDRESS.match(target):
            yield Link(target, match.start())


def find_every_link(text: str) -> Iterator[Link]:
    """Find links in the frontmatter too. The added line makes that plain text, broken or not."""
    return find_links(f"\n{text}")


def property_links(text: str) -> list[Link]:
    """Find the links in a note's properties. Each has the offset at which the body starts."""
    start = body_start(text)
    return [link._replace(offset=start) for link in find_every_link(text[:start])]


def possible_targets(vault: Vault, target: str, note: str) -> list[str]:
    """Every file that a link in `note` could mean, spelled as on the disk."""
    found = {fold(path) for path in _matches(vault, target, note)}
    namesakes = [own for path in found for own in vault.named(posixpath.basename(path))]
    # By its name alone it could mean any namesake. Obsidian takes the nearest, which moves change.
    return [own for own in namesakes if "/" not in target or fold(own) in found]


class AmbiguousLinkError(EchoNotesError):
    """Several files have the name that a link gives."""


def resolve(vault: Vault, target: str, note: str) -> str:
    """The file that a link in `note` leads to."""
    matches = _matches(vault, target, note)
    if len(matches) > 1:
        raise AmbiguousLinkError(
            f"The link to {target} is ambiguous: {', '.join(matches[:5])}. Add the folder to it."
        )
    if not matches:
        raise EchoNotesError(
            f"The linked file {target} is not in the vault. Put it there or correct the link."
        )
    return matches[0]


def format_link(vault: Vault, target: str, note: str, text: str = "", fragment: str = "") -> str:
    """A link from `note`, in the vault's style where that style can hold the file's name."""
    if not vault.uses_markdown_links and not _NOT_IN_WIKILINK.search(target):
        short = target.removesuffix(".md")
        is_unclear = short != short.rstrip() or (short != target and _is_file(vault, short))
        return f"[[{target if is_unclear else short}{fragment}{f'|{text}' if text else ''}]]"
    relative = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(note)}")
    if relative != target and _is_file(vault, relative):  # the one at the root would win
        relative = f"./{relative}"
    address = _UNSAFE_IN_URL.sub(lambda match: quote(match[0], safe=""), relative)
    return f"[{text or escape(posixpath.basename(target))}]({address}{fragment})"


def link_text(text: str) -> str:
    """Drop the characters that would end a link, or be read as markup in it."""
    return one_line(_NOT_IN_LINK_TEXT.sub(" ", text))


def second_link(vault: Vault, recording: str, note: str, second: float, text: str = "") -> str:
    """A link that plays the recording from the whole second in which `second` falls."""
    return format_link(vault, recording, note, text or clock(second), f"#t={int(second)}")


def obsidian_address(file: Path) -> str:
    return f"obsidian://open?path={quote(bytes(file), safe='')}"


def insert_below(vault: Vault, text: str, note: str, anchor: str, target: str, new: str) -> str:
    """Put `new` under the first link to `anchor`, unless the note links to `target` already."""
    links = list(find_links(text))
    if any(leads_to(vault, link, note, target) for link in links):
        return text
    link = next((link for link in links if leads_to(vault, link, note, anchor)), None)
    if not link:
        is_property = any(leads_to(vault, own, note, anchor) for own in property_links(text))
        return (
            splice(text, body_start(text), body_start(text), f"{new}\n\n") if is_property else text
        )
    start = max(text.rfind("\n", 0, link.offset) + 1, body_start(text))
    table = next((span for span in _spans(text, "table_open") if span[0] <= start < span[1]), None)
    end = table[1] if table else text.find("\n", start) + 1 or len(text)
    for opening, closing in _comments_and_code(_prose(text)):
        if opening < end < closing:
            end = text.find("\n", closing) + 1 or len(text)
    # Stay inside the quote or list item that holds the audio.
    prefix = re.sub(r"[^\s>]", " ", match[0]) if (match := _PREFIX.match(text, start)) else ""
    lines = "\n".join(prefix + line for line in [*([""] if table else []), *new.split("\n")])
    return splice(text, end, end, f"{lines}\n" if text[end - 1] == "\n" else f"\n{lines}")


def leads_to(vault: Vault, link: Link, note: str, file: str) -> bool:
    names = {fold(posixpath.basename(spelling)) for spelling in _spellings(link.target)}
    return fold(posixpath.basename(file)) in names and _matches(vault, link.target, note) == [file]


def _spellings(target: str) -> list[str]:
    decoded = unquote(target)
    written = [target, decoded, unescape(decoded), decoded.replace("\\", "/")]
    return list(dict.fromkeys([*written, *(f"{spelling}.md" for spelling in written)]))


def _matches(vault: Vault, target: str, note: str) -> list[str]:
    for spelling in _spellings(target):
        from_root = posixpath.normpath(spelling.lstrip("/"))
        from_note = posixpath.normpath(posixpath.join(posixpath.dirname(note), spelling))
        relative_first = spelling.startswith(("./", "../"))
        places = [from_note, from_root] if relative_first else [from_root, from_note]
        for place in places:
            if _is_file(vault, place):
                return [vault.as_on_disk(place)]
            namesakes = vault.named(posixpath.basename(spelling))
            if same := [file for file in namesakes if fold(file) == fold(place)]:
                return same
        if ending := [file for file in namesakes if fold(file).endswith(fold(f"/{from_root}"))]:
            return ending
    return []


def _is_file(vault: Vault, place: str) -> bool:
    with suppress(UsageError):  # it leads out of the vault
        return posixpath.isfile(vault.path(place))
    return False


def _spans(text: str, token_type: str) -> list[tuple[int, int]]:
    """Offsets of the Markdown blocks of one type."""
    if not _SIGN_OF[token_type].search(text):
        return []
    start = body_start(text)
    offsets = [start, *(line.end() for line in _LINE.finditer(text, start))]
    return [
        (offsets[token.map[0]], offsets[min(token.map[1], len(offsets) - 1)])
        for token in _BLOCKS.parse(text[start:].replace("\r", ""))
        if token.type == token_type and token.map
    ]


def visible_text(text: str) -> str:
    """The text at the same offsets, with frontmatter, code and comments blanked."""
    prose = _prose(text)
    return _blank(prose, _comments_and_code(prose))


def _prose(text: str) -> str:
    return _blank(text, [(0, body_start(text)), *_spans(text, "fence")])


def _comments_and_code(text: str) -> list[tuple[int, int]]:
    hidden: list[tuple[int, int]] = []
    unclosed: dict[str, int] = {}
    position = line_end = 0
    while opener := _OPENER.search(text, position):
        position = opener.end()
        if line_end < position:
            line_end = text.find("\n", position) + 1 or len(text)
        closer = "-->" if opener[0] == "<!--" else opener[0]
        limit = line_end if closer[0] == "`" else len(text)
        if unclosed.get(closer) == limit or (end := text.find(closer, position, limit)) < 0:
            unclosed[closer] = limit
        else:
            position = end + len(closer)
            hidden.append((opener.start(), position))
    return hidden


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    parts, position = [], 0
    for start, end in spans:
        parts += [text[position:start], "\n" * (end - start)]
        position = end
    return "".join([*parts, text[position:]])


def find_tags(text: str) -> set[str]:
    """Return a note's tags without the `#`, folded to lower case."""
    properties = read_properties(text)
    listed = [tag for key in ("tags", "tag") for tag in as_list(properties.get(key))]
    spaced = [part for tag in listed for part in tag.split()]
    return {
        fold(tag.lstrip("#")) for tag in listed + spaced + _INLINE_TAG.findall(visible_text(text))
    }
