"""A note as the paragraphs and turns that are searched, each with its line. No I/O."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from echo_notes.core.strings import one_line, sentence_spans
from echo_notes.vault.blocks import unescape

Kind = Literal["note", "transcript", "minutes", "memory"]

LONGEST_PASSAGE = 2_000
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_FENCE = re.compile(r"[\s>]*(`{3,}|~{3,})")
_OWN_PASSAGE = re.compile(r"(?:> ?)*(?:[-*+] |\d{1,9}[.)] |\|)")
_MARKS = re.compile(
    r"(?m)^[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(?:\[[^\[\]]\] |\[![\w-]+\][-+]?)?"
)
_NAME = r"(?:[A-ZÀ-ÞĀ-ž\u0400-\u042f][\w.'’-]{0,24}(?: [A-ZÀ-ÞĀ-ž\d][\w.'’-]{0,24}){0,2}"
_NAME += r"|[\u4e00-\u9fff]{1,5} ?\d{0,2})"
_SPEAKER = re.compile(
    rf"(?:[-*+>] )?(?:\*\*|\[\[)*({_NAME})(?:\*\*|\]\])*(?::\*\* ?|:\s|：\*{{0,2}})"
)
_WIKILINK = re.compile(r"!?\[\[(?:[^\[\]|\n]*\|)?([^\[\]\n]*)\]\]")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*\)")
_DECORATION = re.compile(r"(?<!\\)(?:\*\*|==|~~|`)|(?<!\S)\^[\w-]+$", re.MULTILINE)
_ONLY_LINKS = re.compile(r"(?:\s|!\[\[[^\[\]\n]*\]\]|\[\[[^\[\]|\n]*\.transcript\|[^\[\]\n]*\]\])*")


class Passage(NamedTuple):
    kind: Kind
    line: int
    text: str
    """As it stands in the file."""
    plain: str
    """What is searched: without markup or the speaker's label."""
    date: str
    context: str = ""
    """Words that lead to it, though it does not hold them: the title or heading just above."""
    speaker: str | None = None
    start_s: float | None = None
    utterance: str | None = None
    private: bool = False
    """Of a memory. Other passages are as private as their file."""
    memory_id: str | None = None
    quote: str | None = None
    superseded_on: str | None = None


class Document(NamedTuple):
    passages: Sequence[Passage] = ()
    kind: Kind = "note"
    title: str = ""
    date: str = ""
    tags: str = ""
    """With a space on each side of each."""
    is_flagged: bool = False
    transcript: str | None = None
    recording: str | None = None
    recording_id: str | None = None
    duration_s: float | None = None
    time: str = ""
    """Of the day, as HH:MM."""
    state: str | None = None
    speakers: str = ""
    """A line each."""
    people: str = ""
    """Those who are named as attending, a line each."""
    project: str | None = None
    problem: str | None = None
    """Why it was skipped."""
    atom: str | None = None
    """The id of an atomic note. Only those have the fields below."""
    heading: str = ""
    category: str = ""
    summary: str = ""
    """Its `context`."""
    created: str = ""
    source: str | None = None
    earlier_uses: int = 0


def paragraphs(text: str, kind: Kind, date: str) -> list[Passage]:
    """Split Markdown into passages. A list item, a table row and a speaker's line are one each."""
    blocks = list(_blocks(text))
    is_talk = sum(bool(_SPEAKER.match(block)) for _, block, _ in blocks) > 1
    found: list[Passage] = []
    for line, block, heading in blocks:
        label = _SPEAKER.match(block) if is_talk else None
        for number, (below, part) in enumerate(split_long(block)):
            plain = plain_text(part[label.end() :] if label and not number else part)
            if any(map(str.isalnum, plain)) and not _ONLY_LINKS.fullmatch(part):
                own = Passage(kind, line + below, part, plain, date, "" if number else heading)
                found.append(own._replace(speaker=label[1] if label else None))
    return found


def split_long(text: str) -> Iterator[tuple[int, str]]:
    """Split long text, between sentences if possible. Each part comes with its line offset."""
    start = above = 0
    while len(text) - start > LONGEST_PASSAGE:
        window = text[start : start + LONGEST_PASSAGE]
        ends = [end for _, end in sentence_spans(window)][:-1]
        cuts = [*ends[-1:], window.rfind("\n"), window.rfind(" ")]
        cut = next((cut for cut in cuts if cut > LONGEST_PASSAGE // 4), len(window))
        yield above, window[:cut]
        cut += len(window[cut:]) - len(window[cut:].lstrip())
        start, above = start + cut, above + window.count("\n", 0, cut)
    yield above, text[start:]


def plain_text(markdown: str) -> str:
    text = _LINK.sub(r"\1", _WIKILINK.sub(r"\1", _MARKS.sub("", markdown)))
    return one_line(unescape(_DECORATION.sub("", text)))


def _blocks(text: str) -> Iterator[tuple[int, str, str]]:
    """Each block's first line, its text, and the headings since the last block."""
    lines: list[str] = []
    headings: list[str] = []
    first, fence = 0, ""
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line, mark = line.rstrip(), _FENCE.match(line)
        heading = None if fence else _HEADING.match(line)
        is_gap = not line.strip(" \t>") or heading or mark
        is_start = not fence and (_OWN_PASSAGE.match(line) or _SPEAKER.match(line))
        if lines and (is_gap or is_start):
            yield first, "\n".join(lines), plain_text(" ".join(headings))
            lines, headings = [], []
        if mark and mark[1].startswith(fence):
            fence = "" if fence else mark[1]
        if heading:
            headings.append(heading[1])
            first = number
        elif not is_gap or (mark and line[mark.end() :].count(" ") > 1):
            first = first if lines else number
            lines.append(line)
    if headings:
        yield first, text.split("\n")[first - 1].rstrip(), plain_text(" ".join(headings[:-1]))
