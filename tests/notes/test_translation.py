import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.settings.loading import load_settings
from echo_notes.models.gate import WithheldError
from echo_notes.notes.translation.api import translate, translate_lines, translate_text
from echo_notes.notes.translation.notes import Original
from echo_notes.notes.translation.plan import find_language
from echo_notes.notes.translation.prose import find_prose, with_translations
from echo_notes.search.api import Recall
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.links import find_links
from echo_notes.vault.privacy import is_private
from tests.support.memory import edit
from tests.support.notes import files_holding, saved_transcript, write
from tests.support.stages import AGREEING, OPEN_GATE, analysed, replace_original, write_copy
from tests.support.upkeep import chat_model, contents, shout

KEPT = [
    ("## a title", "## A TITLE"),
    ("- pay [due:: friday] (owner:: ana)", "- PAY [due:: friday] (owner:: ana)"),
    ("- [x] see [[a note#part|alias]] #a-tag ^id1", "- [x] SEE [[a note#part|alias]] #a-tag ^id1"),
    ("> [!note] run `ls -l` at 10:30", "> [!note] RUN `ls -l` AT 10:30"),
    (
        "read [the page](a/b.md), https://a.example/b.",
        "READ [THE PAGE](a/b.md), https://a.example/b.",
    ),
    ("| one | [[x\\|y]] two |\n|---|---|", "| ONE | [[x\\|y]] TWO |\n|---|---|"),
    ("```py\nprint('a')\n```\n\n    indented code", "```py\nprint('a')\n```\n\n    indented code"),
    ("so $a+b$ is **bold** <!-- hidden -->", "SO $a+b$ IS **BOLD** <!-- hidden -->"),
    ("Ana: hello\nBen: well\nAna: bye", "Ana: HELLO\nBen: WELL\nAna: BYE"),
    ("---\ntitle: kept\n---\r\n\tone {1}\r\n", "---\ntitle: kept\n---\r\n\tone {1}\r\n"),
    ("one {1}\r\n\r\n1. two\r\n", "ONE {1}\r\n\r\n1. TWO\r\n"),
]


@pytest.fixture
def server(monkeypatch):
    with chat_model(monkeypatch, shout) as server:
        yield server


def prepared(vault, path, gate=AGREEING):
    vault.clear_listing()
    original = Original.read(vault, path)
    chat = load_settings().chat
    return original, original.translator(find_language("Chinese"), chat, gate)


def through(text, change):
    found = find_prose(text, (0, len(text)))
    return with_translations(text, found, (change(part) for own in found for part in own.parts))


@pytest.mark.parametrize(("text", "expected"), KEPT)
def test_only_prose_is_translated(text, expected):
    assert through(text, str.upper) == expected


@given(st.lists(st.sampled_from([text for text, _ in KEPT]) | st.text(max_size=30), max_size=6))
def test_no_text_loses_or_gains_a_link(pieces):
    text = "\n\n".join(pieces)
    assert through(text, str) == text
    translated = through(text, lambda part: f"[[new]] <!-- {part.upper()}")
    assert [own.target for own in find_links(translated)] == [o.target for o in find_links(text)]


def test_a_transcript_keeps_its_speakers_times_and_citations(vault, server):
    file = saved_transcript(vault, "Ana: We decided to ask Ben.", "Ben: I'll send it by Friday.")
    analysed(file)
    before = file.file.read_text()
    assert write_copy(*prepared(vault, file.path), force=False) == "written"
    copy = vault.path(file.path.replace(".transcript", ".zh")).read_text()
    assert "WE DECIDED TO ASK Ben." in copy and file.file.read_text() == before
    assert "[echo_notes_analysis_provider:: builtin]" in copy
    labels = [line for line in before.splitlines() if line.startswith(("**Ana", "**Ben"))]
    assert len(labels) == 2 and set(labels) <= set(copy.splitlines())
    for link in "#t=", "[[#^t", " ^t":
        assert copy.count(link) == before.count(link) > 0
    vault.clear_listing()
    assert list(find_all_transcripts(vault)) == [file.path]


