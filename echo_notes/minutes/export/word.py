"""A document as a Word file."""

import io
from datetime import UTC, datetime

import docx
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from echo_notes.minutes.export.document import Document, Paragraph, Run

_INK, _ACCENT, _MUTED = (RGBColor.from_string(own) for own in ("22282A", "23695F", "6B7270"))
_FONT, _CHINESE_FONT = "Calibri", "Microsoft YaHei"
_STYLES = {"section": "Heading 1", "topic": "Heading 2", "text": "Normal", "speaker": "Speaker"}
_BULLETS = "List Bullet", "List Bullet 2", "List Bullet 3"


def as_word(document: Document) -> bytes:
    word = _blank(document)
    # Inserting before a last paragraph takes the same time however long the file is.
    end, ids = word.add_paragraph(), {style.name: style.style_id for style in word.styles}

    def add(style: str) -> WordParagraph:
        added = end.insert_paragraph_before()
        added._p.style = ids[style]
        return added

    add("Title").add_run(document.title)
    for label, value in document.facts:
        fact = add("Fact")
        fact.add_run(label).bold = True
        fact.add_run(value)
    for paragraph in document.paragraphs:
        added = add(_style_of(paragraph))
        if paragraph.is_done is not None:
            added.add_run("☑\t" if paragraph.is_done else "☐\t")
        for run in paragraph.runs:
            _add_run(added, run)
    word.element.body.remove(end._p)
    word.save(content := io.BytesIO())
    return content.getvalue()


def _style_of(paragraph: Paragraph) -> str:
    if paragraph.style != "bullet":
        return _STYLES[paragraph.style]
    return _BULLETS[min(paragraph.depth, 2)] if paragraph.is_done is None else "Task"


def _add_run(paragraph: WordParagraph, run: Run) -> None:
    added = paragraph.add_run(run.text)
    font = added.font
    if run.is_bold or run.is_italic or run.is_struck:
        font.bold, font.italic, font.strike = run.is_bold, run.is_italic, run.is_struck
    if run.is_muted:
        font.color.rgb, font.size = _MUTED, Pt(9.5)
    if run.address:
        font.color.rgb, font.underline = _ACCENT, True
        relation = paragraph.part.relate_to(run.address, RELATIONSHIP_TYPE.HYPERLINK, True)
        paragraph._p.append(link := OxmlElement("w:hyperlink", {qn("r:id"): relation}))
        link.append(added._r)


def _blank(document: Document) -> WordFile:
    word = docx.Document()
    about, page = word.core_properties, word.sections[0]
    about.title, about.author, about.comments = document.title[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = Cm(2.3)
    for name in "Speaker", "Fact", "Task":
        word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = word.styles["Normal"]
    for name, size, colour, above, below in (
        ("Normal", 11, _INK, 0, 5),
        ("Title", 22, _INK, 0, 10),
        ("Heading 1", 14, _ACCENT, 16, 4),
        ("Heading 2", 11, _INK, 8, 1),
        ("Speaker", 10, _INK, 4, 0),
        ("Fact", 10, _INK, 0, 1),
    ):
        style = word.styles[name]
        style.font.size, style.font.color.rgb = Pt(size), colour
        style.paragraph_format.space_before, style.paragraph_format.space_after = (
            Pt(above),
            Pt(below),
        )
        fonts = style.element.get_or_add_rPr().get_or_add_rFonts()
        fonts.attrib.clear()  # the theme's fonts would win
        style.font.name = _FONT
        fonts.set(qn("w:eastAsia"), _CHINESE_FONT)
    for name in _BULLETS:
        for spacing in word.styles[name].element.xpath(".//w:contextualSpacing"):
            spacing.getparent().remove(spacing)
    for language in word.styles.element.xpath(".//w:lang"):
        language.set(qn("w:eastAsia"), "zh-CN")
    word.styles["Speaker"].paragraph_format.keep_with_next = True
    task = word.styles["Task"].paragraph_format
    task.left_indent, task.first_line_indent = Cm(0.635), Cm(-0.635)
    return word
