"""Cuts a sentence down to the part that can be understood without its meeting."""

from itertools import pairwise

from echo_notes.memory.extract.builtin.rules import find, first, has
from echo_notes.text import lexicon
from echo_notes.text.clarity import is_clear
from echo_notes.text.terms import terms, word_count
from echo_notes.text.words import capitalised, without_spans

_LONGEST_LEAD_IN_WORDS = 12
_EDGES = " ,，、;；:：.。!！?？"


def without_padding(text: str) -> str:
    """The sentence without the padding that minutes keep, such as "sort of" and "的话"."""
    return without_spans(text, (filler.span() for filler in find("filler", text)))


def statement(text: str, start: int, end: int) -> str | None:
    """The clauses of `text[start:end]` with their clear neighbours, if they are clear too."""
    joints = sorted({0, len(text), *(joint.end() for joint in find("joint", text))})
    left = max(joint for joint in joints if joint <= start)
    right = min(joint for joint in joints if joint >= end)
    for before, after in reversed(list(pairwise(joints))):
        if after == left and _sets_the_scene(text[before:after]):
            left = before
    if not _stands_alone(text[left:right]):
        return None
    for later in (joint for joint in joints if joint > right):
        clause = text[right:later].strip(_EDGES)
        if has("digression", clause) or not terms(clause) or not _stands_alone(text[left:later]):
            break
        right = later
    return trimmed(text[left:right])


def trimmed(text: str) -> str:
    """The text without the words that only lead into it or trail off."""
    text = text.strip(_EDGES)
    if preamble := first("preamble", text):
        text = text[preamble.end() :].lstrip(_EDGES)
    if tail := first("tail", text):
        text = text[: tail.start()].rstrip(_EDGES)
    return text if lexicon.is_chinese(text) else capitalised(text)


def _stands_alone(text: str) -> bool:
    return is_clear(trimmed(text)) and not has("unfinished", trimmed(text))


def _sets_the_scene(clause: str) -> bool:
    short = word_count(clause) <= _LONGEST_LEAD_IN_WORDS
    return short and has("scene", clause.strip(_EDGES)) and _stands_alone(clause)
