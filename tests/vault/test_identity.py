"""Files are known by what they hold, wherever they are and whatever they are called."""

import json
import shutil
import zipfile
from pathlib import Path

import av
import pytest

import echo_notes
from echo_notes.memory.api import Memory
from echo_notes.notes.report.api import report
from echo_notes.search.api import Recall
from echo_notes.search.library import LibraryQuery
from echo_notes.speech.imports.intake import find_sources
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.forgotten import holds_forgotten
from echo_notes.vault.importing import copy_into
from echo_notes.vault.placement import locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import RawTranscript
from tests.support import obsidian
from tests.support.memory import MYSQL, POSTGRES, approved, edit, meeting, new_memory, page
from tests.support.notes import files_holding, saved_transcript, transcript_of, vtt, write
from tests.support.speech import RATE, tone, write_audio
from tests.support.stages import analysed, transcribed
from tests.support.systems import IS_WINDOWS

SAID = "We decided to keep a zebrafish in the hall."


def test_forget_leaves_a_numbered_note_and_another_meeting_of_that_name(vault):
    first = saved_transcript(vault, f"Ana: {SAID}", path="a.vtt")
    second = saved_transcript(vault, "Ana: We decided to paint the shed.", path="b.vtt")
    analysed(second)
    obsidian.move(vault, first.path, "Standup.md")
    obsidian.move(vault, second.path, "Standup 3.md")
    own = write(vault, "Standup 2.md", f"Ana said: {SAID}\n")
    assert len(Recall(vault.root).brief("Ana").meetings) == 2
    result = echo_notes.forget(vault.path("Standup.md"), confirm=True)
    assert (result.kept, result.quoted_in) == (["a.vtt"], ["Standup 2.md"])
    assert set(files_holding(vault.root, "zebrafish")) == {own, vault.path("a.vtt")}
    assert [point.text for point in Recall(vault.root).brief("Ana").decisions] == [
        "We decided to paint the shed."
    ]


def test_the_users_text_around_a_transcript_outlasts_forgetting_and_a_new_transcript(vault):
    file = saved_transcript(vault, f"Ana: {SAID}")
    edit(file.file, "status: done", "status: done\ntags: [pets]")
    file.file.write_text(f"{file.file.read_text()}\nMy own thoughts.\n")
    for _ in range(2):
        echo_notes.forget(file.file, confirm=True)
    assert file.file.read_text().endswith(
        "tags: [pets]\ntype: forgotten-transcript\n---\n\nMy own thoughts.\n"
    )
    vault.clear_listing()
    assert find_all_transcripts(vault) == {}
    assert transcribed(vault, "meeting.vtt").file == file
    assert "My own thoughts." in file.file.read_text() and SAID in file.file.read_text()


def test_a_recording_is_known_under_any_name(vault):
    file = saved_transcript(vault, f"Ana: {SAID}")
    shutil.copy(vault.path("meeting.vtt"), vault.path("again.vtt"))
    assert Recall(vault.root).library(LibraryQuery()).total == 1
    vault.path("meeting.vtt").rename(vault.path("renamed.vtt"))
    assert Recall(vault.root).library(LibraryQuery()).total == 1
    assert echo_notes.forget(file.file).kept == ["again.vtt", "renamed.vtt"]
    echo_notes.forget(file.file, audio=True, confirm=True)
    assert files_holding(vault.root, "zebrafish") == []


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_file_that_arrives_whole_completes_its_transcript(vault, tmp_path, is_imported):
    whole = vtt("Ana: We deside to ship.", f"Ben: {SAID}")
    outside = tmp_path / "call.vtt" if is_imported else vault.path("call.vtt")
    outside.write_text(whole[: whole.index("00:00:10")])
    edit(transcribed(vault, copy_into(vault, outside)).file.file, "deside", "decide")
    outside.write_text(whole)
    file = transcribed(vault, copy_into(vault, outside)).file
    assert list(find_all_transcripts(vault)) == [file.path]
    assert [turn.text for turn in file.read().utterances] == ["We decide to ship.", SAID]


def test_an_import_gets_a_name_that_links_and_a_form_that_plays(vault, tmp_path):
    sound = write_audio(tmp_path / "sound.wav", tone(1))
    outside = tmp_path / ("Q3 [draft] #2 10.30.aac" if IS_WINDOWS else "Q3 [draft] #2: 10:30?.aac")
    with av.open(str(sound)) as source, av.open(str(outside), "w", format="adts") as target:
        stream = target.add_stream("aac", RATE)
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    path = copy_into(vault, outside)
    assert path == "Recordings/Q3 draft 2 10.30.aac" == copy_into(vault, outside)
    assert [source.path for source in find_sources(vault, [vault.root])] == [path]
    recording = Recording.read(vault, path)
    said = transcript_of(f"Ana: {SAID}").model_copy(update={"recording_id": recording.id})
    file = locate_transcript(recording)
    file.save(
        recording,
        RawTranscript(audio_sha256=recording.sha256, provider="", model="", transcript=said),
    )
    assert f"![[{path}.playable.flac]]" in file.file.read_text()
    echo_notes.forget(file.file, audio=True, confirm=True)
    assert list(vault.path("Recordings").iterdir()) == []


