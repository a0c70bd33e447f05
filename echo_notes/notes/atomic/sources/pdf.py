"""A PDF's text layer as paragraphs. The type tells text, headings, listings and footnotes apart."""

import io
import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import warn
from echo_notes.core.strings import join_lines
from echo_notes.notes.atomic.sources import prose
from echo_notes.notes.atomic.sources.source import Kind, Paragraph, SourceDocument
from echo_notes.text.terms import word_count

if TYPE_CHECKING:
    from pypdf import PageObject

MAX_PDF_PAGES = 3_000
_SMALLER, _LARGER, _PARAGRAPH_GAP = 0.92, 1.12, 1.2
"""Of the size and the line spacing that most of the text has."""
_LONGEST_HEADING_WORDS = 20
_MONOSPACED = re.compile(r"(?i)mono(?!type)|courier|consol|menlo|monaco|typewriter|mon[lo]|tt\d")
_NUMBERED = re.compile(r"\d{1,2}(?:\.\d+)+\.? \D")
_CHAPTER = re.compile(r"(?i)(?:chapter|appendix|part) \w{1,4}|(?:第.{1,5}章|附录).{0,30}")
_NOTE_MARK = re.compile(r"[\d⁰¹²³⁴-⁹]{1,3}(?![\d.])|[*†‡]")
# Print has ligatures, and radicals that look like the characters for which they stand.
_TYPESET = re.compile("[\ufb00-\ufb06\u2f00-\u2fdf]")


class _Text(NamedTuple):
    """A run of text in one font, or a whole line."""

    text: str
    height: float
    """Above the foot of its page."""
    size: float
    is_monospaced: bool
    page: int = 0


def read_pdf(content: bytes) -> SourceDocument:
    title, pages = _pages(content)
    blank = [n for n, own in enumerate(pages, 1) if sum(word_count(x.text) for x in own) < 3]
    if len(blank) == len(pages):
        raise EchoNotesError(
            "This PDF holds no text, so it is probably scanned. Run it through OCR, such as "
            "OCRmyPDF, and add the result."
        )
    if blank:
        warn(f"No text on {len(blank)} of {len(pages)} pages, from page {blank[0]} on.")
    paragraphs = _paragraphs(_without_running_heads(pages))
    return SourceDocument(type="file", title=title, paragraphs=_under_headings(list(paragraphs)))


def _pages(content: bytes) -> tuple[str, list[list[_Text]]]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = pypdf.PdfReader(io.BytesIO(content))
        if reader.is_encrypted and not reader.decrypt(""):
            raise EchoNotesError("This PDF needs a password. Save a copy without one.")
        if len(reader.pages) > MAX_PDF_PAGES:
            raise EchoNotesError(f"This PDF has more than {MAX_PDF_PAGES:,} pages. Split it.")
        pages = [list(_lines(_rows(page), number)) for number, page in enumerate(reader.pages, 1)]
        title = str(reader.metadata.title or "") if reader.metadata else ""
    except EchoNotesError:
        raise
    except Exception:  # a damaged file makes pypdf raise errors of any type
        raise EchoNotesError("This PDF is damaged. Download or export it again.") from None
    return prose.cleaned(title), pages


def _rows(page: "PageObject") -> list[list[_Text]]:
    rows: list[list[_Text]] = [[]]

    def take(text: str, user: list[float], own: list[float], font: Any, size: float) -> None:
        height = own[4] * user[1] + own[5] * user[3] + user[5]
        size *= math.hypot(own[2], own[3]) * math.hypot(user[2], user[3])
        is_monospaced = bool(font and _MONOSPACED.search(str(font.get("/BaseFont"))[-40:]))
        for number, part in enumerate(text.split("\n")):
            if number:
                rows.append([])
            rows[-1].append(_Text(part, height, round(abs(size), 1), is_monospaced))

    page.extract_text(visitor_text=take)
    return rows


def _lines(rows: list[list[_Text]], page: int) -> Iterator[_Text]:
    """Join each row into a line, without the raised marks that lead to footnotes."""
    rows = [row for row in rows if any(piece.text.strip() for piece in row)]
    usual = _usual_size(piece for row in rows for piece in row)
    small = (row for row in rows if _usual_size(row) < _SMALLER * usual)
    openings = ("".join(piece.text for piece in row).strip() for row in small)
    marks = {mark[0] for opening in openings if (mark := _NOTE_MARK.match(opening))}
    for row in rows:
        size, text = _usual_size(row), ""
        for piece in row:
            # After a figure or a letter or two, it is a power or an index.
            is_note = piece.text.strip() in marks and re.search(r"(?:[^\W\d]{3}|\W)$", text[-3:])
            is_raised = piece.size < size or not piece.text.isascii()
            text += "" if is_note and is_raised else piece.text
        text = prose.cleaned(_TYPESET.sub(lambda c: unicodedata.normalize("NFKC", c[0]), text))
        longest = max(row, key=lambda piece: len(piece.text.strip()))
        inked = [piece for piece in row if piece.text.strip()]
        # A listing's comment in Chinese is set in the text's font.
        latin = [piece for piece in inked if piece.text.isascii()]
        is_code = inked[0].is_monospaced and all(piece.is_monospaced for piece in latin)
        is_code &= latin == inked or text[0] in "#$/"
        if text:
            yield _Text(text, longest.height, size, is_code, page)


