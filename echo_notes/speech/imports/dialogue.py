"""Parses transcripts in plain text: pasted, or from Otter, Teams, Feishu and Tencent Meeting."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from echo_notes.core.strings import join_lines, one_line, parse_clock
from echo_notes.core.transcript import Phrase, spread
from echo_notes.speech.imports.labels import is_personal_name, label_of, looks_like_name
from echo_notes.text.terms import word_count

_TIME = r"(?P<time>\d{1,3}(?:[:：]\d\d){1,2}(?:[.,]\d{1,3})?)"
_HALF = r"(?: ?(?P<half>[AaPp][Mm]))?"
_NAME = r"(?:\*\*)?(?P<name>[^\s*:：][^*:：]{0,59}?)(?:\*\*)?"
_LAYOUTS = [
    re.compile(layout)
    for layout in (
        rf"{_NAME} ?[(（\[]{_TIME}[)）\]](?:\*\*)?[:：]?\s*(?P<text>.*)",  # Tencent Meeting
        rf"[\[(]?{_TIME}{_HALF}[\])]?\s+{_NAME} ?[:：]\s*(?P<text>.*)",  # our own
        rf"\[{_NAME}\]\s+{_TIME}(?P<text>)",  # captions that Zoom has saved
        rf"{_NAME}\s+{_TIME}(?:(?:\s\s|\t)\s*(?P<text>.*))?",  # Otter, Teams, Feishu
    )
]
_NAMELESS = re.compile(rf"{_TIME}|\[{_TIME.replace('<time>', '<stamp>')}\] (?P<text>.*)")
_NO_NAME = re.compile(
    r"[•|。！？!?]$|\d{4}[-/.年]|\d{8}|, \d{4}|[上下]午$"
    r"| (?:at|by|to|from|until|till|around|about|before|after|is|was|of|for|and|or|say|like)$"
)
_NOTICE = re.compile(
    r"(?i)Transcribed by https://otter\.ai|.{1,60} (?:started|stopped) transcription"
    r"|.{1,60}已?(?:开始|停止)了?(?:听录|转录)"
)
_UNKNOWN = re.compile(r"(?i)unknown(?: speaker)?")
_ROUND_TIME = re.compile(r"(?:0?[1-9]|1\d|2[0-3])[:：][0-5][05]")
_NEW_ITEMS = 0.7
SECONDS_A_WORD = 0.4
SLOWEST_S_A_WORD = 0.75
_HALF_DAY_S = 12 * 3600
_TIME_OF_DAY_S = 5 * 3600
"""A transcript that starts later than this shows the time of day."""


class Turn(NamedTuple):
    name: str | None
    start_s: float | None
    lines: list[str]


class Dialogue(NamedTuple):
    turns: list[Turn]
    heading: str
    """What stands above the first turn, such as a title and a date."""

    @property
    def is_timed(self) -> bool:
        return self.turns[0].start_s is not None


def parse_dialogue(text: str) -> Dialogue | None:
    """Returns None if the text is not laid out as a conversation."""
    lines = [line.strip() for line in text.splitlines()]
    lines = [line for line in lines if line and not _NOTICE.fullmatch(one_line(line))]
    tried = (_timed_openings(lines, layout) for layout in _LAYOUTS)
    timed = max(tried, key=lambda own: len(own) + sum(bool(turn.name) for turn in own.values()))
    labelled = _labelled_openings(lines)
    openings = timed if 2 * len(timed) >= len(labelled) else labelled
    if not openings:
        return None
    first, turns = min(openings), list[Turn]()
    for number, line in enumerate(lines[first:], first):
        if number in openings:
            turns.append(openings[number])
        else:
            turns[-1].lines.append(line)
    heading, turns = "\n".join(lines[:first]), [turn for turn in turns if any(turn.lines)]
    spoken = sum(len(line) for turn in turns for line in turn.lines)
    is_dialogue = turns and len(heading) < max(600, spoken) and (len(turns) > 1 or not heading)
    return Dialogue(turns, heading) if is_dialogue else None


def phrases_of(dialogue: Dialogue) -> list[Phrase]:
    """Give each turn an end, and a start if it has none, by an ordinary pace of speech."""
    turns, phrases, end_s = dialogue.turns, [], 0.0
    zero_s = first_s if (first_s := turns[0].start_s or 0) > _TIME_OF_DAY_S else 0
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        text = join_lines(turn.lines)
        words = word_count(text) + 1
        start_s = end_s if turn.start_s is None else max(0, turn.start_s - zero_s)
        end_s = round(start_s + words * SECONDS_A_WORD, 3)
        if following and following.start_s and following.start_s - zero_s > start_s:
            end_s = min(following.start_s - zero_s, start_s + words * SLOWEST_S_A_WORD)
        phrases.append(Phrase(words=spread(text, start_s, end_s), speaker=turn.name))
    return phrases


def _timed_openings(lines: Sequence[str], layout: re.Pattern[str]) -> dict[int, Turn]:
    """Find the lines that open a turn in one layout, by their number."""
    found, written = {}, []
    for number, line in enumerate(lines):
        if match := layout.fullmatch(line):
            name, time = one_line(match["name"]), match["time"]
        elif match := _NAMELESS.fullmatch(line):
            name, time = None, match["time"] or match["stamp"]
        if match and not _NO_NAME.search(name or ""):
            start_s = _seconds(time.replace("：", ":"), match.groupdict().get("half"))
            found[number] = Turn(name, start_s, [match["text"] or ""])
            written.append(time)
    if _is_schedule([turn.name for turn in found.values()], written):
        return {}
    uses = Counter(turn.name for turn in found.values())
    named = {
        n: t for n, t in found.items() if not t.name or uses[t.name] > 1 or looks_like_name(t.name)
    }
    times, kept, before_s = [turn.start_s or 0 for turn in named.values()], {}, 0.0
    for place, (number, turn) in enumerate(named.items()):
        # A name that comes only once must be in order, since "Lunch 12:30" may be speech.
        is_in_order = before_s <= times[place] <= max(times[place + 1 : place + 3] or times[-1:])
        if is_in_order or (turn.name and uses[turn.name] > 1):
            kept[number] = turn._replace(name=None) if _UNKNOWN.fullmatch(turn.name or "") else turn
            before_s = times[place]
    return kept


def _is_schedule(names: Sequence[str | None], times: Sequence[str]) -> bool:
    """An agenda has round times of day, and unlike speakers, most of its items come only once."""
    named = list(filter(None, names))
    return all(map(_ROUND_TIME.fullmatch, times)) and len(set(named)) >= _NEW_ITEMS * len(named)


def _seconds(time: str, half_of_day: str | None) -> float:
    if not half_of_day:
        return parse_clock(time)
    since_twelve_s = parse_clock(time if time.count(":") > 1 else f"{time}:00") % _HALF_DAY_S
    return since_twelve_s + _HALF_DAY_S * (half_of_day.lower() == "pm")


def _labelled_openings(lines: Sequence[str]) -> dict[int, Turn]:
    found = {number: own for number, line in enumerate(lines) if (own := label_of(one_line(line)))}
    uses = Counter(name for name, _ in found.values())
    turns = {
        number: Turn(name, None, [text])
        for number, (name, text) in found.items()
        if is_personal_name(name) or (uses[name] > 1 and looks_like_name(name))
    }
    names = Counter(turn.name for turn in turns.values())
    # A list of settings or of terms has a new label on every line.
    are_sentences = all(turn.lines[0].endswith((*".!?。！？",)) for turn in turns.values())
    is_talk = len(names) < len(turns) or (
        len(turns) == len(lines) and (len(lines) <= 6 or are_sentences)
    )
    return turns if is_talk and len(turns) > 1 and len(turns) >= len(lines) / 10 else {}
