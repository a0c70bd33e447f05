"""Subtitles in, and every export out."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import echo_notes
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import Phrase, Word, assemble
from echo_notes.speech.export import render
from echo_notes.speech.imports.subtitles import parse_subtitles
from tests.support.notes import saved_transcript

STYLES = {
    "teams": "WEBVTT\n\n7f3a/12-0\n00:00:01.000 --> 00:00:02.000\n<v Ana Ruiz>Hello\nthere.</v>\n\n"
    "7f3a/13-0\n0:0:3.0 --> 0:0:4.0\n<v 李明>你好。</v>\n",
    "zoom": "WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.000\nAna Ruiz: Hello there.\n\n"
    "2\n00:00:03.000 --> 00:00:04.000\n李明: 你好。\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\nAna Ruiz: <i>Hello</i> there.\n\n"
    "2\n00:00:03,000 --> 00:00:04,000\n李明：你好。",
}
texts = st.lists(st.sampled_from(["会", "a", " ", "<b>", "&amp;", "-->", ":", "1"]), min_size=1)


def spoken(text):
    return [(p.speaker, p.words[0].text, p.words[0].start_s) for p in parse_subtitles(text)]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \r"])
def test_speakers_keep_their_names(style, newline):
    text = "\ufeff" + STYLES[style].replace("\n", newline)
    assert spoken(text) == [("Ana Ruiz", "Hello there.", 1), ("李明", "你好。", 3)]


def test_a_colon_in_speech_makes_no_speaker():
    cues = ["Remember this: we ship in May.", "Fine.", "Good."]
    text = "\n".join(f"00:0{n}.000 --> 00:0{n}.900\n{cue}\n" for n, cue in enumerate(cues))
    assert spoken(text) == [(None, cue, n) for n, cue in enumerate(cues)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no subtitle text"),
        ("<html>Sign in</html>", "no subtitle text"),
        (STYLES["srt"] + "\n\n3\n00:00:05,000 --> 00:0", "Line 10 is cut off"),
        ("999:00:00.000 --> 999:00:01.000\nLate.", "limit"),
    ],
)
def test_bad_subtitles_are_named(text, cause):
    with pytest.raises(EchoNotesError, match=cause):
        parse_subtitles(text)


@given(st.lists(texts.map("".join).map(one_line).filter(bool), min_size=1, max_size=5))
def test_exported_vtt_reads_back(lines):
    said = [(f"<A&{n % 2}>", line, 10.0 * n) for n, line in enumerate(lines)]
    phrases = (Phrase(words=(Word(text, at, at + 2),), speaker=name) for name, text, at in said)
    assert spoken(render(assemble("r", phrases, 60), "vtt", "", None)) == said


@pytest.mark.parametrize("format", ["json", "srt", "vtt", "txt", "html"])
def test_every_export_has_the_edited_words_and_names(vault, format):
    file = saved_transcript(vault, "Speaker 1: We ship on Monday.", "Ben: Fine.")
    edited = file.file.read_text().replace("Monday", "Friday").replace("Speaker 1", "Ana")
    file.file.write_text(edited)
    text = echo_notes.export(file.file, format)
    assert all(word in text for word in ("Friday", "Ana", "Ben")) and "Monday" not in text


def test_the_json_export_has_the_contracts_keys(vault):
    data = json.loads(echo_notes.export(saved_transcript(vault, "Ana: Hello.").file, "json"))
    assert (data["duration_s"], data["recorded_at"]) == (10, "2026-06-01")
    wanted = {"start_s": 0, "end_s": 8, "speaker": "Ana", "text": "Hello."}
    assert wanted.items() <= data["utterances"][0].items()


def test_speech_stays_text_in_the_html_export(vault):
    file = saved_transcript(vault, "&lt;img src=x&gt;: &lt;script&gt;alert(1)&lt;/script&gt;")
    page = echo_notes.export(file.file, "html")
    assert "<img" not in page and "<script>alert" not in page and "alert(1)" in page


def test_an_export_never_replaces_its_source(vault):
    file = saved_transcript(vault, "Ana: Hello.")
    with pytest.raises(UsageError, match="replace its source"):
        echo_notes.export(file.file, "vtt", output=vault.path("meeting.vtt"))


def test_where_every_cue_is_labelled_any_label_is_a_name():
    names = ["Ana Silva", "jan van der berg", "张三，产品部"]
    text = "".join(f"00:0{n}.000 --> 00:0{n}.900\n{name}: Yes.\n\n" for n, name in enumerate(names))
    assert [speaker for speaker, *_ in spoken(text)] == names


def test_rolling_captions_give_each_line_once():
    text = (
        "WEBVTT\n\n00:01.000 --> 00:02.000\n \nwe<00:00:01.500><c> decided</c>\n\n"
        "00:02.000 --> 00:02.010\nwe decided\n \n\n"
        "00:02.010 --> 00:03.000\nwe decided\nto<00:00:02.500><c> ship</c>\n"
    )
    assert [words for _, words, _ in spoken(text)] == ["we decided", "to ship"]