def _usual_size(parts: Iterable[_Text]) -> float:
    sizes = Counter[float]()
    for part in parts:
        sizes[part.size] += len(part.text.strip().encode())
    return max(sizes, key=lambda size: sizes[size], default=0)


def _without_running_heads(pages: list[list[_Text]]) -> list[_Text]:
    """Drop running heads and page numbers, which would split a paragraph across pages."""

    def shape(line: _Text) -> str:
        return re.sub(r"\d+", "", line.text)

    edges = Counter(own for lines in pages for own in set(map(shape, lines[:1] + lines[-1:])))

    def is_head(line: _Text) -> bool:
        is_repeated = edges[shape(line)] > 2 and not prose.ENDS_SENTENCE.search(line.text)
        return line.text.isdigit() or is_repeated

    return [
        line
        for lines in pages
        for number, line in enumerate(lines, 1)
        if not (number in (1, len(lines)) and is_head(line))
    ]


def _paragraphs(lines: list[_Text]) -> Iterator[tuple[Kind, str, int]]:
    """Join lines into paragraphs with their pages. A footnote follows the one it interrupts."""
    kinds = list(_kinds(lines))
    text = [line for line, kind in zip(lines, kinds, strict=True) if kind == "prose"]
    width = prose.full_width([line.text for line in text])
    steps = Counter(round(above.height - line.height) for above, line in pairwise(text))
    step = max((own for own in steps if own > 0), key=lambda own: steps[own], default=math.inf)
    found: list[tuple[int, Kind, str, int]] = []
    for is_footnote in False, True:
        own = (own for own in enumerate(lines) if (kinds[own[0]] == "footnote") == is_footnote)
        for kind, run in groupby(own, lambda pair: kinds[pair[0]]):
            for block in _blocks(list(run), math.inf if kind == "code" else _PARAGRAPH_GAP * step):
                texts = [line.text for _, line in block]
                is_whole = kind in ("code", "heading")
                parts = [(0, join_lines(texts))] if is_whole else prose.unwrapped(texts, width)
                found += [(block[n][0], kind, part, block[n][1].page) for n, part in parts]
    return ((kind, joined, page) for _, kind, joined, page in sorted(found) if joined)


def _kinds(lines: list[_Text]) -> Iterator[Kind]:
    # A typescript is monospaced throughout.
    is_typed = sum(len(x.text) * (1 if x.is_monospaced else -4) for x in lines) > 0
    usual = _usual_size(line for line in lines if is_typed or not line.is_monospaced)
    for _, on_page in groupby(lines, lambda line: line.page):
        page = list(on_page)
        # Small print with nothing larger above it on its page is a chapter of its own.
        foot = min((x.height for x in page if x.size >= _SMALLER * usual), default=-math.inf)
        is_noting = False
        for line in page:
            is_low = line.size < _SMALLER * usual and line.height < foot
            is_noting = is_low and (is_noting or bool(_NOTE_MARK.match(line.text)))
            if is_noting:
                yield "footnote"
            elif line.is_monospaced and not is_typed:
                yield "code"
            else:
                yield "heading" if line.size > _LARGER * usual else "prose"


def _blocks(run: list[tuple[int, _Text]], gap: float) -> Iterator[list[tuple[int, _Text]]]:
    """Split at each blank space. A line with a formula in it needs some space too."""
    start = 0
    for number, ((_, above), (_, line)) in enumerate(pairwise(run), 1):
        is_apart = above.page == line.page and above.height - line.height > gap
        is_ended = prose.ENDS_SENTENCE.search(above.text) or above.text[-1] in ":："
        if is_apart and (is_ended or above.size != line.size):
            yield run[start:number]
            start = number
    yield run[start:]


def _under_headings(found: Sequence[tuple[Kind, str, int]]) -> list[Paragraph]:
    """Give each paragraph its heading. Where none has larger type, short lines are taken."""
    short = [(kind, text) for kind, text, _ in found if word_count(text) <= _LONGEST_HEADING_WORDS]
    headings = {text for kind, text in short if kind == "heading"}
    if len(headings) < 2:
        headings |= {text for kind, text in short if kind == "prose" and prose.is_heading(text)}
        # Where headings are numbered, the other short lines are captions and cells.
        if len(counted := set(filter(_NUMBERED.match, headings))) > 2:
            headings = counted
    heading, paragraphs = "", []
    for kind, text, page in found:
        heading = text if text in headings else "" if _CHAPTER.fullmatch(text) else heading
        kind = "heading" if text in headings else "prose" if kind == "heading" else kind
        paragraphs.append(Paragraph(text, kind, heading, place=f"page {page}"))
    return paragraphs
