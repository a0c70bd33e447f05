"""Faults that users of similar products report, where no feature's own tests show them."""

import json
import re
import shutil
import tracemalloc

import numpy as np
import pytest

import echo_notes
from echo_notes.core.evidence import Quotes
from echo_notes.core.settings.loading import load_settings
from echo_notes.models.gate import Gate
from echo_notes.recording.capture.webm import RATE, Spool, WebmWriter
from echo_notes.search.api import Recall
from echo_notes.search.store import vectors_lock
from echo_notes.speech.imports.intake import find_sources
from tests.support.chat_server import ChatServer
from tests.support.command import LIMIT_S, Command
from tests.support.embedding_server import EmbeddingServer
from tests.support.loopback import KEY
from tests.support.memory import Fact, approved, extracted, meeting, new_memory, showing
from tests.support.minute_taker import scripted
from tests.support.notes import saved_transcript, snapshot, transcript_of, vtt, write
from tests.support.speech import hiss, silence, speak, write_audio
from tests.support.speech_server import SpeechServer
from tests.support.stages import analysed, index_vault, lines_of, transcribed

REPORT = "Please send the final report to the whole team before Friday."
TERMS = "Grafana", "Schoeffer", "左小蕾"


@pytest.fixture(autouse=True)
def keys(home, monkeypatch):
    for purpose in "TRANSCRIPTION", "ANALYSIS", "EMBEDDING":
        monkeypatch.setenv(f"ECHO_NOTES_{purpose}__API_KEY", KEY)


@pytest.mark.parametrize("sound", [silence, hiss])
def test_no_speech_gives_no_words_no_glossary_terms_and_no_memory(vault, sound):
    memory = new_memory(vault)
    write_audio(vault.path("a.wav"), sound(5))
    file = transcribed(vault, "a.wav", terms=TERMS, model="tiny", workers=1).file
    extracted(file)
    assert not file.read().utterances and analysed(file) is None and not memory.entries("all")


def test_small_talk_gives_no_candidates(vault):
    memory = new_memory(vault)
    talk = "Ana: Hi, can you hear me?", "Ben: Yes. It is raining here.", "李明: 大家好，吃饭了吗？"
    extracted(saved_transcript(vault, *talk, "Ana: I am getting a coffee. See you, bye."))
    assert not memory.entries("all")


def test_a_long_quiet_recording_takes_no_more_memory_than_a_short_one(vault):
    said = np.repeat(speak(REPORT), 3)[:, None]

    def peak(seconds):
        writer = WebmWriter(spool := Spool(vault.path(f"{seconds}.webm")), 1)
        for block in said, np.zeros((seconds * RATE, 1), np.float32), said:
            writer.write(block)
        writer.close(), spool.close()
        tracemalloc.start()
        file = transcribed(vault, f"{seconds}.webm", **server.settings(chunk_s=10)).file
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert file.read().utterances[-1].end_s > seconds
        return peak_bytes

    with SpeechServer() as server:
        write_audio(vault.path("warm.wav"), speak(REPORT))
        transcribed(vault, "warm.wav", **server.settings())
        assert peak(120) < 1.3 * peak(30)


def test_either_chinese_script_finds_a_quote():
    for said, asked in ("會議下週開始", "会议下周开始"), ("会议下周开始", "會議下週開始"):
        assert Quotes(transcript_of(f"李明: {said}。")).locate(asked).quote.startswith(said)


def test_a_note_as_windows_saves_it_gains_one_line_and_its_conflict_copy_none(vault):
    note = "\ufeff---\r\n# mine\r\ntags:  [a]\r\n---\r\n![[a.vtt]]\r\nEnd"
    write(vault, "a.vtt", vtt("Ana: We decided to ship on Monday."))
    file = write(vault, "x.md", note)
    copy = write(vault, "x.sync-conflict-20260101-A.md", note)

    def process():
        for source in find_sources(vault, [vault.root]):
            analysed(transcript := transcribed(vault, source.path, source.note).file)
        return transcript.file

    transcript = process()
    shutil.copy(transcript, transcript.with_stem("a.transcript.sync-conflict-20260101-A"))
    before = snapshot(vault.root)
    assert process() == transcript and snapshot(vault.root) == before
    assert re.subn(r"\[\[a/a\.transcript.*\r\n", "", file.read_bytes().decode()) == (note, 1)
    assert copy.read_bytes().decode() == note


