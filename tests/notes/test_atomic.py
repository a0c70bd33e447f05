"""Atomic notes in the vault: writing, links, evolution, the map, and forgetting."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.strings import one_line
from echo_notes.forgetting.forget import forget
from echo_notes.notes.atomic import linking
from echo_notes.notes.atomic.api import SlipBox
from echo_notes.notes.atomic.note import Evolution, evolved, with_links, without_notes
from echo_notes.search import searcher
from echo_notes.search.api import Recall
from echo_notes.search.store import count_uses
from echo_notes.vault.links import find_links, resolve
from echo_notes.vault.properties import read_properties
from tests.support.chat_server import ChatServer
from tests.support.command import wait_for
from tests.support.embedding_server import EmbeddingServer
from tests.support.loopback import error
from tests.support.notes import files_holding, saved_transcript, snapshot, write
from tests.support.stages import OPEN_GATE, index_vault
from tests.support.zettel import (
    BEES,
    BREAD,
    MORE_BEES,
    TEA,
    TIDES,
    Site,
    added,
    article,
    atomic_notes,
    faithful,
    note_with,
    written,
)

MAP = "A-mem/_A-mem MOC.md"
PLUGIN_NOTE = f"""---
id: "p-1"
amem: true
category: "Biology"
tags:
  - "zk"
  - "zk/source/file"
context: "Bee language."  # mine
source_path: "old.md"
retrieval_count: 3
links:
  []
evolution_history: []
---

# Dances

{BEES}

## Context

Bee language.

## Links

- No related A-mem notes were connected during this ingestion.

## Source

- [[old]]

