"""The people, organisations and projects that memory knows, and which of them may be one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from echo_notes.core.errors import UsageError
from echo_notes.core.progress import report
from echo_notes.core.strings import HAN, one_line
from echo_notes.memory.store.claim import SubjectType
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.subjects import (
    Subject,
    checked_name,
    is_unnamed,
    join_spellings,
    own_note,
    resolve,
    speaker_subject,
    spellings_of,
    without_project_word,
)
from echo_notes.memory.store.system_files import Aliases, Dismissed
from echo_notes.vault.details import project_of
from echo_notes.vault.transcript_file import TranscriptFile

_SUBJECTS = """SELECT json_extract(json, '$.subject_type'), json_extract(json, '$.subject'),
    json_extract(json, '$.speaker'), json_extract(json, '$.project'), filed_by_meeting, status
    FROM entries JOIN rows USING (id) ORDER BY position"""
_CHINESE_NAME = re.compile(f"[{HAN}]{{2,4}}")
_BY_SURNAME = re.compile(f"[小老]([{HAN}])|([{HAN}])(?:总|老师|经理|工|哥|姐|博士)")
_TITLE = re.compile(r"^(?:dr|prof|mrs?|ms)\.? ")


class Name(BaseModel):
    type: SubjectType
    name: str
    entries: int
    """How many entries that are not rejected are about it."""
    actions: int
    meetings: int = 0
    """How many meetings a project has."""
    spellings: list[str]
    """Its other spellings, in lower case."""
    note: str | None
    """The user's own note of this name."""
    may_be: list[str] = []
    """The fuller names that may be of the same person or project."""


class _Counts(NamedTuple):
    subjects: dict[str, Subject]
    entries: Counter[str]
    actions: Counter[str]
    meetings: Counter[str]


def list_names(store: MemoryStore, owners: Iterable[str]) -> list[Name]:
    """List who and what memory knows. `owners` has the owner of each action."""
    subjects, entries, actions, meetings = _count(store, owners)
    apart = set(map(frozenset, store.workspace.read(Dismissed).apart))
    fuller: defaultdict[str, list[str]] = defaultdict(list)
    for short, full in _alike(subjects):
        if frozenset((short.key, full.key)) not in apart:
            fuller[short.key].append(full.name)
    return [
        Name(
            type=subject.type,
            name=subject.name,
            entries=entries[key],
            actions=actions[key],
            meetings=meetings[key],
            spellings=spellings_of(store.aliases, key),
            note=own_note(store.workspace, store.aliases, key),
            may_be=sorted(fuller[key]),
        )
        for key, subject in sorted(subjects.items())
    ]


def add_aliases(
    store: MemoryStore,
    known: Iterable[Name],
    name: str,
    spellings: Sequence[str],
    type: SubjectType | None = None,
) -> None:
    """File all that is about the other spellings under `name`, for one type or for each."""
    if not spellings or not all(map(one_line, [name, *spellings])):
        raise UsageError("A name is missing. Give the preferred name, then its other spellings.")
    name, given = checked_name(name), set(map(normal_name, [name, *spellings]))
    types = {own.type for own in known if given & {normal_name(own.name), *own.spellings}}
    if not (types := {type} if type else types):
        raise UsageError("Memory knows none of these. `echo-notes memory names` lists the names.")
    user = store.workspace.manifest.user.display_name
    for own in sorted(types):
        # Another name's spelling stands for that name, unless it is what is being renamed.
        meant = store.aliases.names.get(Subject(own, name).key, name)
        preferred = name if normal_name(meant) in given else meant
        others = list(spellings)
        if own == "person" and normal_name(user) in given - {normal_name(preferred)}:
            report(f"Your own name stays {user}, and the others are joined to it.")
            preferred, others = (
                user,
                [preferred, *(n for n in others if normal_name(n) != normal_name(user))],
            )
        join_spellings(store.aliases, Subject(own, preferred), others)
    _save_aliases(store)


