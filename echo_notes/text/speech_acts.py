"""What a single sentence does: decide, propose, promise or ask. Context is not looked at."""

import re

from echo_notes.text.lexicon import find, has, is_chinese

_QUESTION_MARK = re.compile(r"[?？؟][!！\"'”’)」]*$")
_COMMA = re.compile("[,，;；:：]")


def is_question(text: str) -> bool:
    if _QUESTION_MARK.search(text):
        return True
    return not text.endswith((".", "!")) and has("question_start", text)


def is_small_talk(text: str) -> bool:
    return has("small_talk", text)


def is_chatter(text: str) -> bool:
    """Talk that runs the meeting itself, such as "let me share my screen"."""
    return has("chatter", text)


def is_decision(text: str) -> bool:
    """States that something was decided, without doubt, denial or condition."""
    return _asserts("decision", text, unless="unreal") and not is_question(text)


def is_proposal(text: str) -> bool:
    return has("proposal", text) and not is_chatter(text) and not is_small_talk(text)


def is_agreement(text: str) -> bool:
    """Endorses what was just said; more than a listener's "yeah"."""
    return _asserts("agreement", text, unless="hedge") and not _objects_or_asks(text)


def is_assent(text: str) -> bool:
    """Begins with a yes of any strength."""
    return has("assent", text) and not _objects_or_asks(text)


def is_rejection(text: str) -> bool:
    return has("rejection", text)


def is_affirmed(text: str, offset: int, unless: str | None = None) -> bool:
    """Whether the words at `offset` are outside the reach of a negation and of the cue `unless`."""
    before = text[:offset]
    before = before[max((match.end() for match in find("scope_break", before)), default=0) :]
    near = _COMMA.split(before)[-1]
    if not is_chinese(near):
        near = " ".join(near.split()[-4:])
    return not has("negation", near) and not (unless and has(unless, before))


def _asserts(cue: str, text: str, unless: str | None = None) -> bool:
    return any(is_affirmed(text, match.start(), unless) for match in find(cue, text))


def _objects_or_asks(text: str) -> bool:
    return is_rejection(text) or is_question(text)
