"""Carries a revision of minutes into their Markdown, part by part, around the user's edits."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from echo_notes.core.lines import Line
from echo_notes.core.strings import clock
from echo_notes.minutes.corrections import Replacement, replacements
from echo_notes.minutes.rendering import page_parts, people_of
from echo_notes.minutes.stored import Analysis
from echo_notes.vault.blocks import escape
from echo_notes.vault.transcript_file import TranscriptFile


class _Change(NamedTuple):
    pattern: re.Pattern[str]
    text: str
    corrections: tuple[Replacement, ...] = ()
    """For the words before the pattern."""


def redrawn(file: TranscriptFile, body: str, before: Analysis, after: Analysis) -> str:
    """The Markdown updated to `after`. A reworded line gets only corrections and its new ending."""
    old, new = page_parts(file, before.speakers), page_parts(file, after.speakers)
    people = old.people(people_of(before.speakers)), new.people(people_of(after.speakers))
    heads = [
        _change(f"^{re.escape(old.title(before.title))}$", new.title(after.title)),
        _change(f"{re.escape(people[0])}$", people[1]),
    ]
    claims, endings = list[_Change](), list[_Change]()
    for was, now, is_possible in _pairs(before, after):
        old_mark, new_mark = (old.reason, new.reason) if is_possible else (old.mark, new.mark)
        cited = _citations(was, before.speakers) + re.escape(old_mark(was))
        ending = new.citations(now) + new_mark(now)
        claims.append(_change(re.escape(old.claim(was)) + cited, new.claim(now) + ending))
        corrections = (
            own
            for said, today in zip(was.evidence, now.evidence, strict=True)
            for own in replacements(said.quote, today.quote)
            if own.changes_meaning
        )
        endings += [_Change(re.compile(cited), ending, tuple(corrections))] if was.evidence else []
        if was.topic and now.topic:
            heads.append(_change(f"^{re.escape(old.heading(was.topic))}$", new.heading(now.topic)))
            heads.append(_change(re.escape(old.lead(was.topic)), new.lead(now.topic)))
    rows = (_changed(row, heads) or row for row in body.split("\n"))
    return "\n".join(_changed(row, claims) or _changed(row, endings) or row for row in rows)


def _pairs(before: Analysis, after: Analysis) -> Iterator[tuple[Line, Line, bool]]:
    for old, new in zip(before.sections, after.sections, strict=True):
        yield from ((*pair, False) for pair in zip(old.lines, new.lines, strict=True))
        yield from ((*pair, True) for pair in zip(old.possible, new.possible, strict=True))


def _citations(line: Line, speakers: Mapping[str, str]) -> str:
    """A pattern for a line's citations by speaker and time, wherever their links lead."""
    each = []
    for said in line.evidence:
        name, time = escape(speakers.get(said.speaker_id or "", "")), clock(int(said.start_s))
        link = rf"(?:\[\[[^\[\]|]*\|{time}\]\]|\[{time}\]\([^()]*\)|{time})"
        each.append(f"(?:{re.escape(name)} )?{link}")
    return f" — {each[0]}(?:, (?:{'|'.join(each)}))*" if each else ""


def _change(pattern: str, text: str) -> _Change:
    return _Change(re.compile(pattern), text)


def _changed(row: str, changes: list[_Change]) -> str | None:
    """Apply the change that matches most of the row, as one line may be the start of another."""
    fitting = [(found, own) for own in changes if (found := own.pattern.search(row))]
    if not fitting:
        return None
    found, change = max(fitting, key=lambda pair: len(pair[0][0]))
    start = row[: found.start()]
    for correction in change.corrections:
        start = correction.in_markdown.applied(start)
    return start + change.text + row[found.end() :]