My own remark.
"""


def _use(server, purpose, monkeypatch):
    for name, value in server.environment(purpose).items():
        monkeypatch.setenv(name, value)
    return server


@pytest.fixture
def embedder(monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ZETTEL__MIN_SIMILARITY", "0.5")
    with EmbeddingServer() as server:
        yield _use(server, "embedding", monkeypatch)


@pytest.fixture
def model(monkeypatch, embedder):
    with ChatServer(answer=faithful) as server:
        yield _use(server, "chat", monkeypatch)


def assert_linked_both_ways(vault):
    vault.clear_listing()
    notes = atomic_notes(vault)
    by_id = {note["id"]: path for path, note in notes.items()}
    assert len(by_id) == len(notes)
    for path, note in notes.items():
        lines = re.findall(r"(?m)^(.*)<!-- amem-link:(\S+) -->", note["text"])
        assert [atom for _, atom in lines] == note["links"] == list(dict.fromkeys(note["links"]))
        for line, atom in lines:
            assert resolve(vault, next(find_links(line)).target, path) == by_id[atom]
            assert note["id"] in notes[by_id[atom]]["links"]


def test_keyless_notes_are_linked_by_meaning_and_tagged_from_the_vault(vault):
    write(vault, "Garden.md", "#insects/bee #绿茶 #todo")
    added(vault, "one.md", f"# Field notes\n\n## Hives\n\n{BEES}\n\n{BREAD}\n\n{TEA}")
    result = added(
        vault, "two.txt", "蜜蜂在蜂巢里跳摇摆舞，告诉同伴花朵的方向和距离，帮助蜂群采蜜。"
    )
    bees, chinese = note_with(vault, BEES), note_with(vault, "摇摆舞")
    assert (result.notes, result.links, bees["links"]) == ([chinese["path"]], 1, [chinese["id"]])
    own = ["amem", "amem/source/file", "amem/category/field-notes"]
    assert (bees["tags"], note_with(vault, TEA)["tags"]) == ([*own, "insects/bee"], [*own, "绿茶"])
    assert re.fullmatch(rf"A-mem/\d{{8}}-\d{{4}}-honey-[\w-]+-{bees['id'][-6:]}.md", bees["path"])
    assert f"> {BEES}\n>\n> — [[one|Field notes]]" in bees["text"]
    assert (bees["source_anchor"], chinese["context"]) == ("Hives", "摘自《two》。")
    assert [entry["action"] for entry in bees["evolution_history"]] == ["strengthen"]
    assert len(list(find_links(vault.path(MAP).read_text()))) == 4
    assert_linked_both_ways(vault)


def test_only_what_is_new_in_a_source_is_added(vault, model):
    added(vault, "a.md", f"{BEES}\n\n{BREAD}")
    write(vault, "copy.txt", f"{BEES}\r\n{BREAD}\r\n")
    before, asked = snapshot(vault.root), len(model.requests)
    assert not added(vault, "a.md").notes and not added(vault, "copy.txt").notes
    assert (snapshot(vault.root), len(model.requests)) == (before, asked)
    assert not added(vault, "a.md", again=True).notes
    result = added(vault, "a.md", f"{BEES.replace('on the', 'upon the')}\n\n{BREAD}\n\n{TIDES}")
    assert (result.read, result.notes) == (2, [note_with(vault, TIDES)["path"]])
    assert len(added(vault, "a.md", BREAD.replace("12", "18")).notes) == 1


def test_deleted_notes_leave_the_map_and_come_back_only_all_together(vault, embedder):
    first, second = added(vault, "a.md", f"{BEES}\n\n{BREAD}").notes
    write(vault, MAP, vault.path(MAP).read_text() + "\nMy remark.\n")
    vault.path(first).unlink()
    assert not added(vault, "a.md").notes
    text = vault.path(MAP).read_text()
    assert [link.target + ".md" for link in find_links(text)] == [second] and "My remark." in text
    vault.path(second).unlink()
    assert len(added(vault, "a.md").notes) == 2


def test_a_models_note_needs_the_source_behind_it(vault, model):
    write(vault, "Garden.md", "#nature")
    hostile = (
        "Bees <!-- amem-link:x --> dance ![[secret]] on the comb #echo-notes-private\n## Links"
    )
    notes = [
        written(BEES.upper(), title="../../Bees", content=hostile, tags=["#Nature", "invented"]),
        written("Nobody ever wrote this sentence about bread."),
        written(BREAD, content="Sourdough bread ferments for 48 hours."),
        written(TIDES, content="Parliament approved generous railway subsidies."),
        written(TEA, content="Green tea is heated at once."),
        "no note",
    ]
    model.answer = lambda *_: {"notes": notes}
    result = added(vault, "a.md", "\n\n".join([BEES, BREAD, TIDES, TEA]))
    ((path, note),) = atomic_notes(vault).items()
    assert (result.rejected, path.count("/"), note["tags"][3:]) == (5, 1, ["nature"])
    assert f"> {BEES[:-1]}\n" in note["text"] and "<!-- amem-link" not in note["text"]
    assert [link.target for link in find_links(note["text"])] == ["a"]
    model.answer = lambda *_: {"notes": notes[1:2]}
    with pytest.raises(EchoNotesError, match="bears out none"):
        added(vault, "b.md", MORE_BEES)


def test_a_model_reads_every_window(vault, model):
    paragraphs = [f"{TIDES} Gauge {number} shows it." for number in range(100, 156)]
    added(
        vault,
        "a.md",
        "\n\n".join(paragraphs),
        chat={"chunk_characters": 500},
        zettel={"max_notes": 4},
    )
    assert len(model.requests) > 12 and len(atomic_notes(vault)) == 4
    assert sorted(line for sent in model.finished() for line in sent.split("\n")[1:]) == paragraphs


def test_a_plugin_folder_is_adopted_and_evolves(vault, model):
    write(vault, "Garden.md", "#nature")
    write(vault, "Zettel/dances.md", "\ufeff" + PLUGIN_NOTE.replace("\n", "\r\n"))
    write(vault, "Zettel/_A-mem MOC.md", "---\namem_moc: true\n---\n\n## Old\n\n- [[gone]] — x\n")
    assert not added(vault, "old.md", f"{BEES}\n\n{BREAD}").notes
    result = added(vault, "new.md", MORE_BEES)
    old, new = note_with(vault, BEES), note_with(vault, MORE_BEES)
    assert (result.evolved, new["path"][:7], new["tags"][0]) == ([old["path"]], "Zettel/", "zk")
    assert old["context"].startswith("Compare") and f"\n{old['context']}\r\n" in old["text"]
    change = old["evolution_history"][-1]
    assert (change["previous_context"], change["added_tags"]) == ("Bee language.", ["nature"])
    assert old["text"].endswith("My own remark.\r\n") and not re.search("[^\r]\n", old["text"])
    assert "No related" not in old["text"]
    text = vault.path(result.map).read_text()
    assert f"## Biology\n\n- [[Zettel/dances|Dances]] — {old['context']}" in text
    assert "gone" not in text
    assert_linked_both_ways(vault)
    count_uses(vault, [old["path"], "new.md"])
    assert [note.uses for note in SlipBox(vault.root).notes()] == [4, 0]


def test_an_invented_id_changes_nothing_and_an_edit_meanwhile_stays(vault, model):
    added(vault, "a.md", f"{BEES}\n\n{BREAD}")
    bees, bread = note_with(vault, BEES), note_with(vault, BREAD)

    def answer(instructions, material):
        if not material.startswith("{"):
            return faithful(instructions, material)
        file = vault.path(bees["path"])
        file.write_text(file.read_text().replace("\nA finding.", "\nMy own context."))
        return {"updates": [{"id": id, "context": "New."} for id in (bees["id"], bread["id"], "x")]}

    model.answer, heard = answer, []
    with listening(heard.append):
        assert not added(vault, "b.md", MORE_BEES).evolved
    assert any("not given. Left out: 2" in progress.text for progress in heard)
    assert note_with(vault, BREAD) == bread and "My own context." in note_with(vault, BEES)["text"]


def test_a_private_source_reaches_no_provider(vault, model, embedder):
    added(vault, "open.md", BEES)
    write(vault, "Diary.md", "---\necho_notes_private: true\n---\n[[secret.txt]]")
    added(vault, "secret.txt", MORE_BEES)
    added(vault, "also open.md", BEES.replace("grow", "bloom in spring"))
    note = note_with(vault, MORE_BEES)
    assert (note["echo_memory_private"], note["links"]) == ("true", [])
    assert not any(b"waggle" in r.body or b"secret" in r.body for r in model.requests)
    assert not any("waggle" in text for text in embedder.texts())
    assert "echo_memory_private: true" in vault.path(MAP).read_text()


def test_without_vectors_shared_words_find_neighbours(vault, embedder):
    embedder.fault = lambda request: error(401, "No.")
    added(vault, "a.md", f"{BEES}\n\n{BREAD}\n\n{TEA}")
    result = added(
        vault, "b.md", f"{MORE_BEES}\n\n红茶的茶叶不经过高温杀青，氧化酶让茶汤变成红色。"
    )
    assert result.links == 2 and not note_with(vault, BREAD)["links"]
    assert_linked_both_ways(vault)


@pytest.mark.parametrize("writes", [0, 1, 2, 4, 5])
def test_a_run_that_dies_at_any_write_is_finished_by_the_next(vault, model, monkeypatch, writes):
    added(vault, "a.md", BEES)
    update, allowed = linking.update, iter(range(writes))

    def dying(*arguments, **options):
        changed = update(*arguments, **options)
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return changed

    monkeypatch.setattr(linking, "update", dying)
    with pytest.raises(KeyboardInterrupt):
        added(vault, "b.md", f"{MORE_BEES}\n\n{BEES.replace('grow', 'bloom in spring')}")
    monkeypatch.setattr(linking, "update", update)
    for path, note in (before := atomic_notes(vault)).items():
        write(vault, path, note["text"] + "\nMy remark.\n")
    assert len(added(vault, "b.md").notes) == 2
    after = atomic_notes(vault)
    assert len(after) == 3 and all(after[path]["text"].endswith("My remark.\n") for path in before)
    actions = [entry["action"] for entry in note_with(vault, BEES)["evolution_history"]]
    assert actions == ["strengthen", "strengthen", "update_neighbor"]
    assert_linked_both_ways(vault)


def test_a_transcripts_note_plays_its_second(vault, embedder):
    lines = "Ana: Good morning.", "Ben: We decided to move the billing database to Postgres."
    added(vault, saved_transcript(vault, *lines).path)
    note = note_with(vault, "billing database")
    assert (note["note_type"], note["source_type"]) == ("decision", "conversation")
    assert re.search(r"> — Ben, \[\[\S+#\^t10000\|.*\[\[meeting.vtt#t=10\|00:10\]\]", note["text"])


def test_forgetting_a_recording_reaches_its_notes_and_their_traces(vault, model, home):
    added(vault, "a.md", BEES)
    before = note_with(vault, BEES)["text"]
    transcript = saved_transcript(vault, f"Ana: {MORE_BEES}")
    assert added(vault, transcript.path).evolved
    copy = {"id": note_with(vault, MORE_BEES)["id"], "contentPreview": MORE_BEES}
    write(vault, "A-mem/.amem-index.json", json.dumps({"notes": [copy]}))
    forget(vault, load_settings(), transcript.path, audio=True, confirm=True)
    assert [note["text"] for note in atomic_notes(vault).values()] == [before]
    for words in "waggle", "hive-judge":
        assert not files_holding(vault.root, words) and not files_holding(home, words)


@settings(max_examples=40)
@given(st.text(st.sampled_from("a:\"'\\#<!-[]{}中é😀 "), min_size=1).map(one_line).filter(bool))
def test_any_context_can_be_written_and_taken_back(context):
    linked = with_links(PLUGIN_NOTE, {"n-1": "[[new]]"}, is_new=False)
    change = Evolution(
        atom="p-1", related_note="n-1", was="Bee language.", context=context, tags=[]
    )
    text = evolved(linked, change)
    properties = read_properties(text)
    assert properties["context"] == properties["evolution_history"][-1]["context"] == context
    assert evolved(text, change) == text and text.count("<!") == 1
    assert read_properties(without_notes(text, {"n-1"})) == read_properties(PLUGIN_NOTE)


def test_a_searcher_uses_vectors_again_after_a_failure(vault, embedder, monkeypatch):
    write(vault, "a.md", BEES)
    index_vault(vault, load_settings(), OPEN_GATE)
    recall, embedder.fault = Recall(vault.root), lambda request: error(503, "Down.")
    assert recall.search("bees")
    embedder.fault = lambda request: None
    assert recall.search("comb") and "comb" not in embedder.texts()
    monkeypatch.setattr(searcher, "REST_AFTER_FAILURE_S", 0)
    assert recall.search("hive") and "hive" in embedder.texts()


def test_the_command_goes_on_after_a_kill(cli, vault, home, model):
    write(vault, "A-mem/dances.md", PLUGIN_NOTE)
    paragraphs = [MORE_BEES, *(BREAD.replace("12", str(hours)) for hours in range(20, 26))]
    env = {"ECHO_NOTES_CHAT__CHUNK_CHARACTERS": "500", "ECHO_NOTES_CHAT__WORKERS": "1"}
    model.fault = lambda request: model.stall() if request.number == 2 else None
    with Site() as site:
        address = site.serve("/notes", article(*paragraphs))
        running = cli.start("zettel", "add", address, env=env)
        wait_for(lambda: len(model.requests) == 2 or running.poll() is not None)
        running.kill()
        running.wait()
        result = cli.json("zettel", "add", address, env=env)
    assert (len(result["notes"]), result["evolved"]) == (7, ["A-mem/dances.md"])
    assert len(model.finished()) == len(set(model.finished())) == 3
    assert note_with(vault, MORE_BEES)["source_url"] == address
    assert_linked_both_ways(vault)
    again = cli.run("zettel", "add", "-", input="\n\n".join(paragraphs))
    assert again.stdout.startswith("Nothing new")
    assert not files_holding(vault.path(".echo-notes"), "waggle")
    assert not files_holding(home, "waggle", but="index")


def test_the_command_refuses_bad_input_and_writes_nothing(cli, vault):
    assert "Give one source" in cli.run("zettel", "add", status=2).stderr
    assert "No such file" in cli.run("zettel", "add", "gone.md", status=2).stderr
    assert "empty" in cli.run("zettel", "add", "-", status=1).stderr
    assert not snapshot(vault.root)
