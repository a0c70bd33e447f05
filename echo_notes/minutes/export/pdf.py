"""A document as a PDF."""

import io
import re
from collections.abc import Iterator
from html import escape
from threading import Lock
from typing import Any, cast

from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, SimpleDocTemplate
from reportlab.platypus import Paragraph as PdfParagraph

from echo_notes.core.progress import warn
from echo_notes.core.strings import HAN_CHARACTER
from echo_notes.minutes.export.document import Document, Paragraph, Run
from echo_notes.minutes.export.fonts import font_for, installed_fonts

_INK, _ACCENT, _MUTED = "#22282a", "#23695f", "#6b7270"
_READERS_CHINESE = "STSong-Light"
"""A font that PDF readers supply themselves, for a machine that has no Chinese one."""
_BOXES = {None: "•", False: "☐", True: "☑"}
_PLAIN_BOXES = {"☐": "[ ]", "☑": "[x]", "⚠": "!"}
_INVISIBLE = re.compile("[\u200d\ufe00-\ufe0f]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
# Size, colour, and the space above and below.
_STYLES = {
    "title": (20, _INK, 0, 8),
    "fact": (9.5, _INK, 0, 0),
    "section": (13, _ACCENT, 16, 4),
    "topic": (10.5, _INK, 7, 1),
    "speaker": (9.5, _INK, 5, 0),
    "text": (10.5, _INK, 0, 3),
    "bullet": (10.5, _INK, 0, 3),
}
_HEADINGS = "title", "section", "topic"
_fonts_in_use = Lock()  # the library keeps its fonts in one table for the process


def as_pdf(document: Document) -> bytes:
    content = io.BytesIO()
    pdf = SimpleDocTemplate(
        content, pagesize=A4, title=document.title, author="", creator="Echo Notes", subject=""
    )
    with _fonts_in_use:
        layout = _Layout(document)
        pdf.build(list(layout.flowables()), onLaterPages=_number_page)
    if layout.lost or _RIGHT_TO_LEFT.search(document.text):
        warn(
            "Some characters, such as emoji or Arabic, cannot be shown in the PDF. "
            "Export docx or html to keep them."
        )
    return content.getvalue()


class _Layout:
    def __init__(self, document: Document) -> None:
        self._document, files = document, installed_fonts()
        bold = [
            run.text
            for own in document.paragraphs
            for run in own.runs
            if run.is_bold or own.style in _HEADINGS
        ]
        bold += [document.title, *(label for label, _ in document.facts)]
        self._missing, self._fonts, self.lost = set[str](), {}, set[str]()
        signs = "".join([*_BOXES.values(), *_PLAIN_BOXES.values(), "?"])
        for is_bold, text in (False, document.text), (True, "".join(bold)):
            font, missing = font_for(text + signs, is_bold, files)
            self._fonts[is_bold] = _registered(f"Text{'Bold' * is_bold}", font)
            self._missing |= missing
        pdfmetrics.registerFont(UnicodeCIDFont(_READERS_CHINESE))

    def flowables(self) -> Iterator[Flowable]:
        document = self._document
        yield self._paragraph("title", Paragraph("text", [Run(document.title)]))
        for label, value in document.facts:
            yield self._paragraph("fact", Paragraph("text", [Run(label, is_bold=True), Run(value)]))
        yield from (self._paragraph(own.style, own) for own in document.paragraphs)

    def _paragraph(self, kind: str, paragraph: Paragraph) -> PdfParagraph:
        size, colour, above, below = _STYLES[kind]
        indent = 16 * (paragraph.depth + 1) if kind == "bullet" else 0
        style = ParagraphStyle(
            kind,
            fontName=self._fonts[kind in _HEADINGS],
            bulletFontName=self._fonts[False],
            fontSize=size,
            leading=size * 1.45,
            textColor=HexColor(colour),
            spaceBefore=above,
            spaceAfter=below,
            leftIndent=indent,
            bulletIndent=max(0, indent - 14),
            keepWithNext=kind in (*_HEADINGS, "speaker"),
            wordWrap="CJK" if HAN_CHARACTER.search(paragraph.text) else None,
        )
        bullet = self._shown(_BOXES[paragraph.is_done]) if kind == "bullet" else None
        return PdfParagraph("".join(map(self._markup, paragraph.runs)), style, bulletText=bullet)

    def _markup(self, run: Run) -> str:
        text = self._shown(escape(_INVISIBLE.sub("", run.text)))
        for tag, is_wanted in (
            (f'font name="{self._fonts[True]}"', run.is_bold),
            (f'font color="{_MUTED}" size="9"', run.is_muted),
            ("strike", run.is_struck),
            (f'a href="{escape(run.address or "")}" color="{_ACCENT}"', run.address),
        ):
            text = f"<{tag}>{text}</{tag.split()[0]}>" if is_wanted else text
        return text

    def _shown(self, text: str) -> str:
        if self._missing.isdisjoint(text):
            return text
        return "".join(self._stand_in(own) if own in self._missing else own for own in text)

    def _stand_in(self, character: str) -> str:
        if character in _PLAIN_BOXES or character.isspace():
            return _PLAIN_BOXES.get(character, " ")
        if character.encode("gbk", "ignore"):
            return f'<font name="{_READERS_CHINESE}">{character}</font>'
        self.lost.add(character)
        return "?"


def _registered(name: str, font: bytes) -> str:
    """Register a font in place of the last document's."""
    if name in pdfmetrics.getRegisteredFontNames():
        cast(TTFont, pdfmetrics.getFont(name)).unregister()
    pdfmetrics.registerFont(TTFont(name, io.BytesIO(font)))
    return name


def _number_page(canvas: Canvas, _: Any) -> None:
    canvas.setFont("Helvetica", 8)
    canvas.setFillColor(_MUTED)
    canvas.drawCentredString(A4[0] / 2, 36, str(canvas.getPageNumber()))
