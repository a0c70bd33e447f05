"""The bytes of a file or a page as a source. No I/O."""

import re
import unicodedata
import warnings
from collections import defaultdict, deque
from contextlib import suppress

from echo_notes.core.decoding import decode
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.writer import as_typed
from echo_notes.notes.atomic.sources import prose
from echo_notes.notes.atomic.sources.pdf import read_pdf
from echo_notes.notes.atomic.sources.records import read_csv, read_json
from echo_notes.notes.atomic.sources.source import Paragraph, SourceDocument, letters
from echo_notes.text.terms import word_count
from echo_notes.vault.atomic import is_atomic, is_map
from echo_notes.vault.privacy import is_private
from echo_notes.vault.properties import body_start, read_properties

_FEWEST_ARTICLE_WORDS, _OPENING_LETTERS = 15, 24
_HEADINGS = "h1", "h2", "h3", "h4", "h5", "h6"
_HTML = re.compile(r"(?i)\s*<(?:!doctype html|html)")
_CHARSET = re.compile(rb'(?i)<meta[^>]*charset=["\' ]*([\w-]+)')
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def read_content(content: bytes, suffix: str = "", charset: str = "") -> SourceDocument:
    """Read bytes as a source. Without a suffix, the content decides the format."""
    if suffix == ".pdf" or content.startswith(b"%PDF-"):
        return read_pdf(content)
    is_html = suffix in (".html", ".htm", ".xhtml")
    if is_html and not charset:
        charset = found[1].decode() if (found := _CHARSET.search(content, 0, 8192)) else ""
    text = unicodedata.normalize("NFC", as_typed(decode(content, charset)))
    if "\0" in text:
        raise EchoNotesError("Not text that can be read. Save it as UTF-8 and try again.")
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


def _read_note(text: str) -> SourceDocument:
    properties = read_properties(text)
    if is_atomic(properties) or is_map(properties):
        raise EchoNotesError("This is an atomic note or their map already. Give a source.")
    title, paragraphs = prose.read_markdown(text[body_start(text) :])
    paragraphs = prose.with_speakers(paragraphs)
    return SourceDocument(
        type="conversation" if any(paragraph.speaker for paragraph in paragraphs) else "file",
        title=prose.cleaned(str(properties.get("title", ""))) or title,
        private=is_private(text),
        paragraphs=paragraphs,
    )


def _read_html(text: str) -> SourceDocument:
    with warnings.catch_warnings(action="ignore"):  # of proxies, for a downloader that is not used
        import trafilatura
        from trafilatura.settings import Extractor

    if "<html" not in text.lower():  # the tag is optional, but not to trafilatura
        text = f"<html><body>{text}</body></html>"
    options = Extractor(output_format="markdown", formatting=True, comments=False)
    # Below its usual 250 characters, which in Chinese are a short article, it takes menus too.
    options.min_extracted_size = 40
    title, paragraphs = prose.read_markdown(trafilatura.extract(text, options=options) or "")
    if (page := trafilatura.load_html(text)) is not None:
        blocks = [(own.tag, own.text_content()) for own in page.iter("p", "pre", *_HEADINGS)]
        paragraphs = _with_listings(_with_headings(paragraphs, blocks), blocks)
    lines = (line for paragraph in paragraphs for line in paragraph.text.split("\n"))
    if sum(map(word_count, filter(prose.ENDS_SENTENCE.search, lines))) < _FEWEST_ARTICLE_WORDS:
        raise EchoNotesError(
            "This page is not an article: it holds hardly any running text. If it needs a sign-in "
            "or JavaScript, copy its text in a browser and add --clipboard."
        )
    title = title or prose.cleaned(trafilatura.extract_metadata(text).title or "")
    return SourceDocument(type="article", title=title, paragraphs=paragraphs)


def _with_headings(paragraphs: list[Paragraph], blocks: list[tuple[str, str]]) -> list[Paragraph]:
    """Correct the extracted headings: a comment can pass for one, and a manual can lose all."""
    real = {letters(text) for tag, text in blocks if tag in _HEADINGS}
    paragraphs = [p if letters(p.heading) in real else p._replace(heading="") for p in paragraphs]
    if any(paragraph.heading for paragraph in paragraphs):
        return paragraphs
    heading, above = "", defaultdict[str, deque[str]](deque)
    for tag, text in blocks:
        if tag in _HEADINGS:
            heading = prose.cleaned(text)
        elif len(opening := _opening(text)) == _OPENING_LETTERS:
            above[opening].append(heading)
    heading, found = "", []
    for paragraph in paragraphs:
        heading = own.popleft() if (own := above[_opening(paragraph.text)]) else heading
        found.append(paragraph._replace(heading=heading))
    return found


def _with_listings(paragraphs: list[Paragraph], blocks: list[tuple[str, str]]) -> list[Paragraph]:
    """Mark listings that came out as running text, unless the page is nearly all `<pre>`."""
    listings = [text for tag, text in blocks if tag == "pre"]
    if sum(map(len, listings)) > 0.9 * sum(len(text) for _, text in blocks):
        return paragraphs
    openings = {
        _opening(text)
        for lines in map(str.splitlines, listings)
        for number, line in enumerate(lines)
        for text in (line, "".join(lines[number : number + 5]))
    }
    return [p._replace(kind="code") if _opening(p.text) in openings else p for p in paragraphs]


def _opening(text: str) -> str:
    return letters(text[:200])[:_OPENING_LETTERS]
