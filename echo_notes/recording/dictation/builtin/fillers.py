"""Deletes hesitations, asides, openers and stutters, and mends the punctuation around them."""

import re
from collections.abc import Callable
from functools import cache

from echo_notes.core.strings import separator
from echo_notes.recording.dictation.builtin.cues import PAUSE, cue, holds, is_a, source
from echo_notes.recording.dictation.builtin.units import VALUES, units
from echo_notes.text.lexicon import fold, is_chinese, word_list

_COMMA = r"\s*(?:[,，、…—]|\.\.\.)+\s*"
_START = r"(?:^|(?<=[.!?] )|(?<=[。！？]))"
_ENDS_SENTENCE = re.compile(r"(?:^|(?<!\.)[.!?。！？]\s*)$")
_PHRASE_TWICE = re.compile(r"(?<![\w'-])((?:[a-z']+ ){1,4}[a-z']+)(?:,? \1(?![\w'-]))+")
_BROKEN_WORD = re.compile(r"(?<![\w'-])([a-z]{1,6})(?:- |-(?=\1\b)(?<=\bi-))(?=\1)")
_CONTEXT = 24


def without_hesitations(text: str) -> str:
    return _without(_hesitation(), text)


def without_asides(text: str) -> str:
    """After the corrections, whose cues may look like these."""
    text = _replaced(cue("idle_like"), text, lambda m: (m.end(), text[m.start() : m.end() - 5]))
    return _replaced(_opener(), _without(_aside(), text), lambda match: (match.end(), ""))


def without_stutters(text: str) -> str:
    def once(match: re.Match[str]) -> tuple[int, str] | None:
        said, words = match.span(1), match[1].split()
        is_counting = holds("number", match[1]) or word_list("repeatable").issuperset(words)
        if len(words) > 1 and (is_counting or words[0] not in word_list("stop")):
            return None
        if text[slice(*said)] == "A" and match.start():  # "plan A, a cheap one"
            return None
        return match.end(), text[slice(*said)]

    text = _replaced(_BROKEN_WORD, text, lambda match: (match.end(), ""))
    for pattern in _word_twice(), _first_word_twice(), _PHRASE_TWICE:
        text = _replaced(pattern, text, once)
    return text


def capitalised(text: str) -> str:
    """Unless its first word has capitals of its own, as "iPhone" has."""
    first = re.match(r"[a-z']+\b(?![.@/]\w)", text)
    return text[0].upper() + text[1:] if first else text


def _without(filler: re.Pattern[str], text: str) -> str:
    def gap(match: re.Match[str]) -> tuple[int, str] | None:
        word = text[slice(*match.span("filler"))]
        if word.isupper() and word.isascii():  # "ER" is a place
            return None
        before = text[max(0, match.start() - _CONTEXT) : match.start()]
        after = text[match.end() : match.end() + _CONTEXT]
        if _ENDS_SENTENCE.search(before):
            rest = re.match(f"{PAUSE}*", after)
            return match.end() + len(rest[0] if rest else ""), " " * match[0].startswith(" ")
        if _may_correct(before, after):
            return None
        if not after or re.match(PAUSE, after):
            return match.end(), ""
        is_clause_end = match["left"] and not _unfinished().search(fold(before))
        if is_clause_end and not is_a("preposition", after.split()[0]):
            return match.end(), "，" if is_chinese(before[-1] + after[0]) else ", "
        return match.end(), separator(before, after)

    return _replaced(filler, text, gap)


def _may_correct(before: str, after: str) -> bool:
    """Without its hesitation, "20 mg, er, 40 mg" would read as two doses."""
    new = next(iter(units(after, 0, len(after))), None)
    if not new or new.kind not in VALUES:
        return False
    for old in units(before, 0, len(before))[-2:]:
        measure, rest = before[old.end :].rstrip(), after[new.end :]
        if old.kind == new.kind and old.word != new.word and rest.startswith(measure):
            return not cue("list_joint").match(rest.removeprefix(measure).lstrip())
    return False


def _replaced(
    pattern: re.Pattern[str], text: str, change: Callable[[re.Match[str]], tuple[int, str] | None]
) -> str:
    """`change` gives the end of what goes and its replacement. A new first word gets a capital."""
    folded, done, position, seen = fold(text), "", 0, 0
    while match := pattern.search(folded, seen):
        seen = match.end()
        if changed := change(match):
            done = _continued(done, text[position : match.start()], position) + changed[1]
            position = seen = changed[0]
    return _continued(done, text[position:], position).strip()


def _continued(done: str, piece: str, follows_cut: int) -> str:
    is_first = follows_cut and _ENDS_SENTENCE.search(done[-4:])
    return done + (capitalised(piece) if is_first else piece)


@cache
def _hesitation() -> re.Pattern[str]:
    one = f"(?<!-){source('hesitation')}"
    run = rf"(?P<filler>{one}(?:(?:{_COMMA}| )?{one})*)"
    return re.compile(rf"(?:(?P<left>{_COMMA})| ?){run}(?:{_COMMA}| ?)")


@cache
def _aside() -> re.Pattern[str]:
    run = f"(?P<filler>{source('aside')}(?:{_COMMA}{source('aside')})*)"
    return re.compile(rf"(?:(?P<left>{_COMMA})|{_START}){run}(?:{_COMMA}|(?<=know)(?=\.))")


@cache
def _opener() -> re.Pattern[str]:
    # Only at the very start: later on, "so" and "well" tie a sentence to the one before.
    return re.compile(rf"^(?:{source('opener')}{PAUSE}*)+(?=\w)")


@cache
def _unfinished() -> re.Pattern[str]:
    return re.compile(f"{source('unfinished')}$")


@cache
def _word_twice() -> re.Pattern[str]:
    return re.compile(rf"({source('stutter')})(?:(?:{_COMMA}| ?)\1(?![a-z0-9'-]))+")


@cache
def _first_word_twice() -> re.Pattern[str]:
    again = rf"(?:(?:{_COMMA}| ?)\1(?![a-z0-9'-]))+"
    return re.compile(rf"(?:{_START}|(?<=，))({source('stutter_at_start')}){again}")
