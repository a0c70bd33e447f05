"""Documents to send."""

import io

import docx
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import echo_notes
from echo_notes.core.strings import one_line
from echo_notes.minutes.export.document import Document, Paragraph, Run
from echo_notes.minutes.export.text import as_markdown
from tests.support.memory import edit
from tests.support.notes import saved_transcript, write
from tests.support.stages import analysed

TITLE = "发布 <img src=x> & **plan**"


@pytest.fixture
def file(vault):
    talk = (
        "王芳: 我们决定把发布推迟到十月。",
        "Ben: I will send the &lt;b&gt;plan by Friday.",
        "Ben: Bye.",
    )
    analysed(file := saved_transcript(vault, *talk, path="Secret folder/call.vtt"))
    echo_notes.Editor(file.file).details(title=TITLE, project="Atlas")
    own = f"- See [[Secret folder/Plan]], [it](file://{vault.root}/a.md) ![[a.png]] %%hidden%%"
    edit(file.file, "### Risks\n\nNothing was found.", f"### Risks\n\n{own}")
    return file


def text_of(content, format):
    if format == "docx":
        return "\n".join(own.text for own in docx.Document(io.BytesIO(content)).paragraphs)
    if format == "pdf":
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages)
    from lxml import html

    page = MarkdownIt().render(content) if format == "md" else content
    return content if format == "txt" else html.fromstring(page).text_content()


@pytest.mark.parametrize("format", ["md", "docx", "pdf", "html", "txt"])
def test_each_format_is_clean_and_keeps_text_as_text(file, format):
    content = echo_notes.export(file.file, format, part="minutes")
    text = one_line(text_of(content, format))
    wanted = (
        TITLE,
        "1 June 2026",
        "王芳, Ben",
        "Atlas",
        "推迟到十月。 — 王芳 00:00",
        "See Plan, it",
    )
    assert [own for own in wanted if own.replace(" ", "") not in text.replace(" ", "")] == []
    assert not any(
        own in text for own in ("[[", "hidden", "Nothing was", "Bye", "echo", "provider")
    )
    assert "Secret" not in str(content) and str(file.vault.root) not in str(content)
    assert "<b>plan by Friday." in text_of(echo_notes.export(file.file, format, part="all"), format)


def test_a_pdf_has_its_chinese_on_a_machine_without_fonts(file, monkeypatch):
    monkeypatch.setattr("echo_notes.minutes.export.fonts._FOLDERS", ())
    assert "推迟到十月" in text_of(echo_notes.export(file.file, "pdf"), "pdf").replace(" ", "")


def test_the_older_formats_stay_the_transcript(file):
    assert echo_notes.export(file.file).startswith("[00:00] 王芳: 我们决定")
    with pytest.raises(echo_notes.UsageError, match="only the transcript"):
        echo_notes.export(file.file, "srt", part="minutes")


def test_an_export_replaces_no_note_and_is_forgotten_with_its_meeting(file):
    with pytest.raises(echo_notes.UsageError, match="replace a note"):
        echo_notes.export(file.file, "md", output=write(file.vault, "Diary.md", "Mine."))
    made = [file.vault.path(f"sent.{format}") for format in ("md", "md", "docx", "pdf")]
    for path in made:
        echo_notes.export(file.file, path.suffix[1:], output=path)
    echo_notes.forget(file.file, confirm=True)
    assert not any(path.exists() for path in made)


@given(st.text("a*_[]()<>#`\\!&;- 1.会", min_size=1).map(one_line).filter(bool))
def test_markdown_shows_any_text_as_it_is(text):
    document = Document("T", [], [Paragraph("bullet", [Run(text)])])
    assert text_of(as_markdown(document), "md").strip().rpartition("\n")[2] == text
