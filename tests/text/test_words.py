"""Words, their stems, and the cues that match them."""

import pytest

from echo_notes.text.lexicon import has
from echo_notes.text.terms import terms
from echo_notes.text.words import capitalised, split_words


def test_a_joiner_keeps_a_word_whole_and_a_change_of_script_ends_it():
    assert split_words("Don't e-mail Ana预算", "'") == ["Don't", "e", "mail", "Ana", "预算"]


@pytest.mark.parametrize("text", ["iPhone sales", "example.org is down", "ana@example.org", ""])
def test_a_name_or_an_address_gets_no_capital(text):
    assert capitalised(text) == text


def test_terms_ignore_inflection():
    assert terms("The prices of the batteries") == terms("pricing a battery")


def test_terms_ignore_the_chinese_script():
    assert terms("我們的預算") == terms("预算") == {"预算"}


def test_a_word_is_not_vague_for_sharing_a_stem_with_a_vague_one():
    assert terms("An excellent person") == set()
    assert len(terms("personal Excel")) == 2


@pytest.mark.parametrize("said", ["by the twelfth", "by the thirtieth of June", "in seven days"])
def test_cues_know_the_number_words(said):
    assert has("deadline", said)
