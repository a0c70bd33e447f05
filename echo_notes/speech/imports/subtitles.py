"""Parses WebVTT and SRT into phrases, with their speakers."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from echo_notes.audio.formats import require_duration
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import join_lines, one_line, parse_clock, without_controls
from echo_notes.core.transcript import PARAGRAPH_AIM_S, Phrase, Word, spread
from echo_notes.speech.imports.dialogue import SLOWEST_S_A_WORD
from echo_notes.speech.imports.labels import is_personal_name, split_labels
from echo_notes.text.terms import word_count

_TIME = r"(?:\d{1,4}:)?\d{1,4}:\d\d?(?:[.,]\d{1,9})?"
_TIMING = re.compile(rf"({_TIME}) ?(?:[-–—]+ ?>|→) ?({_TIME})(?: .*)?")
_SPACED_MARK = re.compile(r" ?([:,.]) ?")
_MEANT_AS_TIMING = re.compile(
    r"\d\S{0,9}:\S{1,12}\s*-->|\d\d:\d\d:\d\d[.,]\d*(?: ?-*$|\D{1,6}\d+:\d\d)"
)
_NOT_A_CUE = re.compile(r"(?i:WEBVTT)\b|(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>", re.IGNORECASE)
_STYLING = re.compile(
    r"</?(?:[biucv]|ruby|rt)(?:\.[^\s<>]*)?>|</?(?:font|lang)\b[^<>]*>|<[\d:.]{8,}>|\{\\[^{}]*\}",
    re.IGNORECASE,
)
# Without its semicolon, the &copy of an address is no entity.
_ENTITY = re.compile(r"&#?\w{1,32};")
_LINE_BREAK = re.compile(r"(?<!\w:)\\[Nh](?!\w*\\)|<br ?/?>")
_MOST_ROLLING_LINES = 4
_WORD_TIME = re.compile(r"<[\d:.]{8,}><c>")
_STAMP = re.compile(r"^\[\d\d?:\d\d(?::\d\d)?\] ?")


@dataclass
class _Cue:
    start_s: float
    end_s: float
    lines: list[str] = field(default_factory=list)


def has_cues(text: str) -> bool:
    return any(_timing(line.strip()) for line in text.splitlines())


def parse_subtitles(text: str) -> list[Phrase]:
    cues = sorted(_read_cues(text.replace("\ufeff", "")), key=lambda cue: cue.start_s)
    if _WORD_TIME.search(text) or _is_rolling(cues):
        _unroll(cues)
    _name_by_first_lines(cues)
    spoken = [voiced for cue in cues for voiced in _voices(cue)]
    if not any(name for name, _ in spoken):
        labelled = zip(split_labels([word.text for _, word in spoken]), spoken, strict=True)
        spoken = [(name, word._replace(text=said)) for (name, said), (_, word) in labelled if said]
    if not spoken:
        raise EchoNotesError(
            "It holds no subtitle text: empty, or not WebVTT or SRT. Export it again."
        )
    require_duration(max(word.end_s for _, word in spoken))
    return [Phrase(words=_timed(word), speaker=name) for name, word in spoken]


def _timed(cue: Word) -> tuple[Word, ...]:
    """Spread a long cue's words, but not so thinly that each would be a turn."""
    if cue.end_s - cue.start_s <= PARAGRAPH_AIM_S:
        return (cue,)
    end_s = min(cue.end_s, cue.start_s + (word_count(cue.text) + 1) * SLOWEST_S_A_WORD)
    *words, last = spread(cue.text, cue.start_s, end_s)
    return *words, last._replace(end_s=cue.end_s)


