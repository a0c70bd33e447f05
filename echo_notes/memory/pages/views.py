"""Writes the stale views from their cached lines: meetings, profiles, aggregations and home."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import fingerprint
from echo_notes.core.writer import read_text
from echo_notes.memory.pages.layout import PageLine
from echo_notes.memory.pages.lines import EntryFormatter, cites
from echo_notes.memory.pages.page import (
    AGGREGATION_BLOCK,
    HOME_BLOCK,
    MEETING_BLOCK,
    PROFILE_BLOCK,
    GeneratedPage,
    page_title,
)
from echo_notes.memory.store.cache import column, memoised
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.subjects import own_note
from echo_notes.memory.store.workspace import PROFILE_FOLDERS
from echo_notes.vault.blocks import escape
from echo_notes.vault.finding import original_of, title_of
from echo_notes.vault.properties import Bare, Value

ENTRIES_A_PAGE = 1000
"""An aggregation with more is divided by month, so that a phone can still open it."""
_LATEST_MEETINGS = 10
AGGREGATIONS = {
    "timelineAggregation": "timeline",
    "projectAggregation": "projects",
    "peopleAggregation": "people",
    "topicAggregation": "topics",
}
_MONTH = re.compile(r"\d{4}-\d\d")


def mark_all_stale(store: MemoryStore) -> None:
    """Mark as stale every view that exists or should exist."""
    workspace, files = store.workspace, store.workspace.files()
    folders = tuple(f"{workspace.path(key)}/" for key in ("meetingsDir", *PROFILE_FOLDERS.values()))
    pages = [
        *map(workspace.path, ["soul", *AGGREGATIONS]),
        *workspace.user_profiles.values(),
        *(
            path
            for path in files
            if path.startswith(folders) and path.endswith(".md") and not original_of(path, files)
        ),
    ]
    store.cache.executemany("REPLACE INTO stale VALUES (?, '')", [(page,) for page in pages])
    store.cache.execute("REPLACE INTO stale SELECT DISTINCT page, month FROM lines")


def write_views(store: MemoryStore) -> None:
    """Write the stale views. One that cannot be written is reported and stays stale."""
    workspace, cache = store.workspace, store.cache
    notes, stale = _own_notes(store), defaultdict[str, set[str]](set)
    for path, month in cache.execute("SELECT page, month FROM stale"):
        stale[path].add(month)
    stale.pop(workspace.path("inbox"), None)
    for path in sorted(stale):
        with store.noting_damage():
            _write_view(store, path, stale[path], notes.get(path))
            cache.execute("DELETE FROM stale WHERE page = ?", (path,))
    with store.noting_damage():
        _write_home(store)


def read_lines(store: MemoryStore, page: str, month: str | None = None) -> list[PageLine]:
    query = f"SELECT {', '.join(PageLine._fields)} FROM lines WHERE page = ?"
    found = (
        store.cache.execute(query, (page,))
        if month is None
        else store.cache.execute(f"{query} AND month = ?", (page, month))
    )
    return sorted(map(PageLine._make, found), key=lambda line: (line.section, line.position))


def sections(lines: Iterable[PageLine]) -> list[str]:
    """Group lines into alternating headings and lists."""
    parts = []
    for _, found in groupby(lines, key=lambda line: line.section):
        group = list(found)
        parts += [max(line.heading for line in group), "\n".join(line.text for line in group)]
    return list(filter(None, parts))


def _own_notes(store: MemoryStore) -> dict[str, str | None]:
    """Return the user's own note for each profile. The profiles go stale when any has changed."""
    workspace = store.workspace
    profiles = workspace.manifest.entity_index.items()
    notes = {page: own_note(workspace, store.aliases, key) for key, page in profiles}

    def mark_stale() -> None:
        store.cache.executemany("REPLACE INTO stale VALUES (?, '')", zip(notes))

    linked = sorted((page, note) for page, note in notes.items() if note)
    memoised(store.cache, "own notes", fingerprint(linked), mark_stale)
    return notes


