"""Who is to act and by when, in the words that were said."""

import re
from collections.abc import Container, Iterable

from echo_notes.analysis.builtin.acts import is_affirmed, is_chatter, is_question
from echo_notes.analysis.builtin.lexicon import find, fold, has, is_chinese, word_list
from echo_notes.analysis.builtin.terms import terms

_NAME_BEFORE = re.compile(r"(?<![\w'’])([A-Z][\w-]{1,20}) (?:and )?$")


def due(text: str) -> str | None:
    """The deadline: "by Friday" wins over a day that is only mentioned."""
    for cue in ("deadline", "time"):
        for match in find(cue, text):
            if is_affirmed(text, match.start()):
                return text[match.start() : match.end()]
    return None


def assignee(text: str, known: Container[str] = ()) -> str | None:
    """The name in "Ana will send it" or "小王负责测试". Any verb will do for a `known` name."""
    matches = list(find("assigned", text))
    if not matches and known:
        matches = [match for match in find("assigned_if_known", text) if match[1] in known]
    if not matches:
        matches = list(find("assigned_loosely", text))
    name = _first_name(text, matches)
    return None if not name or is_question(text) or (is_chatter(text) and not due(text)) else name


def addressee(text: str) -> str | None:
    """The name in "Ana, can you send it?" or "Ana, send it."."""
    return _first_name(text, find("addressee", text))


def trailing_addressee(text: str) -> str | None:
    """The name in "Can you send it, Ana?"."""
    return _first_name(text, find("trailing_addressee", text))


def _first_name(text: str, matches: Iterable[re.Match[str]]) -> str | None:
    for match in matches:
        start, end = match.span(match.lastindex or 0)
        if _is_name(text[start:end], text) and is_affirmed(text, start, unless="hedge"):
            before = _NAME_BEFORE.search(text[:start])
            longer = before and _is_name(before[1], text)
            return text[before.start() if before and longer else start : end]
    return None


def _is_name(word: str, text: str) -> bool:
    folded = fold(word)
    if is_chinese(word):
        return not (folded in word_list("stop") or has("time", word) or has("non_name", word))
    if folded.endswith((" team", " department")):
        return bool(terms(word.split()[0]))
    if has("non_name", word) or not terms(word):
        return False
    # Without any capitals to go by, only a sentence's first word is taken for a name.
    return word[0].isupper() or is_chinese(text) or (text.islower() and text.startswith(word))
