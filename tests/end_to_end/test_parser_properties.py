"""Our parsers on generated input: no crash, no lost word, and what is written reads back."""

from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.core.transcript import Phrase, Transcript, Word, assemble
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.speech.glossary.terms import read_glossary
from echo_notes.speech.imports.subtitles import parse_subtitles
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.dates import find_date
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, find_tags, format_link, insert_below, resolve
from echo_notes.vault.properties import read_properties, write_properties
from echo_notes.vault.turns import TITLE, parse_turns, render_turns, with_speaker, with_text
from tests.support.notes import saved_transcript, write

BLOCK, UNHEARD = Block("echo-notes-test"), Transcript(recording_id="r")
TIMING = "00:00:01,000 --> 00:00:02,000"


def made_of(*pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def words_of(transcript):
    return " ".join(turn.text for turn in transcript.utterances).split()


@given(
    made_of("\n", "\r\n", "```", "%%", "<!--", "-->", "`", "> ", "- ", "|-|", "|", " ", "a"),
    made_of("\n", "\r\n", "```", "%%", "<!--", "-->", "`", "> ", "- ", "|-|", "|", " ", "a"),
)
@example("", " %% a\nremark %%\n")
def test_a_link_is_inserted_once_and_outside_comments(vault, above, below):
    write(vault, "a.ogg", b"x"), write(vault, "t.md", "")
    note = f"{above}![[a.ogg]]{below}"
    once = insert_below(vault, note, "Note.md", "a.ogg", "t.md", "[[t]]")
    assert [link.target for link in find_links(once)] == ["a.ogg", "t"] * any(find_links(note))
    assert insert_below(vault, once, "Note.md", "a.ogg", "t.md", "[[t]]") == once


@pytest.mark.parametrize("style", ["wiki", "markdown"])
def test_a_link_leads_to_its_own_file_among_namesakes(vault, style):
    styled = Vault(vault.root, vault.notes.model_copy(update={"link_style": style}))
    names = ["a.ogg", "a.ogg.md", "b .md", "b.md", "b.md.md", "Data: Q3.ogg"]
    paths = [folder + name for folder in ("", "n/", "n/n/") for name in names]
    for path in paths:
        write(styled, path, "")
    for note in "Note.md", "n/Note.md":
        links = [link for path in paths for link in find_links(format_link(styled, path, note))]
        assert [resolve(styled, link.target, note) for link in links] == paths


@pytest.mark.parametrize("link", ["![call [1]](a%20(1).ogg)", r"[call](a%20\(1\).ogg 'Title')"])
def test_brackets_and_titles_in_a_markdown_link(vault, link):
    write(vault, "a (1).ogg", "")
    assert [resolve(vault, each.target, "Note.md") for each in find_links(link)] == ["a (1).ogg"]


@given(made_of("会", "a", "#", " ", "12", "345", ".", ")", "，").filter(str.strip))
@example("12345. a")
@example("会#a")
def test_escaped_speech_makes_no_list_and_no_tag(text):
    assert MarkdownIt().parse(escape(text))[0].type == "paragraph_open"
    assert not find_tags(escape(text))


@given(made_of("a", "\n", "\r\n", BLOCK.marker("start"), BLOCK.marker("end")), st.booleans())
def test_no_body_breaks_the_markers_or_the_line_endings(body, on_windows):
    note = BLOCK.write("Mine\r\n" if on_windows else "Mine\n", "old")
    if "<!--" in body:
        with pytest.raises(EchoNotesError, match="its own marker"):
            BLOCK.write(note, body)
    else:
        assert BLOCK.read(BLOCK.write(note, body)) == body.replace("\r", "").strip("\n")


VALUES = [
    *("x", "", "[a,\n  b\n]", "\n- a\n# why\n- b", "\n-\n- b", "|\n  a\n\n  # b", '"a\nours: b"'),
    *("{{date}}", "\n  ours: inner", "'x' # mine"),
]


@given(
    st.lists(st.sampled_from(VALUES), min_size=3, max_size=3),
    st.sampled_from(["", "  "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([None, "new", ["true", "b c"]]),
)
def test_a_property_in_any_layout_is_replaced_and_its_neighbours_stay(olds, indent, newline, new):
    first, ours, last = (
        "".join(indent + line + newline for line in f"{key}: {old}".split("\n"))
        for key, old in zip(("first", "myKey", "# kept\nlast"), olds, strict=True)
    )
    head, tail = f"---{newline}{first}", f"{last}---{newline}Body"
    note = write_properties(head + ours + tail, {"myKey": new})
    assert note.startswith(head) and note.endswith(tail)
    assert read_properties(note).get("mykey") == new and "[true" not in note
    assert write_properties(note, {"myKey": None}) == head + tail
    assert read_properties(write_properties(note, {"added": 1}))["added"] == "1"


def test_the_frontmatter_that_obsidian_leaves_when_emptied_takes_a_property():
    assert write_properties("---\n{}\n---\nBody", {"a": 1}) == "---\na: 1\n---\nBody"


@given(made_of("a", ": ", "\n", " ", "- ", "[", "]", "{", "}", "&a ", "*a", '"', "? ", "\x85", "|"))
@example("a: " + "- " * 2000)
@example("- " * 2000)
@example(r'a: "\UFFFFFFFF"')
@example(r'a: "\ud83d\ude00 \ud83d"')
def test_any_frontmatter_is_kept_or_named_as_broken(yaml):
    note = f"---\n{yaml}\n---\n"
    with suppress(EchoNotesError):
        before = read_properties(note)
        "".join(value for value in before.values() if isinstance(value, str)).encode()
        assert read_properties(write_properties(note, {"new": "x"})) == before | {"new": "x"}


DAYS = ["%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%m-%d-%Y", "%B %-d, %Y", "%d %b %Y", "%Y年%-m月%-d日"]
TIMES = [" %H.%M.%S", "_%H-%M", " %H:%M-23:59", " at %-I:%M %p", " %H:%M:%S-23:59:00"]
moments = st.datetimes(datetime(1971, 1, 1), datetime(2099, 1, 1))


@given(moments.filter(lambda it: it.day > 12), st.sampled_from(DAYS), st.sampled_from(TIMES))
@example(datetime(2026, 4, 13, 10, 11, 12), "%d.%m.%Y", " %H.%M.%S")
def test_any_day_goes_with_any_time(moment, day, time):
    found = find_date(f"Call {moment:{day}{time}}".replace("PM", "p.m."))
    assert datetime.fromisoformat(found).timestamp() // 60 == moment.timestamp() // 60


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("2026-06-01T10:00:00-0500", "2026-06-01T10:00:00-05:00"),
        ("2026-06-01T10:00-05:00", "2026-06-01T10:00:00-05:00"),
        ("2026-06-01 10:00:00 +0800", "2026-06-01T10:00:00+08:00"),
        ("2026年6月1日 晚上 8:30+08:00", "2026-06-01T20:30:00+08:00"),
        ("Trip 2026-06-01 - 2026-06-05", "2026-06-01"),
        ("The 1st of June 2026", "2026-06-01"),
        ("03-04-2026 10.11.12", None),
    ],
)
def test_offsets_ranges_and_times_that_look_like_days(text, wanted):
    with listening(lambda _: None):
        assert find_date(text) == wanted


@given(made_of("2026", "0", "1", "13", "99", "-", ":", " ", "T", "Z", "+", "May", "pm", "月", "٣"))
def test_any_text_gives_a_real_date_or_none(text):
    with listening(lambda _: None):
        found = find_date(text)
    assert found is None or datetime.fromisoformat(found).year >= 1970


@given(
    st.lists(made_of("R&D", "?a&copy=1", "&notes", " 42", "会", " a<b").filter(bool), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r\r\n", "\n\n"]),
    st.sampled_from(
        [TIMING, "00: 00: 01,000 -> 00: 00: 02,000", "00：00：01，000 → 00：00：02，000"]
    ),
    st.sampled_from(["", "99\n", "\ufeffWEBVTT\n"]),
)
def test_subtitles_give_their_words_and_no_others(lines, newline, timing, ending):
    cues = "".join(f"{n}\n{timing}\n{line}\n\n" for n, line in enumerate(lines, 1))
    phrases = parse_subtitles((cues + ending).replace("\n", newline))
    assert [phrase.words for phrase in phrases] == [(Word(line.strip(), 1, 2),) for line in lines]


@pytest.mark.parametrize("timing", ["00:00:03,000 00:00:04,000", "00:00:03,000 to 00:00:04,000"])
def test_a_mangled_timing_is_named_and_never_read_as_speech(timing):
    with pytest.raises(EchoNotesError, match="Line 6 "):
        parse_subtitles(f"1\n{TIMING}\nHello.\n\n2\n{timing}\nGoodbye.\n")


@given(made_of(TIMING, "\n", "\n", "1", "A: ", "<v A>", "<c>", "<00:00:01.500>", "&#", "9" * 5000))
@example(f"{TIMING}\n&#{'9' * 5000};")
@example(f"{TIMING}\nA:")
def test_any_subtitles_give_a_transcript_or_an_error(text):
    with suppress(EchoNotesError):
        assert assemble("r", parse_subtitles(text), 2).utterances


LABELS = ["**Ana (00:01-00:02)** ^a", "**Ben (00:03-00:04)** ^a-p2", "**Speaker 1**", "**Cy** ^a"]
LAYOUTS = ["{}", "<!-- a --> {} <!-- b -->", "{} %% a\nb %%", "<!-- a\nb --> {}", "{} <!-- a -->"]
edited_turns = st.lists(st.tuples(st.sampled_from(LABELS), st.sampled_from(LAYOUTS)), min_size=1)


@given(edited_turns, st.sampled_from([" ", "\n", "\n\n"]), st.integers(0, 99))
def test_edited_turns_keep_each_word_and_take_corrections(turns, gap, position):
    said, position = [f"w{n}" for n in range(len(turns))], position % len(turns)
    pairs = zip(turns, said, strict=True)
    body = "\n\n".join(label + gap + layout.format(word) for (label, layout), word in pairs)
    assert words_of(parse_turns(body, UNHEARD)) == said
    said[position] = "new"
    changed = with_speaker(with_text(body, position, "new"), position, "Di")
    transcript = parse_turns(changed, UNHEARD)
    assert words_of(transcript) == said
    assert transcript.speaker_name(transcript.utterances[position].speaker_id) == "Di"
    assert all(changed.count(mark) == body.count(mark) for mark in ("%%", "<!--", "-->"))


@pytest.mark.parametrize("text", ["（本段暂无人发言）我们继续。", "(No transcript text here.)"])
def test_speech_that_starts_like_the_placeholder_is_speech(text):
    heard = assemble("r", [Phrase(words=(Word(text, 1, 2),))], 2)
    assert parse_turns(render_turns(heard, "zh", lambda _: ""), heard) == heard


@pytest.mark.parametrize("title", ["# Call with Ana", "#\xa0Transcribed\xa0manuscript", ""])
def test_without_its_title_a_transcript_has_the_same_words(vault, title):
    file = saved_transcript(vault, "Ana: Hello.")
    before = file.read()
    file.file.write_text(TITLE.sub(title, file.file.read_text()))
    assert file.read() == before


def test_a_transcript_and_a_template_with_old_mac_line_ends(vault):
    file, template = (
        saved_transcript(vault, "Ana: Hello."),
        TemplateStore(vault).editable("study-notes"),
    )
    before = file.read(), find_all_transcripts(vault), TemplateStore(vault).load("study-notes")
    for path in file.file, template:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    assert (
        file.read(),
        find_all_transcripts(vault),
        TemplateStore(vault).load("study-notes"),
    ) == before


@pytest.mark.parametrize("run", ["a", " ", " _", "[", "](", "`", "%%", "<!--", "#t=", "^a ", "<v "])
def test_a_huge_line_of_one_thing_is_got_through(vault, run):
    """With work that grows as the square of the line, this would not end."""
    line = f"[[{run * (200_000 // len(run))}x"
    assert [link.target for link in find_links(f"[[a]]\n{line}")] == ["a"]
    assert words_of(parse_turns(f"**A (00:01-00:02)** {line}\n\nEnd", UNHEARD))[-1] == "End"
    assert len(parse_subtitles(f"{TIMING}\n{line}")) == 1
    write(vault, "Glossary.md", f"# Terms\r- Atlas\r- {line}")
    assert "Atlas" in read_glossary(vault, "Glossary.md")