def test_a_moved_workspace_keeps_its_relations_and_stays_readable_to_the_plugin(vault):
    memory = new_memory(vault)
    first = meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", MYSQL)
    memory.relate(approved(memory, MYSQL), "supersedes", approved(memory, POSTGRES))
    obsidian.move(vault, "Echo Memory", "Work/Memory")
    memory = Memory(vault.root)
    assert [entry.hidden for entry in memory.entries("approved")] == [True, False]
    assert files_holding(vault.root, '"Echo Memory') == obsidian.dead_links(vault) == []
    echo_notes.forget(first.file, audio=True, confirm=True)
    assert files_holding(vault.root, "Postgres") == []


def test_decisions_and_forgetting_travel_both_ways_in_markdown(vault, home, tmp_path, monkeypatch):
    memory = new_memory(vault)
    first = meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", MYSQL)
    memory.relate(approved(memory, MYSQL), "supersedes", approved(memory, POSTGRES))
    assert Recall(vault.root).search("Postgres")
    other = obsidian.sync(vault, tmp_path / "other")
    with monkeypatch.context() as second:
        second.setenv("ECHO_NOTES_HOME", str(tmp_path / "second home"))
        assert len(Memory(other.root).relations()) == 1
        Memory(other.root).alias("Titan", "Atlas")
        echo_notes.forget(other.path(first.path), confirm=True)
    obsidian.sync(other, vault.root)
    assert [entry.subject for entry in memory.entries()] == ["Titan"]
    assert not memory.relations()
    assert not any("Postgres" in hit.text for hit in Recall(vault.root).search("Postgres"))
    assert files_holding(vault.root, "Postgres") == [vault.path("Weekly 2026-03-02.vtt")]
    assert files_holding(home, "Postgres") == []
    vault.clear_listing()
    assert holds_forgotten(vault, "Weekly 2026-03-02.vtt")


def test_what_the_plugin_writes_meanwhile_is_merged_with_what_is_synced(vault, tmp_path):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES)
    memory.alias("Titan", "Atlas")
    aliases = page(vault, "systemDir") / "echo-memory-aliases.json"
    edit(aliases.with_suffix(".md"), '"names": {', '"names": {"person:bo": "Bob",')
    edit(aliases, '"names": {', '"names": {"person:al": "Alan",')
    assert set(memory.aliases().values()) == {"Titan", "Bob", "Alan"}
    assert json.loads(aliases.read_text())["names"]["person:bo"] == "Bob"


def test_a_vault_and_a_home_of_the_first_release_open_whole(vault, home):
    with zipfile.ZipFile(Path(__file__).parents[1] / "support/earlier/first-release.zip") as stored:
        for name in stored.namelist():
            top, _, path = name.replace("VAULT-ID", vault.id).partition("/")
            target = (home if top == "home" else vault.root) / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(stored.read(name))
    memory = Memory(vault.root)
    kept = memory.entries("approved")
    assert [(entry.subject, entry.hidden) for entry in kept] == [
        ("Atlas", True),
        ("Atlas", False),
        ("Priya", False),
    ]
    assert list(memory.aliases().values()) == ["Benjamin"]
    assert holds_forgotten(vault, "Calls/2026-03-10 Gone.vtt")
    assert not list(vault.path(".echo-notes").rglob("*.json"))
    file = TranscriptFile(vault, kept[0].transcript)
    for _ in range(2):
        brief = Recall(vault.root).brief("Atlas")
        assert [point.text for point in brief.decisions] == [
            "We decided to spend 50 thousand dollars on the launch."
        ]
        assert [point.owner for point in brief.actions] == ["Chen"]
        analysed(file, force=True)
    assert file.file.read_text().count("### Decisions") == 1 and obsidian.dead_links(vault) == []


def test_forget_leaves_the_users_lines_and_other_meetings_behind_dead_links(vault):
    first = saved_transcript(vault, f"Ana: {SAID}", path="a.vtt")
    second = saved_transcript(vault, "Ana: We decided to paint the shed.", path="b.vtt")
    for file in first, second:
        analysed(file)
    obsidian.move(vault, first.path, "Pets.md")
    Recall(vault.root).save(Recall(vault.root).brief("Ana"), brief := vault.path("Brief.md"))
    own = "- [ ] read [[Not written]]\n- [[An idea]]\n- 2026-12-20 lunch · about [[Pets]]\n"
    brief.write_text(brief.read_text() + own)
    report("2026-06-01", vault.root)
    vault.path("b").rename(vault.path("Moved"))
    vault.path("Pets.md").rename(vault.path("Fish.md"))
    echo_notes.forget(vault.path("Fish.md"), audio=True, confirm=True)
    assert files_holding(vault.root, "zebrafish") == [] and brief.read_text().endswith(own)
    assert len(files_holding(vault.path("outputs"), "shed")) == 2 and "shed" in brief.read_text()
