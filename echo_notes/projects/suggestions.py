"""Suggests a project for meetings that have none, from their series, content and people."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.memory.extract.builtin.subjects import is_name
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.series import names_a_kind, series_name
from echo_notes.memory.store.subjects import is_unnamed, mentions
from echo_notes.search.focus import Records
from echo_notes.search.keywords import phrase
from echo_notes.search.library import ListedMeeting
from echo_notes.search.store import Index
from echo_notes.vault.details import MINUTES_TITLE
from echo_notes.vault.finding import title_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile

Reason = Literal["title", "series", "content", "people"]
MOST_MEETINGS = 300
_LEAST_MENTIONS, _LEAST_SHARED_PEOPLE, _MOST_READ = 2, 2, 8
_SPEECH = "FROM passages p JOIN files f ON f.id = p.file WHERE p.kind = 'transcript'"
_MENTIONS = f"""SELECT f.path, count(*) {_SPEECH}
    AND p.id IN (SELECT rowid FROM words WHERE words MATCH ?) GROUP BY f.path"""
_PROPER_NOUN = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}\b(?!['’])")


class ProjectSuggestion(BaseModel):
    project: str
    """Empty if the meetings seem to belong together, and nothing names their project."""
    reasons: list[Reason]
    meetings: list[ListedMeeting]
    """Newest first."""


@dataclass(eq=False)
class _Meeting:
    listed: ListedMeeting
    titles: list[str]
    people: set[str]
    project: str | None
    reason: Reason | None = None

    @property
    def series(self) -> str:
        return next(filter(None, map(series_name, self.titles)), "")


def suggest_projects(index: Index, records: Records) -> list[ProjectSuggestion]:
    """Group the latest meetings that lack a project by the project that they seem to be of."""
    filed = [
        _meeting(records, own, [title_of(own.transcript), own.title])
        for own in records.meetings
        if own.project
    ]
    unfiled = [
        _meeting(records, own, titles)
        for own in [own for own in records.meetings if not own.project][:MOST_MEETINGS]
        if (titles := given_titles(index.vault, own))
    ]
    names, people = records.names("project"), records.names("person")
    _by_title(unfiled, names)
    _by_series(unfiled, filed, people)
    names |= {normal_name(own.project): own.project for own in unfiled if own.project}
    _by_content(index, unfiled, names)
    _by_people(unfiled, [own for own in [*filed, *unfiled] if own.project])
    groups = defaultdict[str, list[_Meeting]](list)
    for meeting in unfiled:
        groups[normal_name(meeting.project or "")].append(meeting)
    rest = groups.pop("", [])
    found = [_suggestion(group[0].project or "", group) for group in groups.values()]
    found += [_suggestion(_proper_noun(index, own, people), own) for own in _same_people(rest)]
    return sorted(found, key=lambda own: (own.meetings[0].date, own.project), reverse=True)


def given_titles(vault: Vault, meeting: ListedMeeting) -> list[str]:
    """Return the titles that a person gave a meeting, or none if they said it has no project."""
    with suppress(EchoNotesError, OSError):
        properties = TranscriptFile(vault, meeting.transcript).properties()
        given = [] if meeting.title == properties.get(MINUTES_TITLE) else [meeting.title]
        return (
            [] if properties.get("project") is not None else [*given, title_of(meeting.transcript)]
        )
    return []


def _meeting(records: Records, listed: ListedMeeting, titles: list[str]) -> _Meeting:
    named = (name for name in [*listed.people, *listed.speakers] if not is_unnamed(name))
    people = {normal_name(records.preferred("person", name)) for name in named}
    project = listed.project and records.preferred("project", listed.project)
    return _Meeting(listed, titles, people, project)


def _by_title(unfiled: list[_Meeting], names: dict[str, str]) -> None:
    for meeting in unfiled:
        named = [key for key in names if mentions(normal_name(" ".join(meeting.titles)), key)]
        if named:
            meeting.project, meeting.reason = names[max(sorted(named), key=len)], "title"


def _by_series(unfiled: list[_Meeting], filed: list[_Meeting], people: dict[str, str]) -> None:
    """Follow the other meetings of a series, or else name a project after the series."""
    projects = defaultdict[str, list[str]](list)
    for meeting in filed:
        for series in set(map(series_name, meeting.titles)) - {""}:
            projects[normal_name(series)].append(meeting.project or "")
    first_names = {name.partition(" ")[0] for name in people}
    left = [own for own in unfiled if not own.project]
    series_of = {own: normal_name(own.series) for own in left}
    spelled = {key: own.series for own, key in series_of.items() if key}
    # "Atlas pricing" is of the series Atlas, if there is one.
    roots = {key: min((own for own in spelled if _begins(key, own)), key=len) for key in spelled}
    sizes = Counter(roots.get(key) for key in series_of.values())
    for meeting, key in series_of.items():
        if not (root := roots.get(key)):
            continue
        if project := _commonest(projects[key] or projects[root]):
            meeting.project, meeting.reason = project, "series"
        elif root not in people and root not in first_names:
            is_named = names_a_kind(meeting.titles[0]) and root.count(" ") < 2
            if sizes[root] > 1 or is_named:
                meeting.project, meeting.reason = spelled[root], "series"


def _by_content(index: Index, unfiled: list[_Meeting], names: dict[str, str]) -> None:
    left = {own.listed.transcript: own for own in unfiled if not own.project}
    said = defaultdict[str, Counter[str]](Counter)
    for spelling, name in names.items() if left else ():
        for path, count in index.db.execute(_MENTIONS, (f"body: {phrase(spelling)}",)):
            said[path][name] += count
    for path in left.keys() & said.keys():
        (name, most), (_, second) = [*said[path].most_common(2), ("", 0)][:2]
        if most >= max(_LEAST_MENTIONS, 2 * second):
            left[path].project, left[path].reason = name, "content"


def _by_people(unfiled: list[_Meeting], known: list[_Meeting]) -> None:
    """Suggest the one project in which much the same people have met."""
    for meeting in (own for own in unfiled if not own.project):
        projects = {own.project for own in known if _share_people(meeting, own)}
        if len(projects) == 1:
            meeting.project, meeting.reason = projects.pop(), "people"


def _same_people(rest: list[_Meeting]) -> list[list[_Meeting]]:
    groups: list[list[_Meeting]] = []
    for meeting in rest:
        near = (own for own in groups if any(_share_people(meeting, other) for other in own))
        if group := next(near, None):
            group.append(meeting)
        else:
            groups.append([meeting])
    return [group for group in groups if len(group) > 1]


def _proper_noun(index: Index, group: list[_Meeting], people: dict[str, str]) -> str:
    """Return the name that these meetings all keep returning to, if it is no person's."""
    query, counts = f"SELECT plain {_SPEECH} AND f.path = ?", []
    for meeting in group[:_MOST_READ]:
        speech = " ".join(index.column(query, meeting.listed.transcript))
        nouns = Counter(_PROPER_NOUN.findall(speech))
        counts.append({own: n for own, n in nouns.items() if own.lower() not in speech})
    everyone = " ".join(people)
    least = {noun: min(own.get(noun, 0) for own in counts) for noun in counts[0]}
    fit = [own for own, n in least.items() if n >= _LEAST_MENTIONS and own.lower() not in everyone]
    return max(sorted(filter(is_name, fit)), key=least.__getitem__, default="")


def _suggestion(project: str, group: list[_Meeting]) -> ProjectSuggestion:
    reasons: set[Reason] = {own.reason or "people" for own in group}
    listed = [own.listed for own in group]
    return ProjectSuggestion(
        project=project, reasons=sorted(reasons, reverse=True), meetings=listed
    )


def _share_people(first: _Meeting, second: _Meeting) -> bool:
    most = max(len(first.people), len(second.people))
    return len(first.people & second.people) >= max(_LEAST_SHARED_PEOPLE, most / 3)


def _begins(series: str, start: str) -> bool:
    return series.startswith(start) and not re.match(r"[a-z\d]", series[len(start) :])


def _commonest(projects: Iterable[str]) -> str | None:
    """Return the project that more than half of them are."""
    counts = Counter(projects)
    return next((own for own, count in counts.items() if 2 * count > counts.total()), None)
