"""The vault's recordings as a list, read from the index."""

import posixpath
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime
from typing import Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel

from echo_notes.audio.formats import is_text, is_video
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import fingerprint
from echo_notes.engine.failures import read_failures
from echo_notes.search.keywords import folded
from echo_notes.search.store import Index
from echo_notes.vault.dates import find_date
from echo_notes.vault.finding import originals_first
from echo_notes.vault.forgotten import forgotten_codes
from echo_notes.vault.platform_names import (
    is_from_zoom,
    is_zoom_folder,
    meeting_key,
    platform_title,
)
from echo_notes.vault.recording import content_id, with_same_content
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.turns import is_numbered

State = Literal["new", "transcribing", "transcribed", "done", "failed", "cancelled"]
"""`new` has no transcript, and `transcribed` no minutes."""
PAGE_SIZE = 50
_TRANSCRIPTS = """SELECT transcript, title, date, time, recording, duration_s, speakers, state,
    recording_id, people, project FROM files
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
    people: list[str] = []
    """Those who are named as attending."""
    project: str | None = None
    error: str | None = None
    """Why its last run failed."""

    @property
    def month(self) -> str:
        return self.date[:7]


class LibraryQuery(NamedTuple):
    words: str = ""
    """All of them are in the title, the project or the recording's path."""
    speaker: str = ""
    state: str = ""
    since: date = date.min
    until: date = date.max
    page: int = 1
    project: str = ""


class LibraryPage(NamedTuple):
    shown: list[ListedMeeting]
    matching: int
    total: int
    speakers: list[str]
    """All who have a name."""
    projects: list[str]


def meetings(
    index: Index, withholds_private: bool, since: date, until: date
) -> list[ListedMeeting]:
    """List the transcripts between two days, newest first."""
    return list(map(_meeting, _transcripts(index, withholds_private, since, until)))


def library(index: Index, wanted: LibraryQuery) -> LibraryPage:
    rows = _transcripts(index, False, date.min, date.max)
    rows += [_new(index, path) for path in _without_transcript(index, rows)]
    _mark_failures(index, rows)
    rows.sort(key=lambda row: (row["date"], row["time"]), reverse=True)
    words, since, until = folded(wanted.words).split(), str(wanted.since), str(wanted.until)
    matching = [
        row
        for row in rows
        if since <= row["date"] <= until and wanted.state in ("", row["state"])
        if not wanted.speaker or wanted.speaker in _names(row)
        if wanted.project in ("", row["project"])
        if all(
            word in folded(f"{row['title']} {row['project'] or ''} {row['recording']}")
            for word in words
        )
    ]
    names = {name for row in rows for name in _names(row)}
    start = (wanted.page - 1) * PAGE_SIZE
    return LibraryPage(
        shown=list(map(_meeting, matching[start : start + PAGE_SIZE])),
        matching=len(matching),
        total=len(rows),
        speakers=sorted((name for name in names if not is_numbered(name)), key=str.casefold),
        projects=sorted({row["project"] for row in rows} - {None}, key=str.casefold),
    )


def _meeting(row: dict[str, Any]) -> ListedMeeting:
    return ListedMeeting(**row | {key: row[key].splitlines() for key in ("speakers", "people")})


def _names(row: dict[str, Any]) -> list[str]:
    return [*row["speakers"].splitlines(), *row["people"].splitlines()]


def _mark_failures(index: Index, rows: list[dict[str, Any]]) -> None:
    failures = read_failures(index.vault.id)
    for row in rows if failures else ():
        own = (failures.get(row[key] or "") for key in ("recording", "transcript"))
        if failure := next((failure for failure in own if failure and failure.error), None):
            row |= {"state": failure.state, "error": failure.error}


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
    unnamed = [path for path in unnamed if named.isdisjoint(with_same_content(vault, [path]))]
    # One row stands for the audio, the video and the subtitles of one meeting.
    meetings = defaultdict[str, list[str]](list)
    for path in [*named, *sorted(unnamed, key=lambda own: (is_text(own), is_video(own), own))]:
        meetings[meeting_key(path)].append(path)
    of = {row["recording"]: row["transcript"] for row in transcripts}

    def is_part(path: str, first: str) -> bool:
        if first in named and is_text(path) and first in of:
            return path in TranscriptFile(vault, of[first]).companions()
        is_twin = is_video(path) and is_from_zoom(path) and not is_text(first)
        return is_twin or (
            is_text(path)
            and first not in named
            and posixpath.dirname(path) == posixpath.dirname(first)
        )

    new = [
        path
        for own in meetings.values()
        for place, path in enumerate(own)
        if path not in named and not any(is_part(path, first) for first in own[:place])
    ]
    return sorted(_not_forgotten(index, new))


def _not_forgotten(index: Index, paths: list[str]) -> list[str]:
    """Leave out what the user has removed. The index keeps the ids, since hashing is slow."""
    if not (codes := forgotten_codes(index.vault)):
        return paths
    known, ids = orjson.loads(index.get("ids") or "{}"), {}
    for path in paths:
        status = index.vault.path(path).lstat()
        key = fingerprint(path, status.st_size, status.st_mtime_ns)
        ids[path] = key, known.get(key) or fingerprint(content_id(index.vault, path))
    if dict(ids.values()) != known:
        with index.db:
            index.set("ids", orjson.dumps(dict(ids.values())).decode())
    return [path for path in paths if ids[path][1] not in codes]


def _new(index: Index, path: str) -> dict[str, Any]:
    title = posixpath.splitext(posixpath.basename(path))[0]
    changed = datetime.fromtimestamp(index.vault.path(path).lstat().st_mtime)
    folder = posixpath.basename(posixpath.dirname(path))
    moment = find_date(folder if is_zoom_folder(folder) else title) or changed.isoformat()
    known = {
        "title": platform_title(path) or title,
        "people": "",
        "project": None,
        "date": moment[:10],
        "time": moment[11:16],
        "recording": path,
    }
    return known | {"transcript": "", "duration_s": None, "speakers": "", "state": "new"}
