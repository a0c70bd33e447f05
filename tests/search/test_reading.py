"""Passages, queries and periods: the parsers of search."""

import sqlite3
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.errors import UsageError
from echo_notes.search.documents import read_document
from echo_notes.search.keywords import any_form, query_terms
from echo_notes.search.passages import LONGEST_PASSAGE, paragraphs, split_long
from echo_notes.search.periods import find_period, read_period
from echo_notes.search.question import understand
from tests.support.notes import saved_transcript, write
from tests.support.stages import analysed

TODAY = date(2026, 6, 10)
NOTE = """---
date: 2026-03-02
tags: [work/atlas]
---
# Plans

First paragraph,
on two lines.

- An item
  - with a [[Other note|child]]
- Another #idea

**Ana:** Shall we start?
Ben Li: Yes.
"""


@pytest.mark.parametrize("saved", [NOTE, "\ufeff" + NOTE.replace("\n", "\r\n")])
def test_a_note_is_read_by_paragraph_item_and_turn(vault, saved):
    write(vault, "Plans.md", saved)
    document = read_document(vault, "Plans.md")
    assert [(p.line, p.speaker, p.plain) for p in document.passages] == [
        (7, None, "First paragraph, on two lines."),
        (10, None, "An item with a child"),
        (12, None, "Another #idea"),
        (14, "Ana", "Shall we start?"),
        (15, "Ben Li", "Yes."),
    ]
    assert (document.date, document.tags) == ("2026-03-02", " idea work/atlas ")


@pytest.mark.parametrize("head", ["---\na: [1\n---\n", "---\ntitle: x\nb: y\n"])
def test_a_note_with_broken_frontmatter_is_read_by_its_body(vault, head):
    write(vault, "2026-01-05 x.md", f"{head}The body. #kept")
    document = read_document(vault, "2026-01-05 x.md")
    assert [(p.line, p.text) for p in document.passages] == [(4, "The body. #kept")]
    assert (document.date, document.tags) == ("2026-01-05", " kept ")


def test_turns_and_minutes_have_their_line_speaker_and_second(vault):
    file = saved_transcript(vault, "Ana: Hello *all*.", "Ben: We decided to launch in June.")
    analysed(file)
    lines, passages = file.file.read_text().split("\n"), read_document(vault, file.path).passages
    assert {(p.kind, p.speaker, p.start_s) for p in passages if "June" in p.plain} == {
        ("transcript", "Ben", 10),
        ("minutes", "Ben", 10),
    }
    assert all(p.text in lines[p.line - 1].replace("\\", "") for p in passages)
    assert not any("echo" in p.text or "Nothing was" in p.text for p in passages)


@given(
    st.lists(st.sampled_from([*"a# ->|`~:*\n\n", "```", "Ana: ", "中文", "[[", "]]"])).map("".join)
)
def test_each_passage_starts_on_its_line(text):
    lines = text.split("\n")
    for passage in paragraphs(text, "note", ""):
        assert passage.text.split("\n")[0] == lines[passage.line - 1].rstrip()


@given(st.lists(st.sampled_from(["word " * 90, "End. ", "\n", "字" * 900, "。"])).map("".join))
def test_a_long_paragraph_is_divided_and_loses_nothing(text):
    parts = [part for _, part in split_long(text)]
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert max(map(len, parts)) <= LONGEST_PASSAGE


@given(st.text() | st.lists(st.sampled_from([*'"*^():-+\0 ', "AND", "NEAR", "a"])).map("".join))
def test_any_query_is_text(query):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE words USING fts5 (body)")
    db.execute("INSERT INTO words VALUES ('zebrafish')")
    if terms := understand(query, {1: "a.b"}, {}, TODAY).terms:
        match = " OR ".join(map(any_form, terms))
        assert db.execute("SELECT * FROM words WHERE words MATCH ?", (match,)).fetchall() == []


def test_a_question_is_parted_into_words_speaker_and_time():
    speakers = {1: "ben li", 2: "speaker 2", 3: "will", 4: "王伟"}
    question = understand("What will Ben's team buy, as of March?", speakers, {}, TODAY)
    assert (question.terms, question.speakers) == (["team", "buy"], [1])
    assert question.as_of == date(2026, 3, 31) and not question.period
    assert understand("王伟对预算怎么看", speakers, {}, TODAY).speakers == [4]


def test_a_query_of_stop_words_keeps_them():
    assert query_terms("the who") == ["the", "who"]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 8 May, 2023", "2023-05-08", "2023-05-08"),
        ("in May 2023", "2023-05-01", "2023-05-31"),
        ("in December", "2025-12-01", "2025-12-31"),
        ("on March 3rd", "2026-03-03", "2026-03-03"),
        ("since 2025", "2025-01-01", "9999-12-31"),
        ("last week", "2026-06-01", "2026-06-07"),
        ("2024年2月的预算", "2024-02-01", "2024-02-29"),
        ("去年十一月", "2025-11-01", "2025-11-30"),
        ("上个月", "2026-05-01", "2026-05-31"),
        ("3月之前", "0001-01-01", "2026-02-28"),
        ("after May", "2026-06-01", "9999-12-31"),
    ],
)
def test_periods(text, first, last):
    assert list(map(str, find_period(text, TODAY).period)) == [first, last]


@pytest.mark.parametrize("text", ["we may march on", "2000 dollars", "in marketing", "3个月"])
def test_what_is_no_period(text):
    assert find_period(text, TODAY) is None


@pytest.mark.parametrize("given", ["2026-02-30", "2026-13", "soon", "03-04-2026"])
def test_an_option_that_is_no_date_is_refused(given):
    with pytest.raises(UsageError):
        read_period(given)
