"""What a single sentence does, such as decide or promise, and whether it is clear on its own."""

import re
from collections.abc import Iterator

from echo_notes.text.lexicon import find, has, is_chinese
from echo_notes.text.terms import find_terms, word_count

_QUESTION_MARK = re.compile(r"[?？؟][!！\"'”’)」]*$")
_COMMA = re.compile("[,，;；:：]")
_LONGEST_WORDS = 30
_NO_REPORT = "point", "hedge", "condition", "musing", "dependent", "chatter", "small_talk"
_BROKEN_OFF = re.compile(r"\.\.\.|…| - |@|--|(?<![\w'’.-])[b-hj-z](?![\w'’.-])")


def is_question(text: str) -> bool:
    if _QUESTION_MARK.search(text):
        return True
    return not text.endswith((".", "!")) and has("question_start", text)


def is_idle(text: str) -> bool:
    """Whether it is small talk, or only runs the meeting, as "let me share my screen" does."""
    return has("small_talk", text) or has("chatter", text)


def is_decision(text: str) -> bool:
    """Whether it states that something was decided, without doubt, denial or condition."""
    return any(find_affirmed("decision", text, unless="unreal")) and not is_question(text)


def is_proposal(text: str) -> bool:
    return has("proposal", text) and not is_idle(text)


def is_agreement(text: str) -> bool:
    """Whether it endorses what was just said. A listener's "yeah" does not."""
    return any(find_affirmed("agreement", text, unless="hedge")) and not _objects_or_asks(text)


def is_assent(text: str) -> bool:
    """Whether it begins with a yes of any strength."""
    return has("assent", text) and not _objects_or_asks(text)


def is_affirmed(text: str, offset: int, unless: str | None = None) -> bool:
    """Whether the words at `offset` are outside the reach of a negation and of the cue `unless`."""
    before = text[:offset]
    before = before[max((match.end() for match in find("scope_break", before)), default=0) :]
    near = _COMMA.split(before)[-1]
    if not is_chinese(near):
        near = " ".join(near.split()[-4:])
    return not has("negation", near) and not (unless and has(unless, before))


def find_affirmed(cue: str, text: str, unless: str | None = None) -> Iterator[re.Match[str]]:
    return (match for match in find(cue, text) if is_affirmed(text, match.start(), unless))


def _objects_or_asks(text: str) -> bool:
    return has("rejection", text) or is_question(text)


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
