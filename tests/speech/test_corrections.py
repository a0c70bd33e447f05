"""Edits of a transcript: they outlive another transcription, and minutes and memory follow."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import echo_notes
from echo_notes.core.errors import UsageError
from echo_notes.core.transcript import Phrase, Word, assemble
from echo_notes.speech.corrections import with_users_changes
from echo_notes.vault.placement import locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_format import RawTranscript
from tests.support.memory import (
    POSTGRES,
    PRIYA,
    approved,
    edit,
    entry_for,
    extracted,
    meeting,
    new_memory,
    page,
    showing,
    tick,
)
from tests.support.notes import saved_transcript, snapshot, write
from tests.support.stages import analysed, transcribed

MEETING = (
    "Speaker 1: We decided to move the launch to September.",
    "Speaker 2: I'll send the contract by Friday.",
    "Speaker 3: I'll book the big room tomorrow.",
)


def recognised(vault, *turns, late_s=0.0, known=None, may_merge=True):
    """As a recogniser would write turns like "Speaker 1: Hello.": 0.4 s a word, 10 s a turn."""
    write(vault, "a.wav", b"audio")
    recording, phrases = Recording.read(vault, "a.wav"), []
    for number, turn in enumerate(turns):
        name, _, text = turn.partition(": ")
        starts = [10 * number + 0.4 * n + late_s for n in range(len(text.split()))]
        words = [Word(f" {w}", at, at + 0.4) for w, at in zip(text.split(), starts, strict=True)]
        phrases.append(Phrase(words=tuple(words), speaker=name))
    transcript = assemble(recording.id, phrases, 60)
    heard = RawTranscript(
        audio_sha256=recording.sha256, provider="local", model="m", transcript=transcript
    )
    file = locate_transcript(recording)
    file.save(recording, with_users_changes(file, heard, known or {}, may_merge))
    return file


def turns_of(file):
    transcript = file.read()
    return [f"{transcript.speaker_name(u.speaker_id)}: {u.text}" for u in transcript.utterances]


def replace_all(file, old, new):
    file.file.write_text(file.file.read_text().replace(old, new))


@pytest.mark.parametrize("late_s", [0, 0.3])
def test_a_correction_outlives_transcriptions_and_keeps_its_time(vault, late_s):
    file = recognised(vault, "Speaker 1: We run it on cooper netties from march um onwards.")
    edit(file.file, "cooper netties", "Kubernetes")
    edit(file.file, " um ", " ")
    for heard in "Kubernetes", "Cuban eighties":
        again = (
            f"Speaker 1: We ran it on {heard} {'' if ' ' in heard else 'uh '}from March um onwards."
        )
        recognised(vault, again, late_s=late_s)
        assert turns_of(file) == ["Speaker 1: We ran it on Kubernetes from March onwards."]
    [word] = [w for w in file.read().utterances[0].words if "Kubernetes" in w.text]
    assert word.start_s == pytest.approx(1.6)
    offers = [(c["heard"], c["offer"]) for c in echo_notes.Editor(file.file).corrections()]
    assert offers == [("cooper netties", "Kubernetes"), ("um", None)]
    echo_notes.glossary("Kubernetes", vault=vault.root)
    assert not any(c["offer"] for c in echo_notes.Editor(file.file).corrections())


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["keep", "change", "drop", "add"]), min_size=8, max_size=8))
def test_any_edit_of_words_comes_through_unharmed(vault, edits):
    for stale in vault.root.glob("a/*"):
        stale.unlink()
    words = ["so", "the", "plan", "is", "that", "we", "ship", "the", "plan"]
    file = recognised(vault, said := f"Speaker 1: {' '.join(words)}")
    forms = {"keep": "{}", "change": "new{}", "drop": "", "add": "extra {}"}
    mine = " ".join([*(forms[e].format(w) for e, w in zip(edits, words, strict=False)), "plan"])
    edit(file.file, " ".join(words), mine)
    assert turns_of(recognised(vault, said, late_s=0.1)) == [f"Speaker 1: {' '.join(mine.split())}"]


def test_a_deleted_and_an_added_paragraph_stay_so(vault):
    file = recognised(vault, *MEETING)
    edit(file.file, "I'll send the contract by Friday.", "")
    edit(file.file, "room tomorrow.", "room tomorrow.\n\n**Dana (00:40-00:42)**\n\nI agree.")
    assert turns_of(recognised(vault, *MEETING)) == [MEETING[0], MEETING[2], "Dana: I agree."]


def test_names_merges_and_moved_turns_outlive_other_numbering(vault):
    texts = ["One.", "Two.", "Three.", "Four.", "Five."]
    file = recognised(vault, *(f"Speaker {n}: {t}" for n, t in zip("12322", texts, strict=True)))
    ids = {name: key for key, name in file.read().speakers.items()}
    editor = echo_notes.Editor(file.file)
    editor.rename("1", "Ana")
    editor.merge("3", "Ana")
    edit(file.file, "**Speaker 2 (00:40", "**Chen (00:40")
    for _ in range(2):
        again = (f"Speaker {n}: {t}" for n, t in zip("31211", texts, strict=True))
        recognised(vault, *again, known={"Speaker 3": "Zoe"})
        names = [turn.partition(":")[0] for turn in turns_of(file)]
        assert names == ["Ana", "Speaker 1", "Ana", "Speaker 1", "Chen"]
        assert file.read().speaker_name(ids["Speaker 1"]) == "Ana"
    assert file.raw().given_names == ("Ana", "Chen")


def test_a_given_count_parts_what_one_name_covered(vault):
    file = recognised(vault, "Speaker 1: One and two.", "Speaker 1: Three.")
    echo_notes.Editor(file.file).rename("1", "Ana")
    recognised(vault, "Speaker 1: One and two.", "Speaker 2: Three.", may_merge=False)
    assert turns_of(file) == ["Ana: One and two.", "Speaker 2: Three."]


def test_a_name_that_was_taken_off_is_not_recognised_again(vault):
    file = recognised(vault, *MEETING[:2], known={"Speaker 1": "Ana"})
    echo_notes.Editor(file.file).reset("Ana")
    recognised(vault, *MEETING[:2], known={"Speaker 1": "Ana"})
    assert turns_of(file) == list(MEETING[:2])


def test_transcript_minutes_memory_and_exports_agree_on_names(vault):
    memory, file = new_memory(vault), saved_transcript(vault, *MEETING)
    analysed(file)
    extracted(file)
    memory.approve(*(entry.id for entry in memory.entries()))
    edit(file.file, "- [ ] I'll send", "- [x] I'll send")
    memory.entries()
    untouched, editor = file.file.read_text(), echo_notes.Editor(file.file)
    editor.rename("speaker 2", "李 [*明*]")
    editor.merge("3", "李 [*明*]")
    text = file.file.read_text()
    assert "Speaker 2" not in text and "Speaker 3" not in text and "- [x] I'll send" in text
    assert text.count(r"Owner: 李 \[\*明\*\]") == 2
    assert echo_notes.export(file.file, "vtt").count("<v 李 [*明*]>") == 2
    assert [entry.speaker for entry in memory.entries()] == ["Speaker 1", *["李 [*明*]"] * 2]
    assert "Speaker 3" not in page(vault, "actions").read_text()
    assert not showing(vault, "Speaker 2") and not showing(vault, "Speaker 3")
    editor.reset("李 [*明*]")
    assert file.file.read_text() == untouched


def test_minutes_that_rest_on_corrected_words_follow_them(vault):
    analysed(file := saved_transcript(vault, *MEETING))
    editor = echo_notes.Editor(file.file)
    before = snapshot(vault.root)
    assert editor.corrections() == [] and snapshot(vault.root) == before

    def flagged(old, new):
        file.edit_turns(lambda body: body.replace(old, new))
        editor.corrections()
        return [line for line in file.file.read_text().split("\n") if "been corrected" in line]

    assert not flagged("by Friday.", "by friday!")
    for old, new in ("September", "December"), ("December", "September"):
        assert not flagged(old, new)
        assert new in next(row for row in file.file.read_text().split("\n") if row[:4] == "- We")
    analysed(file, force=True)
    assert not list(vault.root.rglob("*backup*"))


def test_memory_that_rested_on_corrected_words_goes_back_to_review(vault):
    memory = new_memory(vault)
    file = meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    approved(memory, PRIYA)
    memory.correct(entry_for(memory, POSTGRES).id, "Invoices live in Postgres")
    for old, new, status in ("Postgres", "MySQL", "pending"), ("MySQL", "Postgres", "approved"):
        edit(file.file, old, new)
        assert entry_for(memory, POSTGRES).status == status
        assert bool(showing(vault, "Invoices live in")) == (status == "approved")
    edit(file.file, "Postgres", "MySQL")
    extracted(file)
    assert entry_for(memory, POSTGRES).status == "pending"
    assert entry_for(memory, PRIYA).status == "approved"
    assert "since been corrected" in page(vault, "inbox").read_text()
    tick(page(vault, "inbox"), "Invoices live in Postgres")
    entry = entry_for(memory, POSTGRES)
    assert (entry.status, entry.value, entry.note) == ("approved", "Invoices live in Postgres", "")


@pytest.mark.parametrize(
    ("speaker", "name", "cause"),
    [("4", "Ana", "no speaker"), ("1", " ", "1 to 60"), ("1", "speaker 2", "speakers merge")],
)
def test_a_wrong_renaming_changes_nothing(vault, speaker, name, cause):
    file = saved_transcript(vault, *MEETING)
    before = snapshot(vault.root)
    with pytest.raises(UsageError, match=cause):
        echo_notes.Editor(file.file).rename(speaker, name)
    assert snapshot(vault.root) == before


def test_speakers_are_renamed_in_a_plugins_transcript_without_times(vault):
    text = (
        "\ufeff---\ntype: audio-transcript\nstatus: done\n---\n"
        "<!-- echo-notes-transcript:start -->\n# 转写稿 a\n\n**说话人 1**\n\n上线吧。\n\n"
        "**说话人 1**\n\n好。\n<!-- echo-notes-transcript:end -->\n"
    )
    file = write(vault, "a.transcript.md", text.replace("\n", "\r\n"))
    echo_notes.Editor(file).rename("1", "李明")
    assert echo_notes.export(file).count("李明: ") == 2
    assert b"\n" not in file.read_bytes().replace(b"\r\n", b"")


def talking_over(vault):
    """Speaker 2 talks over the middle of Speaker 1's first sentence."""
    write(vault, "a.wav", b"audio")
    recording = Recording.read(vault, "a.wav")
    said = [
        "We",
        "do",
        "not",
        "know",
        "the",
        "cost",
        "of",
        "it.",
        "So",
        "we",
        "will",
        "ask",
        "them.",
    ]
    words = [Word(f" {word}", n / 2, n / 2 + 0.5) for n, word in enumerate(said)]
    turns = ("1", words[:8]), ("2", [Word(" [crosstalk]", 1.1, 3.1)]), ("1", words[8:])
    phrases = [Phrase(words=tuple(own), speaker=f"Speaker {number}") for number, own in turns]
    transcript = assemble(recording.id, phrases, 60)
    heard = RawTranscript(
        audio_sha256=recording.sha256, provider="local", model="m", transcript=transcript
    )
    file = locate_transcript(recording)
    file.save(recording, with_users_changes(file, heard, {}))
    return file


@pytest.mark.parametrize(
    ("old", "new"),
    [("\\[crosstalk\\]", "It could flip open."), ("the cost", "the price"), ("Speaker 2", "Ana")],
)
def test_an_edit_at_crosstalk_outlives_two_more_transcriptions(vault, old, new):
    edit((file := talking_over(vault)).file, old, new)
    edited = turns_of(file)
    assert new in str(edited) and len(edited) == 3
    assert turns_of(talking_over(vault)) == turns_of(talking_over(vault)) == edited


def test_an_imported_cue_that_mentions_crosstalk_keeps_its_place(vault):
    cues = "So we will", "ask [crosstalk] the team", "about it."
    blocks = (f"00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n" for n, text in enumerate(cues))
    write(vault, "a.vtt", "\n".join(["WEBVTT\n", *blocks]))
    transcribed(vault, "a.vtt")
    [turn] = transcribed(vault, "a.vtt", force=True).file.read().utterances
    assert turn.text == " ".join(cues)
