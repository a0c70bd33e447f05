"""Plays Obsidian between commands: it renames, moves, duplicates, edits, lints, restores, syncs."""

import re
import shutil
from contextlib import suppress
from random import Random

import pytest

import echo_notes
from echo_notes.memory.api import Memory
from echo_notes.models.gate import WithheldError
from echo_notes.notes.report.api import report
from echo_notes.projects.api import Projects
from echo_notes.search.api import Recall
from echo_notes.vault.finding import find_distinct_transcripts
from echo_notes.vault.transcript_file import TranscriptFile
from tests.support import obsidian
from tests.support.chat_server import ChatServer
from tests.support.loopback import KEY
from tests.support.memory import edit, extracted, new_memory, page
from tests.support.notes import files_holding, vtt, write
from tests.support.stages import analysed, transcribed

GONE, KEPT, PRIVATE = ANIMALS = "zebrafish", "quokka", "pangolin"
STEPS = 7


def talk(animal):
    return (
        f"Ana: We decided to spend 15 thousand dollars on the {animal} pond.",
        f"Ben: I will send the {animal} quote to Acme by Friday.",
        f"Chen: I will write the {animal} feeding plan by Tuesday.",
    )


class Life:
    """A vault, and what its user has done there."""

    def __init__(self, vault, random, monkeypatch):
        self.vault, self.random, self.monkeypatch = vault, random, monkeypatch
        self.ids, self.typed, self.count, self.homes = {}, [], 0, []
        self.shown = {animal: {"15 thousand", "quote to", "feeding plan"} for animal in ANIMALS}
        self.ticked = set()
        new_memory(vault)
        write(vault, "Diary.md", "#echo-notes-private\n\n![[Meetings/2026-03-04 Atlas.vtt]]\n")
        for day, animal in enumerate(ANIMALS, 2):
            write(vault, path := f"Meetings/2026-03-0{day} Atlas.vtt", vtt(*talk(animal)))
            analysed(file := transcribed(vault, path).file)
            extracted(file)
            self.ids[animal] = file.read().recording_id
        Projects(vault.root).accept()
        pending = self.memory.entries()
        self.approved = {own.id for own in pending if f"{KEPT} pond" in own.value}
        self.memory.approve(*self.approved)
        self.memory.alias("Benjamin", "Ben")

    @property
    def memory(self):
        return Memory(self.vault.root)

    def file(self, animal):
        self.vault.clear_listing()
        paths = {own: path for path, own in find_distinct_transcripts(self.vault).items()}
        return TranscriptFile(self.vault, paths[self.ids[animal]])

    def fresh(self, words):
        self.count += 1
        return f"{words} {'abcdefghijklmnopqrstuvwxyz'[self.count]}"

    def rename_transcript(self, animal):
        path = obsidian.move(self.vault, self.file(animal).path, f"{self.fresh('Standup')}.md")
        self.typed.append(text := self.fresh("A note of my own"))
        write(self.vault, path.replace(".md", " 2.md"), f"{text}\n")

    def rename_recording(self, animal):
        path = self.file(animal).recording_path()
        obsidian.move(self.vault, path, f"Audio/{self.fresh('Call')}.vtt")

    def move_folder(self, animal):
        if "/" in (path := self.file(animal).path):
            obsidian.move(self.vault, path.partition("/")[0], f"{self.fresh('Work')}/Calls")

    def move_memory(self, _):
        root = page(self.vault, "inbox").parent.relative_to(self.vault.root).as_posix()
        obsidian.move(self.vault, root, f"{self.fresh('Archive')}/Memory")

    def duplicate(self, animal):
        file = self.file(animal)
        if not any(own in file.file.read_text() for own in self.typed):
            obsidian.duplicate(self.vault, self.random.choice([file.path, file.recording_path()]))

    def change_figure(self, animal):
        if "15 thousand" in self.shown[animal]:
            edit(self.file(animal).file, "15 thousand", "50 thousand")
            self.shown[animal] ^= {"15 thousand", "50 thousand"}

    def delete_action(self, animal):
        file = self.file(animal).file
        file.write_text(re.sub(r"(?m)^[-*] \[.\] .*feeding plan.*\n", "", file.read_text()))
        self.shown[animal].discard("feeding plan")

    def type_decision(self, animal):
        if "mascot" not in self.shown[animal]:
            typed = f"- The {animal} is our mascot.\n"
            edit(self.file(animal).file, "### Decisions\n\n", f"### Decisions\n\n{typed}")
            self.shown[animal].add("mascot")

    def type_below(self, animal):
        self.typed.append(text := self.fresh("Think this over"))
        with self.file(animal).file.open("a") as file:
            file.write(f"\n{text}\n")

    def tick(self, animal):
        file = self.random.choice([self.file(animal).file, page(self.vault, "actions")])
        file.write_text(re.sub(rf"\[ \](?= .*{animal} quote)", "[x]", file.read_text()))
        self.ticked.add(animal)

    def tick_and_restore(self, animal):
        file = self.random.choice([self.file(animal).file, page(self.vault, "actions")])
        older = file.read_bytes()
        self.tick(animal)
        self.memory.entries()
        file.write_bytes(older)

    def lint(self, _):
        obsidian.lint(self.vault)

    def delete_private_note(self, _):
        self.vault.path("Diary.md").unlink(missing_ok=True)

    def write_minutes_again(self, animal):
        analysed(self.file(animal), force=True)

    def sync(self, _):
        self.homes.append(home := self.vault.root.with_name(self.fresh("home")))
        home.mkdir()
        shutil.copy(self.homes[0] / "settings.toml", home)
        self.monkeypatch.setenv("ECHO_NOTES_HOME", str(home))
        self.vault = obsidian.sync(self.vault, self.vault.root.with_name(self.fresh("vault")))

    def check(self):
        root, entries = self.vault.root, self.memory.entries("all")
        assert {own.id for own in entries if own.status == "approved"} == self.approved
        assert {own.subject for own in entries if "pond" in own.value} == {"Atlas"}
        assert list(self.memory.aliases().values()) == ["Benjamin"]
        brief, written = Recall(root).brief("Ana"), report("2026-03-03", root)
        assert len(brief.meetings) == len(written.week.meetings) == len(self.shown)
        actions = page(self.vault, "actions").read_text()
        pending = [own.value for own in entries if own.status == "pending"]
        for animal, shown in self.shown.items():
            still_open = shown - ({"quote to"} if animal in self.ticked else set())
            points = [*written.week.decisions, *written.week.actions]
            assert _named(animal, [point.text for point in points]) == still_open
            assert _named(animal, actions.splitlines()) == shown & {"quote to", "feeding plan"}
            for text in actions, self.file(animal).file.read_text():
                is_ticked = re.search(rf"\[x\] .*{animal} quote", text)
                assert bool(is_ticked) == (animal in self.ticked)
            if animal != KEPT:
                assert _named(animal, pending) == shown - {"mascot"}
        assert obsidian.dead_links(self.vault) == []
        assert all(files_holding(root, text) for text in self.typed)

    def ask_a_provider(self):
        self.monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
        copy = obsidian.sync(self.vault, self.vault.root.with_name("for a provider"))
        with ChatServer() as server:
            for note in obsidian.notes(copy):
                if "echo_recording_id" in note.read_text():
                    with suppress(WithheldError):
                        analysed(TranscriptFile(copy, copy.relative(note)), **server.settings())
        sent = " ".join(server.finished())
        assert KEPT in sent and PRIVATE not in sent