def test_a_copy_is_reused_until_its_note_changes_and_edits_are_kept(vault, server):
    write(vault, "a.md", "---\naliases: [A]\necho_notes_private: true\n---\nhello\n")
    with pytest.raises(WithheldError):
        write_copy(*prepared(vault, "a.md", OPEN_GATE), force=False)
    with pytest.raises(WithheldError):
        translate_lines(vault.path("a.md"), "5", "Chinese", vault.root, consent=False)
    write_copy(*prepared(vault, "a.md"), force=False)
    edit(copy := vault.path("a.zh.md"), "HELLO", "My own")
    assert write_copy(*prepared(vault, "a.md"), force=False) == "reused"
    edit(vault.path("a.md"), "hello", "goodbye")
    write_copy(*prepared(vault, "a.md"), force=False)
    assert "GOODBYE" in (text := copy.read_text()) and "aliases" not in text and is_private(text)
    assert [".backup-" in file.name for file in files_holding(vault.root, "My own")] == [True]
    copy.write_text("Another note.")
    with pytest.raises(EchoNotesError, match="in the way"):
        write_copy(*prepared(vault, "a.md"), force=True)


def test_a_copy_is_withheld_from_agents_once_its_original_is_flagged(vault, server):
    note = write(vault, "Plans/a.md", "the quokka plan\n")
    write_copy(*prepared(vault, "Plans/a.md"), force=False)

    def offered():
        return {hit.path for hit in Recall(vault.root, include_private=False).search("quokka")}

    assert offered() == {"Plans/a.md", "Plans/a.zh.md"}
    note.write_text("the quokka plan #echo-notes-private\n")
    assert offered() == set()


def test_lines_are_replaced_only_when_asked_and_unchanged(vault, server):
    note = write(vault, "a.md", "\ufeffone\r\n\r\ntwo\r\n\r\nthree")
    assert translate_lines(note, "3-5", "de", vault.root, False) == "TWO\r\n\r\nTHREE"
    replace_original(*prepared(vault, "a.md"), "3")
    assert note.read_bytes().decode() == "\ufeffone\r\n\r\nTWO\r\n\r\nthree"
    assert len(files_holding(vault.root, "two")) == 1
    server.fault = lambda _: note.write_text("Typed meanwhile.") and None
    with pytest.raises(EchoNotesError, match="changed during"):
        replace_original(*prepared(vault, "a.md"), None)
    assert note.read_text() == "Typed meanwhile."


def test_a_reply_that_drops_a_link_writes_nothing(vault, server):
    write(vault, "a.md", "See [[b]] now.\n\nAnd more.\n")
    server.answer = lambda *asked: json.dumps(shout(*asked)).replace("{1}", "")
    before = contents(vault)
    with pytest.raises(EchoNotesError, match="left out"):
        write_copy(*prepared(vault, "a.md"), force=False)
    assert contents(vault) == before


def test_wrong_calls_name_their_cause(vault):
    note, file = write(vault, "a.md", "hello\n"), saved_transcript(vault, "Ana: Hello.")
    calls = {
        r"config set chat\.provider": lambda: translate(note),
        "no language": lambda: translate(note, "../x"),
        "no text": lambda: translate_text(" \n"),
        "No such file": lambda: translate(vault.path("b.md")),
        "no lines": lambda: translate(note, replace=True, lines="1-9"),
        "never replaced": lambda: translate(file.file, replace=True),
    }
    for cause, call in calls.items():
        with pytest.raises(UsageError, match=cause):
            call()


def test_the_command_translates_a_note_and_a_selection(cli, vault, server, home):
    write(vault, "a.md", "# zebrafish\n\nSee [[b]].\n")
    assert cli.run("translate", "a.md", "--to", "中文").stdout == "a.zh.md\n"
    assert "# ZEBRAFISH\n\nSEE [[b]].\n" in vault.path("a.zh.md").read_text()
    assert cli.run("translate", "-", input="- a\n\t- b `c`").stdout == "- A\n\t- B `c`"
    assert files_holding(home, "ZEBRAFISH") == []
