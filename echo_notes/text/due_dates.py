"""Finds a spoken deadline, and the day that it means, counted from the day of the recording."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

from echo_notes.core.lines import Line
from echo_notes.text.figures import figures
from echo_notes.text.lexicon import fold
from echo_notes.text.number_words import (
    CHINESE_NUMERAL,
    CHINESE_WEEKDAY,
    MONTH,
    WEEKDAYS,
    month_number,
)
from echo_notes.text.speech_acts import find_affirmed

_WEEKDAY = re.compile(f"({'|'.join(WEEKDAYS)})|{CHINESE_WEEKDAY}")
_DAY_NUMBERS = {name: at for days in (WEEKDAYS, "一二三四五六日") for at, name in enumerate(days)}
_DAY_NUMBERS["天"] = 6
_DAYS_AHEAD = {
    "后天": 2,
    "tomorrow|明[天晚早]": 1,
    "today|tonight|this (morning|afternoon|evening)|eod|(end|close) of (the )?(day|business)"
    "|今[天晚]": 0,
}
_CLOCK = re.compile(rf"\d+:\d\d|\d+ ?(?:[ap]\.?m|o'clock)|(?:\d|{CHINESE_NUMERAL})+ ?点")
_SPAN = re.compile(
    r"(?:within|in) (?:the next )?(\S+) (day|week)s?$|^(.+?) ?个?(天|周|星期)[之以]?内"
)
_CHINESE_DATE = re.compile(r"(?:(下个?|本|.+?) ?月)? ?(.+?) ?[日号]")


def spoken_deadline(text: str) -> str | None:
    """The words that name a deadline. "By Friday" wins over a day that is only mentioned."""
    found = (match for cue in ("deadline", "time") for match in find_affirmed(cue, text))
    return next((text[match.start() : match.end()] for match in found), None)


def with_due(line: Line, said: str | None, recorded_at: str | None) -> Line:
    day = due_date(said, date.fromisoformat(recorded_at[:10])) if said and recorded_at else None
    return line.model_copy(update={"due": said, "due_date": day and day.isoformat()})


def due_date(said: str, today: date) -> date | None:
    """The day that a deadline means. None if it names no one day, or people would disagree."""
    text = _CLOCK.sub("", fold(said)).strip()
    with suppress(ValueError, OverflowError):
        if iso := re.search(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(iso[0])
        return (
            _of_month(text, today)
            or _weekday(text, today)
            or _after_span(text, today)
            or _end_of_period(text, today)
            or _near_day(text, today)
        )
    return None


def _number(text: str) -> int | None:
    if text in ("a", "an"):
        return 1
    found = [own for own in figures(text, generous=True) if isinstance(own, Decimal) and own < 100]
    return int(max(found)) if found else None


def _of_month(text: str, today: date) -> date | None:
    month: int | None = None
    if named := re.search(rf"{MONTH}(?![a-z])", text):
        month, day = month_number(named["month"]), _number(text)
    elif chinese := _CHINESE_DATE.match(_WEEKDAY.sub("", text)):
        relative = {"下": today.month % 12 + 1, "本": today.month}
        month = (chinese[1] and (relative.get(chinese[1][0]) or _number(chinese[1]))) or None
        day = _number(chinese[2])
    else:
        day = _number(text) if re.search(r"the \S+(st|nd|rd|th)$", text) else None
    if not day or "工作日" in text:
        return None
    if month is None:
        month = today.month if day >= today.day else today.month % 12 + 1
    return date(today.year + ((month, day) < (today.month, today.day)), month, day)


def _weekday(text: str, today: date) -> date | None:
    if not (named := _WEEKDAY.search(text)):
        return None
    ahead, before = _DAY_NUMBERS[named[1] or named[2]] - today.weekday(), text[: named.start()]
    if weeks := re.search("(下+)个?$", before):
        return today + timedelta(ahead + 7 * len(weeks[1]))
    # On a Monday, "next Friday" is in four days to some and in eleven to others.
    if before.endswith("next "):
        return today + timedelta(ahead + 7) if ahead <= 0 else None
    return today + timedelta(ahead % 7) if ahead else None


def _after_span(text: str, today: date) -> date | None:
    if (span := _SPAN.search(text)) and (count := _number(span[1] or span[3])):
        return today + timedelta(count * (1 if (span[2] or span[4]) in ("day", "天") else 7))
    return None


def _end_of_period(text: str, today: date) -> date | None:
    if re.search("end of (the |this )?month|^(本|这个?)?月底", text):
        return today.replace(day=calendar.monthrange(today.year, today.month)[1])
    if re.search("end of (the |this )?week|eow", text) and today.weekday() <= calendar.FRIDAY:
        return today + timedelta(calendar.FRIDAY - today.weekday())
    return None


def _near_day(text: str, today: date) -> date | None:
    ahead = (days for words, days in _DAYS_AHEAD.items() if re.search(words, text))
    return next((today + timedelta(days) for days in ahead), None)
