"""Markdown, plain text and the lines of a page as paragraphs. No I/O."""

import re
from collections.abc import Iterator, Sequence
from statistics import quantiles

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from echo_notes.core.strings import join_lines, one_line
from echo_notes.notes.atomic.sources.source import Paragraph
from echo_notes.text.terms import word_count

ENDS_SENTENCE = re.compile(r"[.!?。！？…][\"'”’)）」』\]]*$")
LONGEST_LIST_WORDS = 150

# Plain text indents its paragraphs, so indented lines are no code.
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(["code"])
_MARKDOWN.disable("html_block")
_COMMENT = re.compile(r"(?s)<!--(?:(?!<!--).)*?-->|%%.*?%%")
_OBSIDIAN = re.compile(
    r"!\[\[[^\[\]]*\]\]|\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]"
    r"|^\[![\w-]+\][-+]?|^\[[ xX-]\] |\[\^[\w-]+\]|(?<!\S)\^[\w-]+$|==(?=\S)|(?<=\S)=="
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u00ad\u200b\ufeff\ud800-\udfff]")
_LABEL = re.compile(r"((?:[A-Z][\w.'’-]{0,20} ?){1,3}|[\u4e00-\u9fff]{1,4})(?: said)?(?:: |：)")
_BULLET = re.compile(r"[•◦▪●·]\s*")
_BROKEN_WORD = re.compile(r"(?<=[A-Za-z][a-z])-\n(?=[a-z]{2})")
_LONGEST_HEADING_WORDS = 12
_LONGEST_ROW_WORDS = 200


def cleaned(text: str) -> str:
    return one_line(_CONTROL.sub(lambda mark: " " if mark[0].isspace() else "", text))


def read_markdown(text: str, heading: str = "") -> tuple[str, list[Paragraph]]:
    """Return the title, if the text opens with a heading, and the paragraphs."""
    tree = SyntaxTreeNode(_MARKDOWN.parse(_COMMENT.sub("", text)))
    title, found = "", list[Paragraph]()
    for node in tree.children:
        if node.type == "heading":
            heading = join_lines(_lines(node))
            title = title or ("" if found else heading)
            continue
        own = list(_paragraphs(node))
        if node.type.endswith("_list") and found and _introduces(found[-1], own):
            own = [Paragraph("\n".join(part.text for part in [found.pop(), *own]))]
        found += [paragraph._replace(heading=heading) for paragraph in own if paragraph.text]
    return title, found


def with_speakers(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Turn labels into speakers if the same few names open paragraphs again and again."""
    labels = [_LABEL.match(paragraph.text) for paragraph in paragraphs]
    names = [label[1] for label in labels if label]
    if not 1 < len(set(names)) <= len(names) / 2 or not any(labels[:2]):
        return paragraphs
    speaker, found = "", []
    for paragraph, label in zip(paragraphs, labels, strict=True):
        speaker = label[1] if label else speaker
        text = paragraph.text[label.end() if label else 0 :]
        found.append(paragraph._replace(text=text, speaker=speaker))
    return found


def unwrapped(lines: Sequence[str], width: float | None = None) -> Iterator[tuple[int, str]]:
    """Join lines into paragraphs, each with its first line. `width` is a full printed line's."""
    ends = [bool(ENDS_SENTENCE.search(line)) for line in lines]
    is_one_a_line = width is None and sum(ends) > 0.7 * len(lines)
    full, start = width or full_width(lines), 0
    for number, line in enumerate(lines):
        following = lines[number + 1] if number + 1 < len(lines) else ""
        share = _width(line) / full
        is_last = is_one_a_line or share < 0.85 or _LABEL.match(following)
        is_alone = width and share < 0.6 and not following[:1].islower()
        if not following or (ends[number] and is_last) or is_alone or _BULLET.match(following):
            text = _BROKEN_WORD.sub("", "\n".join(lines[start : number + 1]))
            bullet = _BULLET.match(text)
            yield start, join_lines(text[bullet.end() if bullet else 0 :].split("\n"))
            start = number + 1


def full_width(lines: Sequence[str]) -> float:
    widths = [_width(line) or 1 for line in lines]
    return quantiles(widths, n=5, method="inclusive")[-1] if widths[1:] else max(widths, default=1)


def is_heading(text: str) -> bool:
    is_open = text[-1:].isalpha() and not text[0].islower() and "，" not in text
    return is_open and word_count(text) <= _LONGEST_HEADING_WORDS


def row(fields: Sequence[tuple[str, str]], place: str = "") -> list[Paragraph]:
    """Read a table's row or a record as one paragraph, or as several if it holds long texts."""
    filled = [(cleaned(name), value) for name, value in fields if cleaned(value)]
    text = "\n".join(f"{name}: {cleaned(value)}".removeprefix(": ") for name, value in filled)
    if word_count(text) <= _LONGEST_ROW_WORDS:
        return [Paragraph(text, "row", place=place)] if text else []
    first = cleaned(filled[0][1])
    heading = first if word_count(first) <= _LONGEST_HEADING_WORDS else ""
    found = (own for _, value in filled for own in read_markdown(value, heading)[1])
    return [paragraph._replace(place=place) for paragraph in found]


def _width(line: str) -> int:
    """Measure a line. A Chinese character, three bytes, is as wide as two letters."""
    return (len(line) + len(line.encode())) // 2


def _introduces(paragraph: Paragraph, items: list[Paragraph]) -> bool:
    words = sum(word_count(part.text) for part in [paragraph, *items])
    is_prose = all(part.kind == "prose" for part in [paragraph, *items])
    return paragraph.text.endswith((":", "：")) and is_prose and words <= LONGEST_LIST_WORDS


def _paragraphs(node: SyntaxTreeNode) -> Iterator[Paragraph]:
    if node.type == "fence":
        yield Paragraph(cleaned(node.content), "code")
    elif node.type == "table":
        rows = (line for part in node.children for line in part.children)
        names, *body = ([join_lines(_lines(cell)) for cell in line.children] for line in rows)
        for cells in body:
            yield from row(list(zip(names, cells, strict=False)))
    elif node.type == "paragraph":
        yield from (Paragraph(text) for _, text in unwrapped(_lines(node)))
    else:
        for child in node.children:
            yield from _paragraphs(child)


def _lines(node: SyntaxTreeNode) -> list[str]:
    text = "".join(map(_text, node.children))
    lines = (cleaned(_OBSIDIAN.sub(lambda mark: mark[1] or "", line)) for line in text.split("\n"))
    return [line for line in lines if line]


def _text(node: SyntaxTreeNode) -> str:
    if node.type in ("text", "code_inline"):
        return node.content
    if node.type.endswith("break"):
        return "\n"
    return "" if node.type in ("image", "s") else "".join(map(_text, node.children))
