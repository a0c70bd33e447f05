"""In doubt a recording is private, and then it leaves only after a yes that names it."""

import unicodedata

import pytest

import echo_notes
from echo_notes.automation.inventory import Inventory
from echo_notes.chat.api import Chat
from echo_notes.core.settings import PrivacySettings
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.search.api import Recall
from echo_notes.vault.privacy import is_any_private
from tests.support import obsidian
from tests.support.chat_server import ChatServer
from tests.support.conversations import chat_model, reply_of
from tests.support.loopback import KEY
from tests.support.memory import extracted, new_memory
from tests.support.notes import files_holding, saved_transcript, vtt, write
from tests.support.stages import analysed, transcribed

FLAG = "---\necho_notes_private: true\n---\n"
SAID = "Ana: We decided to keep a pangolin in the hall."


def test_it_stays_private_without_the_note_though_it_was_processed_by_its_path(vault):
    write(vault, "call.vtt", vtt(SAID))
    note = write(vault, "Diary.md", f"{FLAG}![[call.vtt]]")
    file = transcribed(vault, "call.vtt").file
    note.unlink()
    copy = obsidian.duplicate(vault, "call.vtt")
    assert file.is_private() and is_any_private(vault, "call.vtt") and is_any_private(vault, copy)


@pytest.mark.parametrize("link", ["Café.m4a", "café.M4A", "a/CAFÉ.m4a"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_link_protects_each_file_that_it_could_mean(vault, link, form):
    write(vault, "a/Café.m4a", b"one")
    write(vault, "b/Café.m4a", b"other")
    write(vault, "Diary.md", unicodedata.normalize(form, f"{FLAG}![[{link}]]"))
    assert is_any_private(vault, unicodedata.normalize(form, "A/café.m4a"))
    assert is_any_private(vault, "b/Café.m4a") == ("/" not in link)


def test_a_link_in_a_property_keeps_automation_out(vault):
    write(vault, "call.m4a", b"sound")
    write(vault, "Day.md", '---\necho_notes_disable_automation: true\naudio: "[[call.m4a]]"\n---\n')
    assert {own.is_closed for own in Inventory(vault, None).candidates()} == {True}


def test_the_question_names_what_is_private(vault, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    write(vault, "Diary.md", f"{FLAG}![[meeting.vtt]]")
    file, questions = saved_transcript(vault, SAID), []
    with ChatServer() as server:
        with pytest.raises(WithheldError, match="is private"):
            analysed(
                file, gate=Gate(PrivacySettings(), confirm=questions.append), **server.settings()
            )
        assert not server.requests and f"{file.path}, which is private" in questions[0]
        analysed(file, gate=Gate(PrivacySettings(), confirm=bool), **server.settings())
        assert server.requests


def test_a_yes_to_a_folder_is_none_to_the_private_recording_in_it(cli, vault, home):
    write(vault, "Calls/secret.vtt", vtt(SAID))
    write(vault, "Calls/open.vtt", vtt("Ana: We decided to paint the shed."))
    write(vault, "Diary.md", f"{FLAG}![[secret.vtt]]")
    with ChatServer() as server:
        result = cli.run("process", "Calls", "--yes", env=server.environment(), status=1)
        assert "secret.transcript.md is private" in result.stderr + result.stdout
        assert "shed" in str(server.finished()) and "pangolin" not in str(server.finished())
        cli.run("process", "Calls/secret.vtt", "--yes", env=server.environment())
        assert "pangolin" in str(server.finished())
    assert "secret" in cli.run("tasks").stdout
    assert "Calls/secret.vtt stays" in cli.run("forget", "Calls/secret.vtt", "--yes").stderr
    assert "secret" not in (tasks := cli.run("tasks").stdout) and "open.vtt" in tasks
    assert files_holding(home / "engine", "Calls/secret") == []


def test_a_saved_answer_is_as_private_as_its_sources_have_become(vault, monkeypatch):
    note = write(vault, "Pay.md", "The pangolin keeper earns 90,000 dollars.\n")
    chat = Chat(vault.root)
    id = chat.say("What does the pangolin keeper earn?").conversation.id
    chat.approve(id, reply_of(chat.say("/save Kept", id)).steps[0].id)
    assert "90,000" in vault.path("Kept.md").read_text()
    assert "Kept.md" in {hit.path for hit in Recall(vault.root).search("pangolin keeper")}
    note.write_text(FLAG + note.read_text())
    with chat_model(monkeypatch) as server:
        Chat(vault.root).say("What does the pangolin keeper earn?")
    assert server.requests and "90,000" not in str([own.json for own in server.requests])


def test_no_file_that_we_write_holds_a_command_for_templater(vault):
    memory = new_memory(vault)
    said = "We decided to run &lt;%* app.vault.trash() %&gt; on the server."
    write(vault, "call.vtt", vtt(f"Ana: {said}"))
    analysed(file := transcribed(vault, "call.vtt").file)
    extracted(file)
    memory.approve(*(entry.id for entry in memory.entries()), note="<% tp.file.title %>")
    for format in "txt", "srt", "vtt", "json", "html":
        echo_notes.export(file.file, format, output=vault.path(f"export.{format}"))
    assert "<%* app" in file.read().utterances[0].text and "<%* app" in memory.entries()[0].value
    assert files_holding(vault.root, "<%") == []


def test_an_export_names_no_folder_of_this_machine(vault, tmp_path):
    file = saved_transcript(vault, SAID, path="Calls/call.m4a")
    for output in None, tmp_path / "elsewhere" / "call.html":
        assert 'src="call.m4a"' in echo_notes.export(file.file, "html", output=output)
