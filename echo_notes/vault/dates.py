"""Finds dates in file names, tags and notes, and from them when a recording was made."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

from echo_notes.core.progress import report
from echo_notes.core.writer import read_text
from echo_notes.text.number_words import MONTH, month_number
from echo_notes.vault.platform_names import is_zoom_folder
from echo_notes.vault.properties import read_properties

YEAR = r"(?P<year>(?:19[7-9]|20\d)\d)"
_DAY = r"(?P<day>\d\d?)"
_TIME = (
    r"(?:(?:[ _T,-]{0,3}|\sat\s)(?:(?P<half>[上下]午|早上|晚上|凌晨) ?)?"
    r"(?!20\d\d[-_./](?:0?[1-9]|1[0-2])[-_./]\d)"  # the last day of a range
    r"(?P<hour>\d\d|\d(?=\D))[:._h时点 -]?(?P<minute>[0-5]\d)"
    r"(?:(?!-\d\d:\d\d)[:._m分 -]?(?P<second>[0-5]\d)(?:[.,]\d+|-\d{3}(?=Z)|\d{3})?)?(?!\d)"
    r"(?:\s?(?P<meridiem>[ap])\.?m(?![a-z]))?"
    r"(?:\s?(?P<zone>(?:(?<=\d)Z|UTC|GMT)(?![a-z+]|-\d\d?(?::\d\d)?(?![\w.]))|[+-]\d\d:?\d\d(?![:\d])))?)?(?!\d)"
)
# After any other time, a minus sign leads to the end of a meeting or to a file's number.
_MACHINE_TIME = re.compile(r"T\d\d:\d\d|\d:\d\d:\d\d")
_FORMS = [
    re.compile(rf"(?P<gmt>GMT)?(?<!\d){form}{_TIME}", re.IGNORECASE)
    for form in (
        rf"{YEAR}(?:[-_./]| ?年 ?| )(?P<month>\d\d?)(?:[-_./]| ?月 ?| ){_DAY}(?: ?[日号])?",
        rf"{YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"{MONTH}[ _-]{_DAY}(?:st|nd|rd|th)?,?[ _-]{YEAR}",
        rf"{_DAY}(?:st|nd|rd|th|\.)?(?: of)?[ _-]?{MONTH},?[ _-]?{YEAR}",
        rf"(?P<first>\d\d?)[-_./](?P<next>\d\d?)[-_./]{YEAR}",
    )
]
# Dictaphones write the year with two digits.
_RECORDER_NAME = re.compile(r"^([12]\d(?:0[1-9]|1[0-2])[0-3]\d_[0-2]\d[0-5]\d)(?:_\d+)?(?!\d)")
_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date", "date_recorded")


def recorded_at(
    recording: Path, tags: Mapping[str, str], note: Path | None, stated: str = ""
) -> str:
    """When it was made: by its name, a `stated` date, its tags, its note or the file's time."""
    found = (find_date(text) for text in _clues(recording, tags, note, stated))
    modified = datetime.fromtimestamp(int(recording.stat().st_mtime)).astimezone()
    return next(filter(None, found), modified.isoformat())


def find_date(text: str) -> str | None:
    """The first date in `text` as ISO 8601, with the time and its offset if a time is given."""
    for match in date_matches(_RECORDER_NAME.sub(r"20\1", unicodedata.normalize("NFKC", text))):
        # Devices with an unset clock write the first day of 1970.
        if (day := read_day(match)) and day > date(1970, 1, 2):
            return _moment(day, match).isoformat()
    return None


def date_matches(text: str) -> Iterator[re.Match[str]]:
    """The real dates with a year, a month and a day, from left to right."""
    end = 0
    matches = (match for form in _FORMS for match in form.finditer(text))
    for match in sorted(matches, key=lambda match: match.start()):
        # In 13.04.2026 10.11, the year and the time look like a second date.
        if match.start() >= end and _possible_days(match):
            end = match.end()
            yield match


def _clues(
    recording: Path, tags: Mapping[str, str], note: Path | None, stated: str
) -> Iterator[str]:
    if is_zoom_folder(recording.parent.name):
        yield recording.parent.name
    yield from (recording.stem, stated)
    yield from (tags.get(tag, "") for tag in _TAGS)
    if note:
        properties = read_properties(read_text(note))
        yield from (str(properties.get(key, "")) for key in ("recorded_at", "date"))
        yield note.stem
        yield str(properties.get("created", ""))


def read_day(match: re.Match[str]) -> date | None:
    """The day of one of `date_matches`. None, with a notice, if day and month could be swapped."""
    day, *others = _possible_days(match)
    if others:
        report(
            f"The date {match[0]} could be day-month or month-day, so it is not used. "
            "Write it as YYYY-MM-DD, or set recorded_at in the transcript."
        )
    return None if others else day


def _possible_days(match: re.Match[str]) -> set[date]:
    if "first" in match.re.groupindex:
        readings = [(match["first"], match["next"]), (match["next"], match["first"])]
    else:
        readings = [(match["month"], match["day"])]
    days = set()
    for month, day in readings:
        with suppress(ValueError):
            days.add(date(int(match["year"]), month_number(month), int(day)))
    return days


def _moment(day: date, match: re.Match[str]) -> date | datetime:
    if not match["hour"] or (hour := int(match["hour"])) > 23:
        return day
    if half := (match["meridiem"] or match["half"] or "").lower():
        hour = hour % 12 + (12 if half in ("p", "下午", "晚上") else 0)
    time = f"{hour:02}:{match['minute']}:{match['second'] or '00'}"
    zone = re.sub("UTC|GMT", "Z", (match["zone"] or "").upper())
    if zone.startswith("-") and not _MACHINE_TIME.search(match[0]):
        zone = ""
    try:
        moment = datetime.fromisoformat(f"{day}T{time}{zone}")
    except ValueError:
        return day
    if match["gmt"]:  # Zoom
        moment = moment.replace(tzinfo=UTC)
    return moment if moment.utcoffset() else moment.astimezone()