def test_a_decision_that_stands_only_in_the_prep_notes_is_left_out(vault):
    agenda = "We decided to sell the Lisbon office."
    write(vault, "Prep.md", f"{agenda}\n\n![[meeting.vtt]]")
    file = saved_transcript(vault, "Ana: We decided on the budget.", note="Prep.md")
    file.file.write_text(f"{file.file.read_text()}\n{agenda}\n")
    with ChatServer(answer=scripted(decisions=f"- {agenda}")) as server:
        analysed(file, **server.settings())
    assert any("final choices" in material for material in server.finished())
    assert not any("Lisbon" in material for material in server.finished())
    assert [line.text for line in lines_of(file, "Decisions")] == ["We decided on the budget."]


def test_unrelated_facts_both_stand(vault):
    memory = new_memory(vault)
    leads = Fact("Priya", "role", "Priya leads Atlas", "person")
    likes = Fact("Priya", "preference", "Priya likes tea", "person")
    meeting(vault, "2026-03-02", leads), meeting(vault, "2026-03-09", likes)
    approved(memory, leads), approved(memory, likes)
    assert not memory.relations()
    assert showing(vault, leads.value) and showing(vault, likes.value)


def test_an_owner_who_returns_has_two_periods_whatever_the_order_of_import(vault):
    memory = new_memory(vault)
    ana, ben = (Fact("Atlas", "owner", f"{name} owns Atlas") for name in ("Ana", "Cho"))
    terms = [(ana, "2026-03-02"), (ben, "2026-04-06"), (ana, "2026-05-04")]
    for position in 2, 0, 1:
        meeting(vault, terms[position][1], terms[position][0])
    first, second = (approved(memory, *term) for term in terms[:2])
    memory.relate(second, "supersedes", first)
    memory.relate(approved(memory, *terms[2]), "supersedes", second)
    for fact, day in terms:
        held = [entry for entry in memory.known_on(day) if not entry.superseded_on]
        assert [(entry.value, entry.day) for entry in held] == [(fact.value, day)]


def test_keywords_find_a_short_word_inside_chinese(vault):
    write(vault, "a.md", "今天讨论API配置方案"), write(vault, "b.md", "明天休息")
    with vectors_lock(vault):  # which leaves the command with keywords alone
        searching = Command(vault.root).start("search", "--stdin", "--json")
        printed = searching.communicate("配置\nAPI\n", LIMIT_S)[0]
    found = [[hit["path"] for hit in json.loads(line)] for line in printed.splitlines()]
    assert found == [["a.md"], ["a.md"]]


def test_search_follows_a_renamed_speaker(vault):
    file = saved_transcript(vault, "Speaker 1: The launch moves to September.")
    assert Recall(vault.root).search("launch")[0].speaker == "Speaker 1"
    echo_notes.Editor(file.file).rename("1", "Ana")
    assert Recall(vault.root).search("launch", speakers=["Ana"])[0].speaker == "Ana"


def test_thousands_of_notes_are_indexed_past_a_huge_and_a_bad_one(vault):
    for number in range(5000):
        vault.path(f"{number}.md").write_text(f"Note {number % 20}.")
    write(vault, "huge.md", b"a " * 6_000_000), write(vault, "bad.md", b"caf\xe9")
    with EmbeddingServer() as server:
        settings = load_settings({"embedding": server.settings()})
        first = index_vault(vault, settings, Gate(settings.privacy), False)
        write(vault, "7.md", "Changed.")
        second = index_vault(vault, settings, Gate(settings.privacy), False)
    assert first.passages == 5000 and sorted(first.skipped) == ["bad.md", "huge.md"]
    assert (second.changed, second.embedded) == (1, 1)
