"""Tidying speech, and dividing it into sentences."""

import pytest

from echo_notes.core.transcript import Phrase, Word, assemble
from echo_notes.text.clauses import LONGEST_WORDS
from echo_notes.text.disfluencies import tidy
from echo_notes.text.sentences import read_sentences


def sentences(*turns):
    phrases = [
        Phrase(words=(Word(text, place * 10, place * 10 + 5),), speaker=speaker)
        for place, (speaker, text) in enumerate(turns)
    ]
    return read_sentences(assemble("recording", phrases, len(turns) * 10))


@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("Um , the the price is , uh , too high .", "the price is too high."),
        ("We could {disfmarker} we should wait {vocalsound} .", "we should wait."),
        ("It 's , you know , an L_C_D_ .", "It's an LCD."),
        ("We need a p proper test.", "We need a proper test."),
        ("嗯，我们我们先看这个这个预算。", "我们先看这个预算。"),
    ],
)
def test_fillers_stutters_and_markers_are_dropped(spoken, written):
    assert tidy(spoken) == written


@pytest.mark.parametrize(
    "text",
    [
        "The ER needs a 5 mm drill.",
        "The gap is five mm wide.",
        "It ships in twenty twenty six.",
        "We chose plan b because it is cheap.",
        "Do you know, roughly, what it costs?",
        "-5 degrees is too cold for .NET servers.",
        "我们研究研究这个方案。",
    ],
)
def test_words_that_only_look_like_fillers_stay(text):
    assert tidy(text) == text


def test_a_false_start_keeps_its_negation():
    assert tidy("We can not {disfmarker} we wait .") == "We can not we wait."


def test_a_sentence_is_joined_across_a_listeners_yeah():
    first, second = sentences(
        ("Ana", "The case is plastic ,"), ("Ben", "Yeah ."), ("Ana", "not steel .")
    )
    assert first.text == "The case is plastic, not steel."
    assert [span.quote for span in first.spans] == ["The case is plastic ,", "not steel ."]
    assert second.text == "Yeah."


@pytest.mark.parametrize("run_on", [" ".join(f"w{n}" for n in range(900)), "预算超支" * 900])
def test_endless_speech_is_divided_and_nothing_is_lost(run_on):
    found = sentences(("Ana", run_on))
    assert max(sentence.words for sentence in found) <= 2 * LONGEST_WORDS
    quotes = "".join(span.quote for sentence in found for span in sentence.spans)
    assert quotes.replace(" ", "") == run_on.replace(" ", "")