def _named(animal, lines):
    phrases = "15 thousand", "50 thousand", "quote to", "feeding plan", "mascot"
    return {own for own in phrases for line in lines if own in line and animal in line}


DEEDS = [
    *(Life.rename_transcript, Life.rename_recording, Life.move_folder, Life.move_memory),
    *(Life.duplicate, Life.change_figure, Life.delete_action, Life.type_decision),
    *(Life.type_below, Life.tick, Life.tick_and_restore, Life.lint, Life.delete_private_note),
    *(Life.write_minutes_again, Life.write_minutes_again, Life.sync),
]


@pytest.mark.parametrize("number", range(8))
def test_nothing_is_lost_wrong_or_sent_and_forgetting_is_whole(vault, home, monkeypatch, number):
    life = Life(vault, random := Random(number), monkeypatch)
    life.homes.append(home)
    life.check()
    for deed in random.sample(DEEDS, STEPS):
        print(deed.__name__, animal := random.choice([GONE, GONE, KEPT, PRIVATE]))
        deed(life, animal)
        life.check()
    life.ask_a_provider()

    root = life.vault.root
    Recall(root).save(Recall(root).brief("Ana"), root / "Brief.md")
    echo_notes.export(life.file(GONE).file, "srt", output=root / "Export.srt")
    others = {
        file: file.read_bytes()
        for file in root.rglob("*")
        if file.is_file() and not file.is_relative_to(page(life.vault, "inbox").parent)
        if GONE.encode() not in file.read_bytes() and life.ids[GONE] not in file.read_text()
    }
    result = echo_notes.forget(life.file(GONE).file, audio=True, confirm=True)
    assert (result.kept, result.quoted_in) == ([], [])
    assert files_holding(root, GONE) == files_holding(life.homes[-1], GONE) == []
    assert {file: file.read_bytes() for file in others} == others
    assert KEPT in (root / "Brief.md").read_text()
    assert len([file for file in files_holding(root, KEPT) if "review-" in file.name]) == 2
    del life.shown[GONE]
    life.check()
