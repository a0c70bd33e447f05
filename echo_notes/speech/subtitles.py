"""Parses WebVTT and SRT into phrases, with the speaker styles of Teams and Zoom."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from echo_notes.audio.formats import require_duration
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import join_lines, one_line, parse_clock
from echo_notes.core.transcript import PARAGRAPH_AIM_S, Phrase, Word, spread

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
_NAME_PREFIX = re.compile(
    r"(?:>> ?|- )?\[?([^:：。！？!?\[\]]{1,60}?)\]? ?(?::(?: |$|(?=[^ -~]))|：\s?)"
)
_WORD_TIME = re.compile(r"<[\d:.]{8,}><c>")
_LABELLED_SHARE = 0.8
_HEADINGS = re.compile(
    r"(?:note|decision|action(?: item)?|agenda|summary|question|risk|todo"
    r"|注意|决定|结论|问题|风险)s?",
    re.IGNORECASE,
)


@dataclass
class _Cue:
    start_s: float
    end_s: float
    lines: list[str] = field(default_factory=list)


def parse_subtitles(text: str) -> list[Phrase]:
    cues = sorted(_read_cues(text.replace("\ufeff", "")), key=lambda cue: cue.start_s)
    if _WORD_TIME.search(text):
        _unroll(cues)
    spoken = [voiced for cue in cues for voiced in _voices(cue)]
    if spoken and not any(name for name, _ in spoken):
        spoken = _named_by_prefix([word for _, word in spoken])
    if not spoken:
        raise EchoNotesError(
            "It holds no subtitle text: empty, or not WebVTT or SRT. Export it again."
        )
    require_duration(max(word.end_s for _, word in spoken))
    return [
        Phrase(
            words=spread(*word) if word.end_s - word.start_s > PARAGRAPH_AIM_S else (word,),
            speaker=name,
        )
        for name, word in spoken
    ]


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


def _unroll(cues: list[_Cue]) -> None:
    """Drop the lines that YouTube shows again, without word times, as they scroll up."""
    shown = ""
    for cue in filter(lambda cue: cue.lines, cues):
        repeated, shown = shown, _STYLING.sub("", cue.lines[-1])
        if cue.lines[0] == repeated:
            del cue.lines[0]


def _voices(cue: _Cue) -> Iterator[tuple[str | None, Word]]:
    parts = _VOICE.split(join_lines(cue.lines))
    for name, markup in zip(["", *parts[1::2]], parts[::2], strict=True):
        if text := _plain(_STYLING.sub("", markup)):
            yield _plain(name) or None, Word(text, cue.start_s, cue.end_s)


def _plain(markup: str) -> str:
    return one_line(_ENTITY.sub(lambda entity: html.unescape(entity[0]), markup))


def _named_by_prefix(cues: list[Word]) -> list[tuple[str | None, Word]]:
    """Read `Name: text`, if the file as a whole is written that way."""
    prefixes = _name_prefixes(cues)
    names = [prefix[1].strip() for prefix in prefixes if prefix]
    recurs = bool(prefixes[0]) and max(Counter(names).values()) > 1
    if len(names) * 2 <= len(cues) and not recurs:
        return [(None, cue) for cue in cues]
    # Zoom names every cue that it can. Others name a speaker only when the speaker changes.
    names_mark_changes = all(one != other for one, other in pairwise(names))
    spoken: list[tuple[str | None, Word]] = []
    name = None
    for cue, prefix in zip(cues, prefixes, strict=True):
        name = prefix[1].strip() if prefix else name if names_mark_changes else None
        if text := cue.text[prefix.end() if prefix else 0 :]:
            spoken.append((name, cue._replace(text=text)))
    return spoken


def _name_prefixes(cues: list[Word]) -> list[re.Match[str] | None]:
    found = [_NAME_PREFIX.match(cue.text) for cue in cues]
    found = [None if not each or _HEADINGS.fullmatch(each[1]) else each for each in found]
    likely = [each if each and _looks_like_name(each[1]) else None for each in found]
    # Where nearly every cue is labelled, a label is a name however it is written.
    is_labelled = any(likely) and sum(map(bool, found)) >= _LABELLED_SHARE * len(cues)
    return found if is_labelled else likely


def _looks_like_name(label: str) -> bool:
    words = label.split()
    return "，" not in label and len(words) <= 6 and sum(word.islower() for word in words) <= 2
