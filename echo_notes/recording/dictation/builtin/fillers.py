"""Deletes hesitations, asides, openers and stutters, and mends the punctuation around them."""

import re
from collections.abc import Callable

from echo_notes.core.strings import separator
from echo_notes.recording.dictation.builtin.cues import PAUSE, cue, has_cue, is_a, with_cues
from echo_notes.recording.dictation.builtin.units import VALUES, units
from echo_notes.text.lexicon import fold, is_chinese, word_list
from echo_notes.text.words import capitalised

_COMMA = r"\s*(?:[,，、…—]|\.\.\.)+\s*"
_START = r"(?:^|(?<=[.!?] )|(?<=[。！？]))"
_ENDS_SENTENCE = re.compile(r"(?:^|(?<!\.)[.!?。！？]\s*)$")
_PHRASE_TWICE = r"(?<![\w'-])((?:[a-z']+ ){1,4}[a-z']+)(?:,? \1(?![\w'-]))+"
_BROKEN_WORD = r"(?<![\w'-])([a-z]{1,6})(?:- |-(?=\1\b)(?<=\bi-))(?=\1)"
_HESITATION = (
    rf"(?:(?P<left>{_COMMA})| ?)"
    rf"(?P<filler>(?<!-)<hesitation>(?:(?:{_COMMA}| )?(?<!-)<hesitation>)*)(?:{_COMMA}| ?)"
)
_ASIDE = (
    rf"(?:(?P<left>{_COMMA})|{_START})"
    rf"(?P<filler><aside>(?:{_COMMA}<aside>)*)(?:{_COMMA}|(?<=know)(?=\.))"
)
# Only at the very start: later on, "so" and "well" tie a sentence to the one before.
_OPENER = rf"^(?:<opener>{PAUSE}*)+(?=\w)"
_AGAIN = rf"(?:(?:{_COMMA}| ?)\1(?![a-z0-9'-]))+"
_WORD_TWICE = f"(<stutter>){_AGAIN}"
_FIRST_WORD_TWICE = f"(?:{_START}|(?<=，))(<stutter_at_start>){_AGAIN}"
_CONTEXT = 24


def without_hesitations(text: str) -> str:
    return _without(_HESITATION, text)


def without_asides(text: str) -> str:
    """Without "you know", "like" and an opening "so". A correction's cue may look like these."""
    text = _replaced("<idle_like>", text, lambda m: (m.end(), text[m.start() : m.end() - 5]))
    return _replaced(_OPENER, _without(_ASIDE, text), lambda match: (match.end(), ""))


def without_stutters(text: str) -> str:
    def once(match: re.Match[str]) -> tuple[int, str] | None:
        said, words = match.span(1), match[1].split()
        is_counting = has_cue("number", match[1]) or word_list("repeatable").issuperset(words)
        if len(words) > 1 and (is_counting or words[0] not in word_list("stop")):
            return None
        if text[slice(*said)] == "A" and match.start():  # "plan A, a cheap one"
            return None
        return match.end(), text[slice(*said)]

    text = _replaced(_BROKEN_WORD, text, lambda match: (match.end(), ""))
    for pattern in _WORD_TWICE, _FIRST_WORD_TWICE, _PHRASE_TWICE:
        text = _replaced(pattern, text, once)
    return text


def _without(filler: str, text: str) -> str:
    def gap(match: re.Match[str]) -> tuple[int, str] | None:
        word = text[slice(*match.span("filler"))]
        if word.isupper() and word.isascii():  # "ER" is a place
            return None
        before = text[max(0, match.start() - _CONTEXT) : match.start()]
        after = text[match.end() : match.end() + _CONTEXT]
        if _ENDS_SENTENCE.search(before):
            rest = re.match(f"{PAUSE}*", after)
            return match.end() + len(rest[0] if rest else ""), " " if match[0][0] == " " else ""
        if _may_correct(before, after):
            return None
        if not after or re.match(PAUSE, after):
            return match.end(), ""
        is_clause_end = match["left"] and not with_cues("<unfinished>$").search(fold(before))
        if is_clause_end and not is_a("preposition", after.split()[0]):
            return match.end(), "，" if is_chinese(before[-1] + after[0]) else ", "
        return match.end(), separator(before, after)

    return _replaced(filler, text, gap)


def _may_correct(before: str, after: str) -> bool:
    """Whether a hesitation marks a correction. Without it, "20 mg, er, 40 mg" is two doses."""
    new = next(iter(units(after, 0, len(after))), None)
    if not new or new.kind not in VALUES:
        return False
    for old in units(before, 0, len(before))[-2:]:
        measure, rest = before[old.end :].rstrip(), after[new.end :]
        if old.kind == new.kind and old.word != new.word and rest.startswith(measure):
            return not cue("list_joint").match(rest.removeprefix(measure).lstrip())
    return False


def _replaced(
    pattern: str, text: str, change: Callable[[re.Match[str]], tuple[int, str] | None]
) -> str:
    """Replace each match for which `change` gives an end and a text. Capitalise new first words."""
    folded, done, position, seen = fold(text), "", 0, 0
    while match := with_cues(pattern).search(folded, seen):
        seen = match.end()
        if changed := change(match):
            done = _continued(done, text[position : match.start()], position) + changed[1]
            position = seen = changed[0]
    return _continued(done, text[position:], position).strip()


def _continued(done: str, piece: str, follows_cut: int) -> str:
    is_first = follows_cut and _ENDS_SENTENCE.search(done[-4:])
    return done + (capitalised(piece) if is_first else piece)
