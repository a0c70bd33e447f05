"""The series that a meeting's title names. It is only a hint at the meeting's project."""

import re

from echo_notes.core.strings import one_line

_DATE_OR_TIME = re.compile(
    r"(?:GMT)?\d{4}[-_./年]?\d\d?[-_./月]?\d\d?日?"
    r"(?:[-_ T]?(?:at )?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?)?"
)
_SESSION = re.compile(r"(?i)(?<=\d{3})[a-z]$|\s*(?:[ (#]#?|part |week |第)\d{1,3}[)次期]?$")
_KIND = re.compile(
    r"(?i)(?<![^\W_])(?:project|(?:bi-?)?weekly|daily|monthly|quarterly|q[1-4]|sync|stand-?up"
    r"|meeting|call|review|planning|kick-?off|retro(?:spective)?|check-in|catch-?up|update|status"
    r"|design|sprint|team|demo|workshop|session|notes|minutes|1[:-]1|1on1"
    r"|recording|transcript|memo|audio|video|voice|new|untitled|zoom|the)(?![^\W_])"
    r"|项目|(?:设计|需求|技术|方案)?评审会?|[周例晨早月]+会|会议|同步会?|启动会|复盘会?|讨论会?|新?录音"
)
_SEPARATOR = re.compile(r"\s[-–—|/]\s|[:：|]|\swith\s")
_EDGES = " -_,.()[]"


def series_name(title: str) -> str:
    """Return Atlas for "2026-03-09 Atlas design review", and "" for a title that names nothing."""
    parts = (own for part in _KIND.split(_bare(title)) for own in _SEPARATOR.split(f"{part} "))
    names = (one_line(part.replace("_", " ")).strip(_EDGES) for part in parts)
    return next((name for name in names if sum(map(str.isalpha, name)) > 1), "")


def names_a_kind(title: str) -> bool:
    """Whether a title says what kind of meeting it is, as "Atlas weekly" does."""
    return bool(_KIND.search(title))


def _bare(title: str) -> str:
    return _SESSION.sub("", one_line(_DATE_OR_TIME.sub(" ", title)).strip(" -_,."))
