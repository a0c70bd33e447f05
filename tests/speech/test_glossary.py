"""Where terms come from, and where they may stand in for what was heard."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import echo_notes
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.strings import one_line, tokens
from echo_notes.core.transcript import Phrase, Word
from echo_notes.speech.glossary.matching import Glossary, with_plain_terms
from echo_notes.speech.glossary.terms import MAX_TERMS, add_terms, is_term, read_glossary
from tests.support.loopback import KEY
from tests.support.memory import POSTGRES, PRIYA, approved, edit, meeting, new_memory
from tests.support.notes import saved_transcript, write
from tests.support.speech import hiss, join, speak, write_audio
from tests.support.speech_server import SpeechServer
from tests.support.stages import transcribed

FILE = "Echo Notes/Glossary.md"
SYLLABLES = [consonant + vowel for consonant in "bdgklmnrstv" for vowel in "ao"]


def text_of(file):
    return " ".join(turn.text for turn in file.read().utterances)


def test_terms_come_from_the_glossary_notes_and_approved_memory(vault):
    lines = [
        "\ufeff# Terms",
        "- **Kubernetes**: our cluster",
        "* [[People/Siobhan|Siobhán]] (design)",
        "  1. 李明：产品经理",
        "- Grafana {weight=5}",
        "- [ ] Undecided",
        "- ~~budget~~",
        "Prose is no term.",
        "```",
        "- code",
        "```",
    ]
    write(vault, FILE, "\r\n".join(lines))
    write(vault, "Projects/Zephyr.md", "---\naliases: [ZP Cloud, 西风]\n---\n")
    write(vault, "Secret Merger.md", "#echo-notes-private")
    for title in "Budget", "2026-03-02", "What we learned from the last launch":
        write(vault, f"{title}.md", "")
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    approved(memory, PRIYA)
    assert echo_notes.glossary(vault=vault.root) == {
        **dict.fromkeys(["Kubernetes", "Siobhán", "李明", "Grafana"], "glossary"),
        **dict.fromkeys(["Zephyr", "ZP Cloud", "西风"], "note"),
        **dict.fromkeys(["Ana", "Priya"], "memory"),
    }


@settings(max_examples=60)
@given(st.text("aZ9 :()[]*_`~#%<!-|\\$&明", min_size=1, max_size=12).map(one_line).filter(is_term))
def test_an_added_term_reads_back_as_it_was_given(vault, term):
    vault.path(FILE).unlink(missing_ok=True)
    assert add_terms(vault, FILE, [term, term]) == [term]
    assert read_glossary(vault, FILE) == {term: True} and not add_terms(vault, FILE, [term])


def test_a_term_without_a_letter_is_refused(vault):
    with pytest.raises(UsageError, match="needs a letter"):
        echo_notes.glossary("42", vault=vault.root)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"- caf\xe9", "UTF-8"), ("- a\n" * (MAX_TERMS + 1), "limit")],
    ids=["not UTF-8", "too long"],
)
def test_a_bad_glossary_is_refused(vault, content, cause):
    write(vault, FILE, content)
    with pytest.raises(EchoNotesError, match=cause):
        echo_notes.glossary(vault=vault.root)


@pytest.mark.parametrize(
    ("heard", "term", "wanted"),
    [
        ("Ask Kathryn's team.", "Catherine", "Ask Catherine's team."),
        ("It runs on graph ana now.", "Grafana", "It runs on Grafana now."),
        ("请左晓雷发言。", "左小蕾", "请左小蕾发言。"),
        ("We signed the contract.", "Contact", None),
        ("Please mark it.", "Marc", None),
        ("The budget is fine.", "Budget", None),
        ("这是黎明前的事。", "李明", None),
    ],
)
def test_without_the_audio_only_a_plain_match_in_sound_counts(heard, term, wanted):
    words = [Word(token, n, n + 1) for n, token in enumerate(tokens(heard))]
    [phrase], changes = with_plain_terms([Phrase(words=words)], Glossary([term]))
    done = phrase.words
    assert "".join(word.text for word in done) == (wanted or heard)
    assert len(changes) == bool(wanted) and (done[0].start_s, done[-1].end_s) == (0, len(words))


def test_a_replacement_is_recorded_and_stays_undone(vault, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_TRANSCRIPTION__API_KEY", KEY)
    path = write_audio(vault.path("a.wav"), speak("Please send the report to the team.")).name
    with SpeechServer() as server:
        server.words = lambda _: "We told Kathryn. She likes graph ana."
        options = {"terms": ("Catherine", "Grafana"), **server.settings()}
        file = transcribed(vault, path, **options).file
        assert text_of(file) == "We told Catherine. She likes Grafana."
        editor = echo_notes.Editor(file.file)
        assert [change.heard for change in editor.replacements()] == ["Kathryn", "graph ana"]
        editor.undo("catherine")
        transcribed(vault, path, force=True, **options)
    assert text_of(file) == "We told Kathryn. She likes Grafana."
    assert [change.text for change in editor.replacements()] == ["Grafana"]
    assert not any(b"Grafana" in request.body for request in server.requests)


def test_whisper_takes_the_term_that_was_said_and_none_of_ten_thousand_others(vault):
    others = [f"{a}{b}{c}x".title() for a in SYLLABLES for b in SYLLABLES for c in SYLLABLES]
    sound = join(
        hiss(3), speak("Please send the contract to Peter Schoeffer before Friday."), hiss(5)
    )
    terms = ("Schoeffer", "Contact", "Fridge", *others[:10_000])
    path = write_audio(vault.path("a.wav"), sound).name
    file = transcribed(vault, path, terms=terms, model="tiny").file
    assert text_of(file) == "Please send the contract to Peter Schoeffer before Friday."
    assert [change.text for change in file.raw().replacements] == ["Schoeffer"]


def test_one_corrected_chinese_character_offers_the_whole_name(vault):
    file = saved_transcript(vault, "Ana: 这件事请张伟名负责。")
    edit(file.file, "张伟名", "张伟明")
    assert [found["offer"] for found in echo_notes.Editor(file.file).corrections()] == ["张伟明"]
