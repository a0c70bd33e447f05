"""The stretch of time that a question or an option names."""

import calendar
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from echo_notes.core.errors import UsageError
from echo_notes.text.number_words import CHINESE_DIGITS, CHINESE_SCALES, MONTH, month_number
from echo_notes.vault.dates import YEAR, date_matches, read_day

_CHINESE = CHINESE_DIGITS | CHINESE_SCALES
_AS_OF = re.compile(r"(?:\b(?:as of|as at)(?: the end of)?|截至|截止到?)\s*$", re.IGNORECASE)
_BOUND = re.compile(r"\b(before|until|till|after|since)\s*$", re.IGNORECASE)
_CHINESE_BOUND = re.compile("[之以](前|后|来)")
_PREPOSITION = r"(?:(?<=\bin )|(?<=\bof )|(?<=\bat )|(?<=since )|(?<=until )|(?<=during ))"
_PREPOSITION += r"|(?<=before )|(?<=after )|(?<=\blast )|(?<=\bfrom )|^(?=\S+$)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_AGO = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1, "前天": 2}


class Period(NamedTuple):
    first: date
    last: date


class PeriodMention(NamedTuple):
    """A period in a text."""

    period: Period
    is_as_of: bool
    start: int
    end: int


def find_period(text: str, today: date) -> PeriodMention | None:
    """Find the period that NFKC text names. Without a year, it is the latest up to `today`."""
    for match, period in _periods(text, today):
        before, after = text[: match.start()], text[match.end() :]
        if as_of := _AS_OF.search(before):
            return PeriodMention(period, True, as_of.start(), match.end())
        bound = _BOUND.search(before) or _CHINESE_BOUND.match(after)
        return PeriodMention(
            _bounded(period, bound[1].lower() if bound else ""), False, *match.span()
        )
    return None


def read_period(given: str) -> Period:
    if not (named := find_period(unicodedata.normalize("NFKC", given).strip(), date.today())):
        raise UsageError(f"{given}: Not a date. Write it as YYYY-MM-DD, or a month as YYYY-MM.")
    if re.search(r"\d", given[named.end :]) and named.period.first != named.period.last:
        raise UsageError(f"{given}: There is no such day. Write it as YYYY-MM-DD.")
    return named.period


def read_days(since: str | None, until: str | None) -> Period:
    first = read_period(since).first if since else date.min
    last = read_period(until).last if until else date.max
    if first > last:
        raise UsageError(f"The dates are reversed: {first} is after {last}. Swap them.")
    return Period(first, last)


def in_order(since: str, until: str) -> tuple[str, str]:
    """Swap two dates that a form has the wrong way round."""
    is_reversed = since and until and read_period(since).first > read_period(until).last
    return (until, since) if is_reversed else (since, until)


_Reader = Callable[[re.Match[str], date], Period]


def _bounded(period: Period, word: str) -> Period:
    (first, last), day = period, timedelta(1)
    if word in ("before", "前", "until", "till"):
        return Period(date.min, first - day if word in ("before", "前") else last)
    return Period(last + day if word in ("after", "后") else first, date.max) if word else period


def _periods(text: str, today: date) -> Iterator[tuple[re.Match[str], Period]]:
    """Yield the whole dates, and then the first match of each other form."""
    yield from ((m, Period(day, day)) for m in date_matches(text) if (day := read_day(m)))
    for form, read in _FORMS:
        if match := form.search(text):
            with suppress(ValueError):
                yield match, read(match, today)


def _month(year: int, month: int) -> Period:
    return Period(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))


def _in_calendar(match: re.Match[str], today: date) -> Period:
    parts = match.groupdict()
    year = int(parts.get("year") or (today.year - 1 if parts.get("last") else today.year))
    if not (name := parts.get("month")):
        return Period(date(year, 1, 1), date(year, 12, 31))
    month = sum(_CHINESE.get(character, 0) for character in name) or month_number(name)
    day = int(parts.get("day") or 0)
    if not (parts.get("year") or parts.get("last")) and (month, day) > (today.month, today.day):
        year -= 1
    return Period(*[date(year, month, day)] * 2) if day else _month(year, month)


def _days_ago(match: re.Match[str], today: date) -> Period:
    return Period(*[today - timedelta(_AGO[match[0].lower()])] * 2)


def _relative(match: re.Match[str], today: date) -> Period:
    back, unit = 1 if match[1].lower() in ("last", "上", "去") else 0, match[2].lower()
    if unit in ("year", "年"):
        return Period(date(today.year - back, 1, 1), date(today.year - back, 12, 31))
    if unit in ("month", "月"):
        inside = today.replace(day=1) - timedelta(back)
        return _month(inside.year, inside.month)
    monday = today - timedelta(today.weekday() + 7 * back)
    return Period(monday, monday + timedelta(6))


_NUMBER = r"(?<!\d)\d\d?|十[一二]?|[一二三四五六七八九]"
_FORMS: list[tuple[re.Pattern[str], _Reader]] = [
    (re.compile(form, re.IGNORECASE), read)
    for form, read in (
        (rf"{MONTH},? (?:of )?{YEAR}(?!\d)", _in_calendar),
        (rf"(?<!\d){YEAR}[-/.](?P<month>\d\d?)(?![\d])", _in_calendar),
        (
            rf"(?:{YEAR} ?年 ?|(?P<last>去年)|今年)?(?P<month>{_NUMBER}) ?月份?"
            r"(?:(?P<day>\d\d?)[日号])?",
            _in_calendar,
        ),
        (rf"{MONTH} {_DAY}\b", _in_calendar),
        (rf"\b{_DAY} (?:of )?{MONTH}(?![a-z])", _in_calendar),
        (rf"(?:{_PREPOSITION}){MONTH}(?![a-z])", _in_calendar),
        (r"\b(?:today|yesterday)\b|[今昨前]天", _days_ago),
        (r"\b(last|this) (week|month|year)\b", _relative),
        ("([上本这去今])个?(周|星期|月|年)", _relative),
        (rf"(?:{_PREPOSITION}){YEAR}(?![\d-])", _in_calendar),
        (f"{YEAR}年", _in_calendar),
    )
]
