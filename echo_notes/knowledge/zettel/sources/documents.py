"""The bytes of a file or a page as a source. No I/O."""

import codecs
import io
import logging
import re
import unicodedata
import warnings
from collections import Counter
from contextlib import suppress

from echo_notes.analysis.builtin.terms import word_count
from echo_notes.errors import EchoNotesError
from echo_notes.knowledge.zettel.sources import prose
from echo_notes.knowledge.zettel.sources.records import read_csv, read_json
from echo_notes.knowledge.zettel.sources.source import Paragraph, Source, letters
from echo_notes.progress import report
from echo_notes.vault.atomic import is_atomic, is_map
from echo_notes.vault.privacy import is_private
from echo_notes.vault.properties import body_start, read_properties
from echo_notes.vault.writer import as_typed

MAX_PDF_PAGES = 3_000
_FEWEST_ARTICLE_WORDS = 15
_CHARSET = re.compile(rb"(?i)<meta[^<>]{0,200}charset=[\"']?([\w-]+)")
_HTML = re.compile(r"(?i)\s*<(?:!doctype html|html)")
_NUMBERED = re.compile(r"\d{1,2}(?:\.\d+)+\.? \D")
_CHAPTER = re.compile(r"(?i)(?:chapter|appendix|part) \w{1,4}|(?:第.{1,5}章|附录).{0,30}")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
# Print has ligatures, and radicals that look like the characters for which they stand.
_TYPESET = re.compile("[\ufb00-\ufb06\u2f00-\u2fdf]")


def read_content(content: bytes, suffix: str = "", charset: str = "") -> Source:
    """Without a suffix, the content itself says what it is."""
    if suffix == ".pdf" or content.startswith(b"%PDF-"):
        return _read_pdf(content)
    is_html = suffix in (".html", ".htm", ".xhtml")
    if is_html and not charset and (declared := _CHARSET.search(content, 0, 4096)):
        charset = declared[1].decode()
    text = _decoded(content, charset)
    if is_html or (not suffix and _HTML.match(text)):
        return _read_html(text)
    if suffix in (".csv", ".tsv"):
        return read_csv(text)
    if suffix in (".json", ".jsonl"):
        return read_json(text)
    if not suffix and _JSON.match(text):
        with suppress(EchoNotesError):
            return read_json(text)
    return _read_note(text)


def _decoded(content: bytes, charset: str) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # As browsers do, since pages name the narrower set and use the wider.
    wider = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252"}
    for encoding in ["utf-16"] if is_wide else ["utf-8", wider.get(charset.lower(), charset)]:
        with suppress(UnicodeError, LookupError):
            if "\0" not in (text := content.decode(encoding or "utf-8")):
                return unicodedata.normalize("NFC", as_typed(text))
    raise EchoNotesError(
        "Not UTF-8 text. Save it as UTF-8 text, Markdown, HTML, JSON, CSV or PDF, and try again."
    )


def _read_note(text: str) -> Source:
    properties = read_properties(text)
    if is_atomic(properties) or is_map(properties):
        raise EchoNotesError("This is an atomic note or their map already. Give a source.")
    title, paragraphs = prose.read_markdown(text[body_start(text) :])
    paragraphs = prose.with_speakers(paragraphs)
    return Source(
        type="conversation" if any(paragraph.speaker for paragraph in paragraphs) else "file",
        title=prose.cleaned(str(properties.get("title", ""))) or title,
        private=is_private(text),
        paragraphs=paragraphs,
    )


def _read_html(text: str) -> Source:
    with warnings.catch_warnings(action="ignore"):  # of proxies, for a downloader that is not used
        import trafilatura
        from trafilatura.settings import Extractor

    options = Extractor(output_format="markdown", formatting=True, comments=False)
    # Below its usual 250 characters, which in Chinese are a short article, it takes menus too.
    options.min_extracted_size = 40
    title, paragraphs = prose.read_markdown(trafilatura.extract(text, options=options) or "")
    # A comment in a listing can come out as a heading.
    page = trafilatura.load_html(text)
    found = page.iter("h1", "h2", "h3", "h4", "h5", "h6") if page is not None else ()
    real = {letters(heading.text_content()) for heading in found}
    paragraphs = [p if letters(p.heading) in real else p._replace(heading="") for p in paragraphs]
    lines = (line for paragraph in paragraphs for line in paragraph.text.split("\n"))
    if sum(map(word_count, filter(prose.ENDS_SENTENCE.search, lines))) < _FEWEST_ARTICLE_WORDS:
        raise EchoNotesError(
            "This page is not an article: it holds hardly any running text. If it needs a sign-in "
            "or JavaScript, copy its text in a browser and add --clipboard."
        )
    title = title or prose.cleaned(trafilatura.extract_metadata(text).title or "")
    return Source(type="article", title=title, paragraphs=paragraphs)


def _read_pdf(content: bytes) -> Source:
    title, pages = _pdf_pages(content)
    blank = [number for number, lines in enumerate(pages, 1) if word_count(" ".join(lines)) < 3]
    if len(blank) == len(pages):
        raise EchoNotesError(
            "This PDF holds no text, so it is probably scanned. Run it through OCR, such as "
            "OCRmyPDF, and add the result."
        )
    if blank:
        report(f"Warning: No text on {len(blank)} of {len(pages)} pages, from page {blank[0]} on.")
    numbered = _without_running_heads(pages)
    lines = [line for _, line in numbered]
    texts = list(prose.unwrapped(lines, prose.full_width(lines)))
    headings = {text for _, text in texts if prose.is_heading(text)}
    # Where headings are numbered, the other short lines are captions and cells.
    if len(counted := set(filter(_NUMBERED.match, headings))) > 2:
        headings = counted
    heading, found = "", []
    for first, text in texts:
        heading = text if text in headings else "" if _CHAPTER.fullmatch(text) else heading
        found.append(Paragraph(text, heading=heading, place=f"page {numbered[first][0]}"))
    return Source(type="file", title=title, paragraphs=found)


def _pdf_pages(content: bytes) -> tuple[str, list[list[str]]]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = pypdf.PdfReader(io.BytesIO(content))
        if reader.is_encrypted and not reader.decrypt(""):
            raise EchoNotesError("This PDF needs a password. Save a copy without one.")
        if len(reader.pages) > MAX_PDF_PAGES:
            raise EchoNotesError(f"This PDF has more than {MAX_PDF_PAGES:,} pages. Split it.")
        texts = [page.extract_text() for page in reader.pages]
        title = str(reader.metadata.title or "") if reader.metadata else ""
    except EchoNotesError:
        raise
    except Exception:  # a damaged file makes pypdf raise errors of any type
        raise EchoNotesError("This PDF is damaged. Download or export it again.") from None
    plain = (_TYPESET.sub(lambda c: unicodedata.normalize("NFKC", c[0]), text) for text in texts)
    pages = [list(filter(None, map(prose.cleaned, text.splitlines()))) for text in plain]
    return prose.cleaned(title), pages


def _without_running_heads(pages: list[list[str]]) -> list[tuple[int, str]]:
    """Each line with its page. Heads and page numbers would split a paragraph across pages."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "", line)

    edges = Counter(own for lines in pages for own in set(map(shape, lines[:1] + lines[-1:])))

    def is_head(line: str) -> bool:
        return line.isdigit() or (edges[shape(line)] > 2 and not prose.ENDS_SENTENCE.search(line))

    return [
        (page, line)
        for page, lines in enumerate(pages, 1)
        for number, line in enumerate(lines, 1)
        if not (number in (1, len(lines)) and is_head(line))
    ]