def _read_cues(text: str) -> list[_Cue]:
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text)]
    cues: list[_Cue] = []
    skipping, loose = False, ""
    for number, (above, line, below) in enumerate(
        zip(["", *lines], lines, [*lines[1:], ""], strict=False), 1
    ):
        if timing := _timing(line):
            start_s, end_s = parse_clock(timing[1]), parse_clock(timing[2])
            if end_s < start_s and number == len(lines):
                raise _damaged(number)
            cues.append(_Cue(start_s, max(start_s, end_s)))
            skipping, loose = False, ""
        elif not line or (not above and _NOT_A_CUE.match(line)):
            skipping = bool(line)
        elif skipping:
            continue
        elif _MEANT_AS_TIMING.match(line):
            raise _damaged(number)
        elif cues and not _is_cue_id(above, line, below):
            # A lone number after a cue's text is the next cue's, unless more text follows.
            is_loose = line.isdigit() and not above and bool(cues[-1].lines)
            cues[-1].lines += filter(None, [loose, "" if is_loose else line])
            loose = line if is_loose else ""
    return cues


def _timing(line: str) -> re.Match[str] | None:
    """Match a timing line, also with the spaces, wide marks and arrows that translators put in."""
    if not line[:1].isdigit():
        return None
    return _TIMING.fullmatch(_SPACED_MARK.sub(r"\1", one_line(unicodedata.normalize("NFKC", line))))


def _damaged(line_number: int) -> EchoNotesError:
    return EchoNotesError(
        f"Line {line_number} is cut off or damaged: it should read like "
        "00:01:02.000 --> 00:01:05.000. Mend it, or export the file again."
    )


def _is_cue_id(above: str, line: str, below: str) -> bool:
    return bool(_timing(below)) and (not above or line.isdigit())


def _is_rolling(cues: list[_Cue]) -> bool:
    """Whether most cues show the end of the one before again, with new words after it."""
    pairs = [(_repeated(before, cue), cue) for before, cue in pairwise(c for c in cues if c.lines)]
    grown = sum(0 < length < len(_shown(cue.lines)) for length, cue in pairs)
    return grown >= max(2, len(pairs) / 3)


def _unroll(cues: list[_Cue]) -> None:
    """Drop the text that live captions show again as they grow or scroll up."""
    pairs = [(_repeated(before, cue), cue) for before, cue in pairwise(c for c in cues if c.lines)]
    for length, cue in pairs:
        if length:
            cue.lines = [_shown(cue.lines)[length:].strip()]


def _repeated(before: _Cue, cue: _Cue) -> int:
    """The length of the last lines of `before` with which the cue begins."""
    text, lines = _shown(cue.lines), before.lines[-_MOST_ROLLING_LINES:]
    endings = (_shown(lines[first:]) for first in range(len(lines)))
    return next((len(ending) for ending in endings if text.startswith(ending)), 0)


def _shown(lines: list[str]) -> str:
    return _STYLING.sub("", join_lines(lines))


def _name_by_first_lines(cues: list[_Cue]) -> None:
    """Read the older Word export of Teams, in which each cue's first line is its speaker."""
    named = [cue for cue in cues if len(cue.lines) > 1]
    names = Counter(cue.lines[0] for cue in named)
    is_cast = all(map(is_personal_name, names)) and len(names) < len(named)
    if is_cast and len(named) > 0.8 * len(cues):
        for cue in named:
            cue.lines[0] = f"<v {cue.lines[0]}>"


def _voices(cue: _Cue) -> Iterator[tuple[str | None, Word]]:
    parts = _VOICE.split(join_lines(cue.lines))
    for voice, markup in zip(["", *parts[1::2]], parts[::2], strict=True):
        name, text = _plain(voice), _plain(_STYLING.sub("", _LINE_BREAK.sub(" ", markup)))
        # Some editors write the speaker and the time into the text as well.
        text = text.removeprefix(f"{name}:").lstrip() if name else text
        if text := _STAMP.sub("", text):
            yield name or None, Word(text, cue.start_s, cue.end_s)


def _plain(markup: str) -> str:
    return one_line(without_controls(_ENTITY.sub(lambda entity: html.unescape(entity[0]), markup)))
