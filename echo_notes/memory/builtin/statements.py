"""Cuts a sentence down to the part that can be understood without its meeting."""

import re
from itertools import pairwise

from echo_notes.analysis.builtin import lexicon
from echo_notes.analysis.builtin.terms import find_terms, terms, word_count
from echo_notes.memory.builtin.rules import find, first, has

_LONGEST_WORDS = 34
_LONGEST_LEAD_IN_WORDS = 12
_EDGES = " ,，、;；:：.。!！?？"
_ELLIPSIS = re.compile(r"\.\.\.|…| - |@|--")


def plain(text: str) -> str:
    """The sentence without the padding that minutes keep, such as "sort of" and "的话"."""
    kept, offset = [], 0
    for filler in sorted(find("filler", text), key=lambda match: match.start()):
        kept.append(text[offset : filler.start()])
        offset = max(offset, filler.end())
    return "".join([*kept, text[offset:]])


def statement(text: str, start: int, end: int) -> str | None:
    """The clauses of `text[start:end]` with their clear neighbours, if they are clear too."""
    joints = clause_edges(text)
    left = max(joint for joint in joints if joint <= start)
    right = min(joint for joint in joints if joint >= end)
    for before, after in reversed(list(pairwise(joints))):
        if after == left and _sets_the_scene(text[before:after]):
            left = before
    if not is_clear(_trimmed(text[left:right])):
        return None
    for later in (joint for joint in joints if joint > right):
        clause = text[right:later].strip(_EDGES)
        if has("digression", clause) or not terms(clause):
            break
        if not is_clear(_trimmed(text[left:later])):
            break
        right = later
    return _trimmed(text[left:right])


def clause_edges(text: str) -> list[int]:
    return sorted({0, len(text), *(joint.end() for joint in find("joint", text))})


def is_clear(text: str) -> bool:
    """Whether the words are fluent and point at nothing outside themselves."""
    if not text or word_count(text) > _LONGEST_WORDS or _ELLIPSIS.search(text):
        return False
    if has("pointer", text) or has("rambling", text) or has("unfinished", text):
        return False
    if sum(1 for _ in find("padding", text)) > 1:
        return False
    first_noun = next((term.start for term in find_terms(text) if term.noun), len(text))
    return all(pronoun.start() > first_noun for pronoun in find("pronoun", text))


def without_asking(text: str) -> str:
    """What is asked for, without "Could you" or "Let's"."""
    asking = first("asking", text)
    return text[asking.end() :].lstrip() if asking else text


def _sets_the_scene(clause: str) -> bool:
    short = word_count(clause) <= _LONGEST_LEAD_IN_WORDS
    return short and has("scene", clause.strip(_EDGES)) and is_clear(_trimmed(clause))


def _trimmed(text: str) -> str:
    text = text.strip(_EDGES)
    if preamble := first("preamble", text):
        text = text[preamble.end() :].lstrip(_EDGES)
    if tail := first("tail", text):
        text = text[: tail.start()].rstrip(_EDGES)
    if text and not lexicon.is_chinese(text) and text.split()[0].islower():
        return text[0].upper() + text[1:]
    return text