def _write_view(store: MemoryStore, path: str, months: set[str], note: str | None) -> None:
    workspace, words = store.workspace, store.workspace.words
    if key := next((key for key in AGGREGATIONS if workspace.path(key) == path), None):
        _write_aggregation(store, key, months)
        return
    lines, heading = read_lines(store, path), words["headings"]["profile"]
    page = GeneratedPage(path, PROFILE_BLOCK, page_title(path))
    transcripts = column(store.cache, "SELECT transcript FROM packages WHERE meeting = ?", path)
    if path == workspace.path("soul"):
        user = workspace.manifest.user
        facts = words["soul"]["facts"].format(
            name=escape(user.display_name), role=escape(user.role), goal=escape(user.recent_goal)
        )
        page = page._replace(introduction=facts)
    elif transcripts or path.startswith(f"{workspace.path('meetingsDir')}/"):
        source = f"[[{min(transcripts, default='')}]]"
        properties: dict[str, Value] = {"echo_memory_type": Bare("meeting"), "source": source}
        page = GeneratedPage(path, MEETING_BLOCK, page.title, properties)
        heading = words["headings"]["meeting"]
    elif note:
        link = EntryFormatter(workspace, path).link(note, title_of(note))
        heading += "\n\n" + words["entry"]["own_note"].format(link=link)
    is_fixed = path in (workspace.path("soul"), *workspace.user_profiles.values())
    _write(store, page, heading, lines, keep_empty=is_fixed)


def _write_aggregation(store: MemoryStore, key: str, stale_months: set[str]) -> None:
    workspace, words = store.workspace, store.workspace.words
    properties: dict[str, Value] = {
        "echo_memory_type": Bare("aggregation"),
        "echo_memory_aggregation": Bare(AGGREGATIONS[key]),
    }
    page = GeneratedPage(workspace.path(key), AGGREGATION_BLOCK, words["titles"][key], properties)
    heading, file = words["headings"]["aggregation"], workspace.vault.path(page.path)
    query = "SELECT month, count(*) FROM lines WHERE page = ? GROUP BY month ORDER BY month DESC"
    counts = dict(store.cache.execute(query, (page.path,)))
    is_divided = sum(counts.values()) > ENTRIES_A_PAGE and all(map(_MONTH.fullmatch, counts))
    named = (part.stem.removeprefix(f"{file.stem} ") for part in file.parent.glob("*.md"))
    existing, wanted = set(filter(_MONTH.fullmatch, named)), set(counts if is_divided else ())

    def part(month: str) -> GeneratedPage:
        path = f"{page.path.removesuffix('.md')} {month}.md"
        return page._replace(path=path, title=f"{page.title} {month}")

    for month in sorted((existing ^ wanted) | (stale_months & wanted)):
        lines = read_lines(store, page.path, month) if month in wanted else []
        _write(store, part(month), heading, lines, keep_empty=False)
    if not is_divided:
        _write(store, page, heading, read_lines(store, page.path), keep_empty=True)
        return
    formatter = EntryFormatter(workspace, page.path)
    index = (
        "- "
        + words["entry"]["month"].format(link=formatter.link(part(month).path, month), count=count)
        for month, count in counts.items()
    )
    page.write(workspace, f"{heading}\n\n" + "\n".join(index))


def _write(
    store: MemoryStore, page: GeneratedPage, heading: str, lines: list[PageLine], keep_empty: bool
) -> None:
    workspace, file = store.workspace, store.workspace.vault.path(page.path)
    if store.unread and file.exists() and cites(store.unread)(read_text(file)):
        raise EchoNotesError(f"{page.path}: Left as it is, as it draws on a damaged review.")
    body = "\n\n".join([heading, *(sections(lines) or [workspace.words["nothing"]])])
    if lines or keep_empty:
        page.write(workspace, body, private=any(line.private for line in lines))
    else:
        page.clear(workspace, body)


def _write_home(store: MemoryStore) -> None:
    workspace, words = store.workspace, store.workspace.words
    page = GeneratedPage(workspace.path("home"), HOME_BLOCK, words["titles"]["home"])
    formatter, user = EntryFormatter(workspace, page.path), workspace.manifest.user.display_name
    links = [
        *(
            formatter.link(workspace.path(key), words["titles"][key])
            for key in ("inbox", "actions")
        ),
        formatter.link(workspace.path("soul"), user),
        *(formatter.link(workspace.path(key), words["titles"][key]) for key in AGGREGATIONS),
    ]
    query = "SELECT 1 FROM lines WHERE page = ? LIMIT 1"
    groups = {
        kind: [
            path
            for key, path in sorted(workspace.manifest.entity_index.items())
            if key.startswith(f"{kind}:") and column(store.cache, query, path)
        ]
        for kind in PROFILE_FOLDERS
    }
    groups["meetings"] = column(
        store.cache,
        "SELECT meeting FROM packages GROUP BY meeting ORDER BY max(moment) DESC, meeting LIMIT ?",
        _LATEST_MEETINGS,
    )
    parts = [words["headings"]["home"], "\n".join(f"- {link}" for link in links)]
    for kind, paths in groups.items():
        if paths:
            listed = (f"- {formatter.link(path, page_title(path))}" for path in paths)
            parts += [f"### {words['home'][kind]}", "\n".join(listed)]
    page.write(workspace, "\n\n".join(parts))