def remove_aliases(
    store: MemoryStore, spellings: Sequence[str], type: SubjectType | None = None
) -> None:
    """Part these spellings from their names, and do not suggest joining them again."""
    unwanted, parted = set(map(normal_name, spellings)), []
    for key, name in list(store.aliases.names.items()):
        own, _, spelling = key.partition(":")
        if spelling in unwanted and type in (None, own):
            parted.append((key, f"{own}:{normal_name(name)}"))
            del store.aliases.names[key]
    if not parted:
        raise UsageError("None of these is an alias. `echo-notes memory alias` lists them.")
    _save_aliases(store)
    _keep_apart(store, parted)


def keep_apart(store: MemoryStore, known: Sequence[Name], first: str, second: str) -> None:
    """Stop suggesting that these two names are one."""
    keys = {Subject(own.type, own.name).key for own in known}
    pairs = {(Subject(own.type, first).key, Subject(own.type, second).key) for own in known}
    if not (found := sorted(pair for pair in pairs if len(keys.intersection(pair)) == 2)):
        raise UsageError("Give two different names. `echo-notes memory names` lists the names.")
    _keep_apart(store, found)


def _keep_apart(store: MemoryStore, pairs: list[tuple[str, str]]) -> None:
    def change(stored: Dismissed) -> None:
        stored.apart = list(dict.fromkeys([*stored.apart, *pairs]))

    # An unnamed speaker is never suggested, and their name holds a recording's title.
    if pairs := [pair for pair in pairs if not _is_of_one_recording(pair[0])]:
        store.workspace.change(Dismissed, change)


def _save_aliases(store: MemoryStore) -> None:
    store.workspace.change(Aliases, lambda stored: setattr(stored, "names", store.aliases.names))
    store.refresh()


def _count(store: MemoryStore, owners: Iterable[str]) -> _Counts:
    counts = _Counts({}, Counter(), Counter(), Counter())

    def add(type: SubjectType, name: str) -> str:
        resolved = resolve(store.workspace, store.aliases, Subject(type, name))
        subject = Subject("person" if resolved.type == "user" else type, resolved.name)
        return counts.subjects.setdefault(subject.key, subject).key

    add("user", "")
    for type, name, speaker, project, is_unfiled, status in store.cache.execute(_SUBJECTS):
        if project:
            add("project", project)
        if not is_unfiled and status != "rejected":
            counts.entries[add(type, name)] += 1
        if not is_unnamed(speaker):
            add(*speaker_subject(store.workspace, speaker, "", ""))
    counts.actions.update(add("person", owner) for owner in owners if owner)
    counts.meetings.update(add("project", project) for project in _projects(store))
    for key, name in store.aliases.names.items():
        add(Subject.of(key).type, name)
    return counts


def _projects(store: MemoryStore) -> Iterator[str]:
    """Yield the project of each meeting that has one, whether or not it has memories."""
    for file in (TranscriptFile(store.workspace.vault, path) for path in store.transcripts):
        with store.noting_damage():
            if project := project_of(file, file.properties()):
                yield project


def _alike(subjects: dict[str, Subject]) -> Iterator[tuple[Subject, Subject]]:
    """Yield each name with the fuller ones that it may be short for."""
    by_short: defaultdict[str, list[Subject]] = defaultdict(list)
    for subject in subjects.values():
        for short in _short_forms(subject) if not _is_of_one_recording(subject.name) else ():
            by_short[f"{subject.type}:{short}"].append(subject)
    for key, subject in subjects.items():
        surname = _BY_SURNAME.fullmatch(subject.name) if subject.type == "person" else None
        bare = (surname[1] or surname[2]) if surname else _TITLE.sub("", normal_name(subject.name))
        yield from ((subject, own) for own in by_short[f"{subject.type}:{bare}"] if own.key != key)


def _short_forms(subject: Subject) -> set[str]:
    name = normal_name(subject.name)
    if subject.type == "person" and _CHINESE_NAME.fullmatch(name):
        return set() if _BY_SURNAME.fullmatch(name) else {name[0], name[-2:]}
    words = name.split()
    forms = {" ".join(words[:count]) for count in range(1, len(words))}
    if subject.type == "project":
        return forms | {without_project_word(name)}
    return forms | ({words[-1], f"{words[0]} {words[-1][0]}"} if forms else set())


def _is_of_one_recording(name: str) -> bool:
    return bool(re.search(r"[0-9a-f]{6}[)）]$", name))
