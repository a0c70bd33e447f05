"""Decides which pages each entry appears on, and keeps its rendered lines in the cache.

A package is rendered again only if it changed, or if an entry that affects one of its own did.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from echo_notes.core.strings import fingerprint
from echo_notes.memory.pages.lines import EntryFormatter, item
from echo_notes.memory.pages.page import page_title
from echo_notes.memory.store.cache import column
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.package import review_path
from echo_notes.vault.blocks import escape

_AGGREGATION_OF = {"project": "projectAggregation", "person": "peopleAggregation"}


class PageLine(NamedTuple):
    page: str
    month: str
    section: str
    """Lines sort by this, and those that share it stand under one heading."""
    heading: str
    position: str
    private: bool
    text: str


def update_lines(store: MemoryStore) -> None:
    """Bring the lines up to date, and mark the pages whose lines changed as stale."""
    cache = store.cache
    found = cache.execute("SELECT path, signature, drawn FROM packages")
    packages = {path: (stored, drawn) for path, stored, drawn in found}
    depends_on: defaultdict[str, list[object]] = defaultdict(list)
    for entry_id, effects in sorted(store.effects.items()):
        others = [
            (packages[store.rows[other].package][0], store.effects_on(other).hidden)
            for other in effects.others
        ]
        depends_on[store.rows[entry_id].package].append((entry_id, effects, others))
    for path, (stored, drawn) in packages.items():
        made_from = fingerprint(stored, depends_on.get(path))
        if made_from != drawn or not stored:
            _replace(store, path, set(_lines(store, path)))
            cache.execute("UPDATE packages SET drawn = ? WHERE path = ?", (made_from, path))


def _replace(store: MemoryStore, package: str, lines: set[PageLine]) -> None:
    cache = store.cache
    query = f"SELECT {', '.join(PageLine._fields)} FROM lines WHERE package = ?"
    former = set(map(PageLine._make, cache.execute(query, (package,))))
    cache.executemany("REPLACE INTO stale VALUES (?, ?)", {line[:2] for line in lines ^ former})
    cache.execute("DELETE FROM lines WHERE package = ?", (package,))
    cache.executemany(
        "INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [(package, *line) for line in lines]
    )


def _lines(store: MemoryStore, package: str) -> Iterator[PageLine]:
    entries = list(store.entries(package))
    yield _meeting_header(store, package, entries)
    for rank, entry in enumerate(entries):
        if entry.status == "pending":
            yield _inbox_line(store, entry, rank)
        elif entry.is_shown:
            first, texts = entry.first_said, dict[str, str]()
            for page, section, heading in _places(store, entry):
                if (folder := posixpath.dirname(page)) not in texts:
                    texts[folder] = EntryFormatter(store.workspace, page).entry(entry)
                private = entry.touches_private
                month = first.day[:7]
                yield PageLine(page, month, section, heading, first.order, private, texts[folder])


def _places(store: MemoryStore, entry: Entry) -> Iterator[tuple[str, str, str]]:
    """Yield the page, section and heading of each place where an approved entry appears."""
    workspace, day = store.workspace, entry.first_said.day
    category = workspace.words["categories"][entry.category]
    name = escape(entry.subject)
    for meeting in {_meeting(store, said.candidate) for said in [entry, *entry.also_said]}:
        yield meeting, entry.subject_key, f"### {name}"
    yield workspace.path("timelineAggregation"), day, f"### {escape(day)}"
    topic = entry.topic or category
    yield workspace.path("topicAggregation"), normal_name(topic), f"### {escape(topic)}"
    if entry.subject_type == "user":
        if not entry.short_term:
            yield workspace.path("soul"), "", ""
            if entry.category in workspace.user_profiles:
                yield workspace.user_profiles[entry.category], "", ""
        return
    has_profile = not entry.short_term and entry.subject != workspace.words["no_project"]
    profile = workspace.profile(entry.subject_key, entry.subject) if has_profile else None
    if profile:
        yield profile, "", ""
    if key := _AGGREGATION_OF.get(entry.subject_type):
        page = workspace.path(key)
        link = EntryFormatter(workspace, page).link(profile, entry.subject) if profile else name
        yield page, entry.subject_key, f"### {link}"


def _meeting(store: MemoryStore, package: str) -> str:
    return str(column(store.cache, "SELECT meeting FROM packages WHERE path = ?", package)[0])


def _meeting_header(store: MemoryStore, package: str, entries: list[Entry]) -> PageLine:
    query = "SELECT meeting, transcript, private FROM packages WHERE path = ?"
    page, transcript, private = store.cache.execute(query, (package,)).fetchone()
    words, formatter = store.workspace.words, EntryFormatter(store.workspace, page)
    links = [
        formatter.link(transcript, words["entry"]["transcript"]),
        formatter.link(package, words["entry"]["candidate"]),
        formatter.link(review_path(package), words["entry"]["review"]),
        words["review"]["counts"].format_map(Counter[str](entry.status for entry in entries)),
    ]
    return PageLine(page, "", "", "", package, private, item(" · ".join(links), []))


def _inbox_line(store: MemoryStore, entry: Entry, rank: int) -> PageLine:
    workspace = store.workspace
    page, words = workspace.path("inbox"), workspace.words
    formatter = EntryFormatter(workspace, page)
    quote = formatter.quote(entry) + (words["inbox"]["reopened"] if entry.reopened else "")
    details = [quote, *formatter.mentions(entry), f"[ ] {words['inbox']['reject']}"]
    title = page_title(entry.transcript).removesuffix(".transcript")
    return PageLine(
        page=page,
        month="",
        section=f"{entry.moment} {entry.transcript}",
        heading=f"## {escape(entry.day)} · {formatter.link(entry.transcript, title)}",
        position=f"{entry.candidate} {rank:06}",
        private=entry.touches_private,
        text=item(f"[ ] {formatter.statement(entry)} ^{entry.id}", details),
    )
