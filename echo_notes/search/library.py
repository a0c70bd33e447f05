"""The vault's recordings as a list, read from the index."""

import posixpath
from contextlib import suppress
from datetime import date, datetime
from typing import Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.search.keywords import folded
from echo_notes.search.store import Index
from echo_notes.vault.dates import find_date
from echo_notes.vault.finding import originals_first
from echo_notes.vault.recording import with_same_content
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.turns import is_numbered

State = Literal["new", "transcribing", "transcribed", "done", "failed"]
"""`new` has no transcript, and `transcribed` no minutes."""
PAGE_SIZE = 50
_TRANSCRIPTS = """SELECT transcript, title, date, time, recording, duration_s, speakers, state,
    recording_id FROM files
    WHERE kind = 'transcript' AND NOT (private AND ?) AND date BETWEEN ? AND ?
    ORDER BY date DESC, time DESC, path DESC"""


class ListedMeeting(BaseModel):
    transcript: str
    """Empty for a recording that is `new`."""
    title: str
    date: str
    time: str
    recording: str | None
    duration_s: float | None
    speakers: list[str]
    state: State

    @property
    def month(self) -> str:
        return self.date[:7]


class LibraryQuery(NamedTuple):
    words: str = ""
    """All of them are in the title or in the recording's path."""
    speaker: str = ""
    state: str = ""
    since: date = date.min
    until: date = date.max
    page: int = 1


class LibraryPage(NamedTuple):
    shown: list[ListedMeeting]
    matching: int
    total: int
    speakers: list[str]
    """All who have a name."""


def meetings(
    index: Index, withholds_private: bool, since: date, until: date
) -> list[ListedMeeting]:
    """List the transcripts between two days, newest first."""
    return list(map(_meeting, _transcripts(index, withholds_private, since, until)))


def library(index: Index, wanted: LibraryQuery) -> LibraryPage:
    rows = _transcripts(index, False, date.min, date.max)
    rows += [_new(index, path) for path in _without_transcript(index, rows)]
    rows.sort(key=lambda row: (row["date"], row["time"]), reverse=True)
    words, since, until = folded(wanted.words).split(), str(wanted.since), str(wanted.until)
    matching = [
        row
        for row in rows
        if since <= row["date"] <= until and wanted.state in ("", row["state"])
        if not wanted.speaker or wanted.speaker in row["speakers"].split("\n")
        if all(word in folded(f"{row['title']} {row['recording']}") for word in words)
    ]
    names = {name for own in {row["speakers"] for row in rows} for name in own.splitlines()}
    start = (wanted.page - 1) * PAGE_SIZE
    return LibraryPage(
        shown=list(map(_meeting, matching[start : start + PAGE_SIZE])),
        matching=len(matching),
        total=len(rows),
        speakers=sorted((name for name in names if not is_numbered(name)), key=str.casefold),
    )


def _meeting(row: dict[str, Any]) -> ListedMeeting:
    return ListedMeeting(**row | {"speakers": row["speakers"].splitlines()})


def _transcripts(
    index: Index, withholds_private: bool, since: date, until: date
) -> list[dict[str, Any]]:
    """Read the transcripts' rows. Of a transcript and its copies, only the original is kept."""
    rows = index.rows(_TRANSCRIPTS, withholds_private, str(since), str(until))
    copies_first = sorted(rows, key=lambda row: originals_first(row["transcript"]), reverse=True)
    kept = {row["recording_id"] or row["transcript"]: row["transcript"] for row in copies_first}
    originals = set(kept.values())
    return [row for row in rows if row["transcript"] in originals]


def _without_transcript(index: Index, transcripts: list[dict[str, Any]]) -> list[str]:
    """Find recordings with no transcript, by content, since a file may be renamed or copied."""
    vault, files = index.vault, set(orjson.loads(index.get("recordings") or "[]"))
    named = {row["recording"] for row in transcripts if row["recording"]}
    for row in transcripts if files - named else ():
        if row["recording"] and row["recording"] not in files:
            with suppress(EchoNotesError, OSError):
                named.add(TranscriptFile(vault, row["transcript"]).recording_path())
    moved = set(map(posixpath.basename, named - files))
    unnamed = [path for path in files - named if posixpath.basename(path) not in moved]
    return sorted(path for path in unnamed if named.isdisjoint(with_same_content(vault, [path])))


def _new(index: Index, path: str) -> dict[str, Any]:
    title = posixpath.splitext(posixpath.basename(path))[0]
    changed = datetime.fromtimestamp(index.vault.path(path).lstat().st_mtime)
    moment = find_date(title) or changed.isoformat()
    known = {"title": title, "date": moment[:10], "time": moment[11:16], "recording": path}
    return known | {"transcript": "", "duration_s": None, "speakers": "", "state": "new"}
