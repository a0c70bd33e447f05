"""Where transcripts go, when they are reused, and what becomes of a user's edits."""

import os
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.evidence import Quotes
from echo_notes.core.settings import NoteSettings
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import Phrase, Word, assemble
from echo_notes.vault.folder import Vault, as_text
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.turns import parse_turns, render_turns
from tests.support.notes import snapshot, transcript_of, vtt, write
from tests.support.stages import analysed, lines_of, transcribed

TALK = vtt("Ana: We decided to ship on Monday.", "Ben: I will write the notes.")
TRICKY = [
    "**Ana (00:01-00:02)**",
    "^t1",
    "# 转写稿",
    "<!-- x -->",
    "> q",
    "%% echo-notes-",
    " ",
    "会",
]
words = st.lists(st.text(max_size=3) | st.sampled_from(TRICKY), min_size=1, max_size=5)
lines = words.map("".join).map(one_line).filter(bool)


def imported(vault, path="a.vtt", note=None, **options):
    write(vault, path, TALK)
    return transcribed(vault, path, note, **options).file


def edit(file, old, new):
    file.file.write_text(file.file.read_text().replace(old, new))


def backups(vault):
    return [path.read_text() for path in vault.root.rglob("*.backup-*")]


@given(st.lists(st.tuples(st.none() | lines, lines), min_size=1, max_size=4), st.booleans())
def test_any_speech_reads_back_from_its_markdown(turns, in_chinese):
    phrases = [
        Phrase(words=(Word(text, 7.3 * n, 7.3 * n + 2),), speaker=name)
        for n, (name, text) in enumerate(turns)
    ]
    heard = assemble("r", phrases, 60)
    body = render_turns(heard, "zh" if in_chinese else "en", lambda _: "[[a.ogg#t=1|▶]]")
    assert parse_turns(body, heard) == heard


@given(st.lists(st.tuples(st.floats(0.05, 2), st.floats(0, 4)), min_size=1, max_size=200))
def test_a_paragraph_starts_at_least_every_minute(timings):
    spoken, now = [], 0.0
    for length_s, pause_s in timings:
        spoken.append(Word(" word", now, now + length_s))
        now += length_s + pause_s
    turns = assemble("r", [Phrase(words=tuple(spoken))], now).utterances
    assert sum(len(turn.words) for turn in turns) == len(spoken)
    assert all(turn.end_s - turn.start_s < 60 for turn in turns)
    assert all(one.id != other.id for one, other in pairwise(turns))


@pytest.mark.parametrize(
    ("strategy", "place"),
    [
        ("same-name-subfolder", "in/a/a.transcript.md"),
        ("same-folder", "in/a.transcript.md"),
        ("custom-folder", "Transcripts/a-"),
    ],
)
def test_each_strategy_has_its_place(vault, strategy, place):
    placed = Vault(vault.root, NoteSettings(output_strategy=strategy))
    assert imported(placed, "in/a.vtt").path.startswith(place)


def test_chinese_labels_markdown_links_and_a_callout(vault):
    write(vault, ".obsidian/app.json", '{"useMarkdownLinks": true}')
    note = write(vault, "Note.md", "\ufeff---\r\n# mine\r\na: b\r\n---\r\n![](a%20b.vtt)\r\nEnd")
    before = note.read_bytes()
    chinese = Vault(vault.root, NoteSettings(language="zh", insert_style="callout"))
    page = imported(chinese, "a b.vtt", "Note.md").file.read_text()
    assert "# 转写稿 a b" in page and "(../a%20b.vtt#t=10)" in page
    added = note.read_bytes().removeprefix(before[:-3]).removesuffix(b"End").decode()
    assert added.startswith("> [!note] ") and added.endswith("(a%20b/a%20b.transcript.md)\r\n")


@pytest.mark.parametrize(
    "name",
    [
        *("会" * 80, "...", "[x] #1 ^%%", " a ", "Etc.", "{x}"),
        *(("a" * 250, "a\nb", "a|b", "caf\udce9") if sys.platform == "linux" else ()),
    ],
)
def test_any_file_name_works(vault, name):
    path = as_text(f"{name}.vtt")
    file = imported(vault, path)
    assert analysed(file) == "written" and len(file.read().utterances) == 2
    before = snapshot(vault.root)
    assert transcribed(vault, path).work == "reused" and snapshot(vault.root) == before


def test_namesakes_get_a_transcript_each(vault):
    write(vault, "a.srt", "00:00:01,000 --> 00:00:02,000\nAnother talk.")
    assert imported(vault).path != transcribed(vault, "a.srt").file.path


