"""Whether words can be understood without the meeting around them."""

import re

from echo_notes.text.lexicon import find, has
from echo_notes.text.speech_acts import is_question
from echo_notes.text.terms import find_terms, word_count

_LONGEST_WORDS = 30
_NO_REPORT = "point", "hedge", "condition", "musing", "dependent", "chatter", "small_talk"
_BROKEN_OFF = re.compile(r"\.\.\.|…| - |@|--|(?<![\w'’.-])[b-hj-z](?![\w'’.-])")


def is_report(text: str) -> bool:
    """Whether it is a whole, clear statement about the subject, with no doubt or condition."""
    is_statement = text.endswith((".", "。", "।")) and not is_question(text)
    return is_statement and is_clear(text) and not any(has(cue, text) for cue in _NO_REPORT)


def is_clear(text: str) -> bool:
    """Whether the words are fluent and point at nothing outside themselves."""
    if not text or word_count(text) > _LONGEST_WORDS or _BROKEN_OFF.search(text):
        return False
    if has("pointer", text) or has("rambling", text) or has("dangling", text[-20:]):
        return False
    if sum(1 for _ in find("padding", text)) > 1:
        return False
    first_noun = next((term.start for term in find_terms(text) if term.noun), len(text))
    return all(pronoun.start() > first_noun for pronoun in find("pronoun", text))
