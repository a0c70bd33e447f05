"""The writer, blocks and frontmatter: no byte outside what is ours changes."""

import errno
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from echo_notes.core import writer
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.strings import one_line
from echo_notes.core.writer import read_text, update, write_text
from echo_notes.vault.blocks import Block, escape, unescape
from echo_notes.vault.properties import read_properties, write_properties
from tests.support.systems import symlink

BLOCK = Block("echo-notes-test")
MARKUP = ["[[", "]]", "<!--", "-->", "%%", "`", "*", "_", "#", "\\", "|", "1. ", "&amp;", "> ", " "]
speech = st.lists(st.text(max_size=4) | st.sampled_from([*MARKUP, BLOCK.marker("end")])).map(
    "".join
)
notes = st.lists(st.sampled_from(["\n", "\r\n", "\ufeff", "会议", "---", "a: b", "  ", "x"])).map(
    "".join
)


@given(before=notes, after=notes, first=speech, second=speech)
def test_only_the_block_changes(before, after, first, second):
    note = BLOCK.write(before, escape(first)) + after
    start, end = BLOCK.span(note)
    changed = BLOCK.write(note, escape(second))
    assert note.startswith(before)
    assert changed.startswith(note[:start]) and changed.endswith(note[end:])
    assert unescape(BLOCK.read(changed)) == one_line(second)
    assert BLOCK.write(changed, escape(second)) == changed


@given(speech.filter(lambda text: text.strip() and "\0" not in text))
def test_escaped_speech_renders_as_itself(text):
    _, inline, _ = MarkdownIt().parse(escape(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", one_line(text))]


@given(
    value=st.text() | st.lists(st.text(min_size=1)),
    bom=st.sampled_from(["", "\ufeff"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_a_property_reads_back_and_its_neighbours_stay(value, bom, newline):
    head = f"{bom}---\n# a comment\ntags:  [a,b]\n".replace("\n", newline)
    tail = "last: 'x'\n---\nBody\n".replace("\n", newline)
    note = write_properties(f"{head}Ours:{newline}  - old{newline}{tail}", {"ours": value})
    assert note.startswith(head) and note.endswith(tail)
    assert read_properties(note)["ours"] == value
    assert write_properties(note, {"ours": None}) == head + tail


@pytest.mark.parametrize("edges", [["start"], ["end"], ["end", "start"], ["start", "end", "end"]])
def test_broken_markers_are_refused(edges):
    with pytest.raises(EchoNotesError, match="Broken markers"):
        BLOCK.write("\n".join(map(BLOCK.marker, edges)), "new")


def test_an_edit_during_a_write_survives(tmp_path):
    path, seen = tmp_path / "note.md", []
    path.write_text("first")

    def change(text):
        if not seen:
            seen.append(path.write_text("first, typed"))
        return f"{text}, ours"

    update(path, change)
    assert path.read_text() == "first, typed, ours"


def test_a_save_in_the_instant_before_the_replacement_is_kept(tmp_path, monkeypatch):
    path, replace = tmp_path / "note.md", os.replace
    path.write_text("first")

    def save_first(source, target):
        monkeypatch.setattr(os, "replace", replace)
        path.write_text("first, typed")
        replace(source, target)

    monkeypatch.setattr(os, "replace", save_first)
    update(path, lambda text: f"{text}, ours")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["first, typed, ours"]


def test_the_next_write_tidies_after_a_killed_one_and_not_after_a_live_one(tmp_path, home):
    code = """
import os, pathlib
from echo_notes.core.writer import write_text

def die_after_a_late_save(source, target, replace=os.replace):
    pathlib.Path(target).write_text("typed")
    replace(source, target)
    os._exit(9)

os.replace = die_after_a_late_save
write_text(pathlib.Path("note.md"), "ours")
"""
    (tmp_path / "note.md").write_text("first")
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 9
    with writer.replacing(tmp_path / "slow.txt") as staged:
        staged.write_text("slow")
        write_text(home / "elsewhere.txt", "any")
    left = {file.name.partition("-")[0]: file.read_text() for file in tmp_path.iterdir()}
    assert left == {"note.md": "ours", "note.backup": "typed", "slow.txt": "slow"}
    assert not list((home / "staged").iterdir())


def test_a_linked_note_keeps_its_link_and_mode(tmp_path):
    real, link = tmp_path / "real.md", tmp_path / "link.md"
    real.write_text("old")
    real.chmod(0o640)
    symlink(link, real)
    write_text(link, "new")
    assert link.is_symlink() and (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o640)


@pytest.mark.parametrize(
    ("code", "cause"), [(errno.ENOSPC, "disk is full"), (errno.EROFS, "read-on")]
)
def test_a_failed_write_leaves_the_note_whole(tmp_path, monkeypatch, code, cause):
    def fail(descriptor):
        raise OSError(code, os.strerror(code))

    path = tmp_path / "note.md"
    path.write_text("years of notes")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError) as raised:
        write_text(path, "new")
    assert str(explain(raised.value)).startswith(f"{path}: ") and cause in str(
        explain(raised.value)
    )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["years of notes"]


def test_a_huge_or_badly_encoded_note_is_refused(tmp_path):
    path = tmp_path / "note.md"
    path.write_bytes("会议".encode("gbk"))
    with pytest.raises(EchoNotesError, match="Save it as UTF-8"):
        read_text(path)
    os.truncate(path, writer.MAX_TEXT_BYTES + 1)
    with pytest.raises(EchoNotesError, match="limit of 50 MB"):
        read_text(path)