def test_a_moved_or_touched_recording_keeps_its_transcript_and_edits(vault):
    file = imported(vault)
    analysed(file)
    edit(file, "the notes", "the report")
    os.utime(vault.path("a.vtt"), (0, 10**9))
    before = snapshot(vault.root / "a")
    assert transcribed(vault, "a.vtt").work == "reused" and snapshot(vault.root / "a") == before
    vault.path("a.vtt").rename(vault.path("b.vtt"))
    again = transcribed(vault, "b.vtt")
    assert (again.file, again.work) == (file, "reused")
    assert "the report" in file.file.read_text() and "a.vtt" not in file.file.read_text()


def test_a_new_recording_under_an_old_name_leaves_the_old_transcript(vault):
    first = imported(vault)
    vault.path("a.vtt").rename(vault.path("monday.vtt"))
    write(vault, "a.vtt", vtt("Cy: Another meeting."))
    second = transcribed(vault, "a.vtt").file
    assert "Monday" in first.file.read_text() and "Another" in second.file.read_text()
    again = transcribed(vault, "a.vtt")
    assert (again.file, again.work) == (second, "reused")
    again = transcribed(vault, "monday.vtt")
    assert (again.file, again.work) == (first, "reused")
    assert "a.vtt" not in first.file.read_text()


def test_headings_and_comments_are_not_speech(vault):
    edit(file := imported(vault), "the notes.", "the notes.\n\n## Mine\n%% Cy is\nleaving %%")
    assert file.read().utterances[-1].text == "I will write the notes."


def test_builtin_minutes_replace_a_models_only_by_force(vault):
    analysed(file := imported(vault))
    edit(file, "provider:: builtin", "provider:: deepseek")
    edit(file, "I will write", "I will send")
    assert analysed(file) == "reused" and "deepseek" in file.file.read_text()
    assert analysed(file, force=True) == "written" and "deepseek" not in file.file.read_text()


def test_an_edited_block_is_replaced_only_with_a_kept_revision(vault):
    file = imported(vault)
    edit(file, "transcript:end -->\n", "transcript:end -->\nMy own notes.\n")
    imported(vault, force=True)
    assert not backups(vault)
    edit(file, "Monday", "Friday")
    imported(vault, force=True)
    assert "Friday" in backups(vault)[0] and file.file.read_text().endswith("My own notes.\n")


def test_edited_minutes_are_reused_and_keep_the_edit_when_forced(vault):
    analysed(file := imported(vault))
    edit(file, "### Risks", "### Risks\n- One that I added.")
    assert analysed(file) == "reused"
    analysed(file, force=True)
    assert "One that I added" in file.file.read_text() and not backups(vault)


def test_a_legacy_transcript_is_backed_up(vault):
    write(vault, "a/a.transcript.md", "Words from long ago.")
    assert "Monday" in imported(vault).file.read_text()
    assert backups(vault) == ["Words from long ago."]


def test_broken_markers_stop_the_write(vault):
    edit(file := imported(vault), "<!-- echo-notes-transcript:end -->", "")
    before = file.file.read_bytes()
    with pytest.raises(EchoNotesError, match="Broken markers"):
        imported(vault, force=True)
    assert file.file.read_bytes() == before


@pytest.mark.parametrize(("text", "cause"), [("{", "damaged"), ('{"version": 99}', "newer")])
def test_damaged_or_newer_times_are_reported(vault, text, cause):
    (file := imported(vault)).raw_file.write_text(text)
    with pytest.raises(EchoNotesError, match=cause):
        file.read()


def test_a_renamed_speaker_keeps_the_id_that_evidence_holds(vault):
    analysed(file := imported(vault))
    [evidence] = lines_of(file, "Decisions")[0].evidence
    edit(file, "**Ana (", "**Ana Ruiz (")
    assert file.read().speaker_name(evidence.speaker_id) == "Ana Ruiz"


def test_a_transcript_in_the_plugins_format_is_read(vault):
    text = (
        "---\ntype: audio-transcript\nstatus: done\n---\n<!-- echo-notes-transcript:start -->\n"
        "原始录音：![[a.m4a]]\n\n# 转写稿 a\n\n**说话人 1（00:03-00:09）**\n\n我们决定上线。\n"
        "<!-- echo-notes-transcript:end -->\n"
    )
    write(vault, "a.transcript.md", text.replace("\n", "\r\n"))
    transcript = TranscriptFile(vault, "a.transcript.md").read()
    [turn] = transcript.utterances
    assert (turn.start_s, turn.text) == (3, "我们决定上线。")
    assert transcript.speaker_name(turn.speaker_id) == "说话人 1"


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("it COSTS 120", "It costs 120"),
        ("會議下週開始", "会议下周开始"),
        ("it costs 12 euros", None),
        ("and so we really can", None),
        ("It", None),
    ],
)
def test_a_quote_is_found_only_where_it_was_said(quote, found):
    said = transcript_of("Ana: It costs 120 euros, and so we really can't.", "李明: 会议下周开始。")
    evidence = Quotes(said).locate(quote)
    assert (evidence and evidence.quote) == found
