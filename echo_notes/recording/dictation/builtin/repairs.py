"""Self-corrections: "Tuesday, no wait, Wednesday" becomes "Wednesday".

A cue alone changes nothing. The words after it must line up with exactly one stretch of the
sentence before it: the same words, or values of the same kind. Otherwise all words stay.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple

from echo_notes.core.strings import sentence_spans, separator
from echo_notes.recording.dictation.builtin.cues import PAUSE, cue, has_cue, is_a, with_cues
from echo_notes.recording.dictation.builtin.units import Unit, units
from echo_notes.text.lexicon import fold
from echo_notes.text.words import capitalised

_REACH = 240
"""Characters on either side of a cue."""
_SHORT_UNITS = 14
_STOPS = ",.;:!?，。；：！？、…—"
# The full stop of "p.m." belongs to the time. The groups are named after `_Sureness`.
_CORRECTION = (
    rf"(?!(?<=[ap]\.m)\.)(?P<before>{PAUSE}{{0,6}})"
    "(?:(?P<SURE><sure_correction>)|(?P<LIKELY><likely_correction>)"
    f"|(?P<POSSIBLE><possible_correction>))(?P<after>{PAUSE}*)"
)


class _Sureness(IntEnum):
    POSSIBLE = 1
    LIKELY = 2
    SURE = 3


class _Fit(NamedTuple):
    """The right words stand for `length` units from the unit `first` on."""

    first: int
    length: int
    same: int
    """How many are the very same word."""
    is_guess: bool
    """One word is taken for another only because of its place."""


def repaired(text: str) -> str:
    folded, position = fold(text), 0
    while found := with_cues(_CORRECTION).search(folded, position):
        offset, limit = max(0, found.start() - _REACH), found.end() + _REACH
        position = found.end()
        if mended := _mended(text[offset:limit], found.start() - offset, position - offset, found):
            text = text[:offset] + mended + text[limit:]
            folded, position = folded[:offset] + fold(mended) + folded[limit:], offset
    return text


def _mended(text: str, start: int, end: int, found: re.Match[str]) -> str | None:
    """`text` without the correction whose cue, with its punctuation, lies between the offsets."""
    sentences = list(sentence_spans(text[:start]))
    if not sentences or (re.search("[?？]", found["before"]) and not found["SURE"]):
        return None
    sureness = next(level for level in reversed(_Sureness) if found[level.name])
    is_set_off = bool(found["before"].strip()) or (found["before"] and not found[0].isascii())
    left = units(text, sentences[-1][0], start)
    if not (is_set_off or "wait" in found[0]):
        sureness = _Sureness.POSSIBLE  # "the figure is wrong", "tell her sorry"
    if "sorry" in found[0] and has_cue("apology", text[sentences[-1][0] : start]):
        sureness = _Sureness.POSSIBLE
    lead = with_cues(r"<correction_lead>\s*").match(fold(text), end)
    for begin in [lead.end(), end] if lead else [end]:
        right = _clause(units(text, begin, len(text)))
        if left and right and (mended := _Repair(text, left, right, sureness).mended()):
            return mended
    is_retracted = has_cue("retraction", found[0]) and is_set_off and found["after"].strip()
    # "Email Tom. Scratch that, call him" needs the sentence that it takes back.
    refers_back = any(is_a("pronoun", unit.word) for unit in _clause(units(text, end, len(text))))
    if is_retracted and end < len(text) and _clause(left) == left and not refers_back:
        return text[: left[0].start] + capitalised(text[end:])
    return None


def _clause(said: list[Unit]) -> list[Unit]:
    """The units up to the first punctuation mark or conjunction."""
    return list(
        takewhile(lambda u: u.word not in _STOPS and not is_a("clause_break", u.word), said)
    )


@dataclass(frozen=True)
class _Repair:
    text: str
    left: list[Unit]
    """The sentence up to the cue."""
    right: list[Unit]
    """The clause after it."""
    sureness: _Sureness

    def mended(self) -> str | None:
        if has_cue("addition", _words(self.right)) and not has_cue("addition", _words(self.left)):
            return None
        if fit := self._only_fit(self.right):
            return self._replace(fit.first, fit.length)
        if self.right[0].kind == "preposition" and (fit := self._only_fit(self.right[1:])):
            is_bare = not fit.first or self.left[fit.first - 1].kind != "preposition"
            if is_bare and not fit.is_guess:  # "Tuesday, no wait, on Wednesday"
                return self._replace(fit.first, fit.length)
        if self.sureness == _Sureness.SURE and (first := self._restart()) is not None:
            return self._replace(first, len(self.left) - first)
        return None

    def _only_fit(self, right: list[Unit]) -> _Fit | None:
        fits = list(self._fits(right)) if right else []
        best = max(((fit.same, not fit.is_guess) for fit in fits), default=None)
        fits = [fit for fit in fits if (fit.same, not fit.is_guess) == best]
        if not fits:
            return None
        last = fits[-1]
        is_at_cue = last.first + last.length == len(self.left)
        goes_on = is_at_cue and len(right) > last.length
        # Of two days the last is meant. Of two names or things, either may be.
        is_plain = is_at_cue and not last.is_guess and right[last.length - 1].kind != "name"
        ends_list = is_at_cue and last.first and is_a("list_joint", self.left[last.first - 1].word)
        is_clear = len(fits) == 1 or is_plain or goes_on or ends_list
        return last if is_clear and self._is_safe(last, right) else None

    def _fits(self, right: list[Unit]) -> Iterator[_Fit]:
        for first in range(len(self.left)):
            pairs = list(zip(self.left[first:], right, strict=False))
            changed = [(old, new) for old, new in pairs if old.word != new.word]
            guessed = [(old, new) for old, new in changed if not _is_same_kind(old, new)]
            if changed and len(guessed) <= 1 and all(_may_be_meant(*pair) for pair in guessed):
                yield _Fit(first, len(pairs), len(pairs) - len(changed), bool(guessed))

    def _is_safe(self, fit: _Fit, right: list[Unit]) -> bool:
        before, old = self.left[: fit.first], self.left[fit.first : fit.first + fit.length]
        after = [*self.left[fit.first + fit.length :], *right[fit.length :]][:1]
        new = right[: fit.length]
        if self._is_remark(before, right[fit.length :]):
            return False
        denied = before[-2:] if self.sureness == _Sureness.SURE else before
        # "Not Tuesday, no, Wednesday" corrects nothing.
        if cue("negation").search(cue("reminder").sub("", _words(denied))):
            return False
        if any(_loses_scale(*pair) for pair in zip(old, new, strict=True)):
            return False
        if self.sureness == _Sureness.POSSIBLE:
            is_at_cue = fit.first + fit.length == len(self.left)
            is_label = after and after[0].kind == "content" and after[0].word.isascii()
            has_value = any(unit.is_value for unit in new)
            return is_at_cue and has_value and not fit.is_guess and not is_label
        if not fit.is_guess:
            return any(unit.is_value or unit.is_open for unit in new)
        # A guess must not replace half of a phrase: "green apples", "conference room".
        if old[0].word != new[0].word and before and before[-1].kind in ("content", "colour"):
            return False
        if old[-1].word != new[-1].word and after and after[0].kind == "content":
            return False
        if fit.same or self.sureness == _Sureness.SURE:
            return True
        return bool(before) and before[-1].kind == "verb" and fit.length == 1

    def _is_remark(self, before: list[Unit], rest: list[Unit]) -> bool:
        """Whether the new words begin a remark: "on Tuesday, no wait, Wednesday is a holiday"."""
        if not (before and rest and cue("comment").match(_words(rest))):
            return False
        has_statement = any(
            unit.kind == "verb" or is_a("subject", unit.word) or is_a("auxiliary", unit.word)
            for unit in before
        )
        return has_statement and not is_a("subordinator", before[-1].word)

    def _restart(self) -> int | None:
        """Where a phrase begins that the speaker starts again and ends differently."""
        left, right = self.left, self.right
        starts = [
            first
            for first, unit in enumerate(left)
            if unit.word == right[0].word or unit.kind == right[0].kind == "determiner"
        ]
        twice = [n for n in starts if _words(left[n : n + 2]) == _words(right[:2])]
        if len(twice or starts) != 1 or len(right) < 2:
            return None
        (first,) = twice or starts
        old = left[first:]
        if _clause(old) != old or len(old) > _SHORT_UNITS:
            return None
        if has_cue("negation", _words(right)) != has_cue("negation", _words(old)):
            said_again = {unit.word for unit in old if unit.is_open or unit.is_value}
            is_repeated = said_again and said_again <= {unit.word for unit in right}
            return 0 if is_repeated and first == 0 else None
        if not {unit.kind for unit in old if unit.is_value} <= {unit.kind for unit in right}:
            return None
        if {u.word for u in old[1:] if u.kind == "preposition"} - {u.word for u in right}:
            return first if len(old) <= len(right) and twice else None
        if old[0].kind in ("determiner", "preposition"):
            is_phrase = all(u.kind in ("content", "name", "determiner") for u in old[1:])
            is_statement = any(is_a("comment", unit.word) for unit in right)
            return first if is_phrase and not is_statement else None
        return first if (twice or old[0].kind == "verb") and len(old) <= len(right) + 1 else None

    def _replace(self, first: int, length: int) -> str:
        text, left, right = self.text, self.left, self.right
        head, new = text[: left[first].start], text[right[0].start : right[-1].end]
        was, meant = left[first], right[0]
        if was.kind == meant.kind == "day":
            weekday = cue("weekday").search(was.word)
            if weekday and is_a("weekday", meant.word):  # "next" still holds
                new = text[was.start : was.start + weekday.start()] + new
            elif not is_a("weekday", meant.word):
                head = re.sub(r"\bon $", "", head)
        if not first:
            new = capitalised(new)
        elif text[was.start].islower() and meant.kind not in ("name", "day", "month"):
            new = new if re.match(r"I\b|.[A-Z]", new) else new[0].lower() + new[1:]
        rest = text[left[first + length - 1].end : left[-1].end]
        if head[-1:].isalnum() and new[0].isascii() and head[-1].isascii():
            head += separator(head, new)
        return head + new + rest + text[right[-1].end :]


def _words(said: list[Unit]) -> str:
    return " ".join(unit.word for unit in said)


def _is_same_kind(old: Unit, new: Unit) -> bool:
    kinds = {old.kind, new.kind}
    return len(kinds) == 1 and (old.is_value or kinds <= {"meridiem", "determiner", "preposition"})


def _may_be_meant(old: Unit, new: Unit) -> bool:
    return old.is_open and new.is_open and (old.kind == "verb") == (new.kind == "verb")


def _loses_scale(old: Unit, new: Unit) -> bool:
    """Whether the scale is left open: "two hundred, no wait, three" may be 3 or 300."""
    is_small = len(new.word) < 3 or is_a("numeral", new.word)
    drops_scale = has_cue("scale", old.word) and not has_cue("scale", new.word)
    return old.kind == "number" and is_small and drops_scale
