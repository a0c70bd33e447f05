"""A cache of what was read from a workspace and rendered for it, so one review rereads one package.

It is an SQLite file in the home folder. All of it is derived: deleting it loses nothing.
"""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import orjson

from echo_notes.core.home import home_folder
from echo_notes.core.strings import fingerprint
from echo_notes.memory.store.status import EntryRow
from echo_notes.vault.folder import Vault

T = TypeVar("T")

_FORMAT_VERSION = 4
_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS packages (
    path TEXT PRIMARY KEY, id TEXT UNIQUE, signature, watched, drawn,
    transcript, meeting, moment, private
);
CREATE TABLE IF NOT EXISTS rows ({", ".join(EntryRow._fields)}, PRIMARY KEY (id));
CREATE TABLE IF NOT EXISTS entries (id TEXT PRIMARY KEY, package, json);
CREATE TABLE IF NOT EXISTS lines (package, page, month, section, heading, position, private, text);
CREATE TABLE IF NOT EXISTS stale (page, month, PRIMARY KEY (page, month));
CREATE TABLE IF NOT EXISTS memos (name TEXT PRIMARY KEY, signature, json);
CREATE TABLE IF NOT EXISTS vectors (id TEXT PRIMARY KEY, package, made_from, vector);
CREATE INDEX IF NOT EXISTS rows_by_package ON rows (package);
CREATE INDEX IF NOT EXISTS entries_by_package ON entries (package);
CREATE INDEX IF NOT EXISTS lines_by_package ON lines (package);
CREATE INDEX IF NOT EXISTS lines_by_page ON lines (page, month, section, position);
"""


def cache_folder() -> Path:
    return home_folder("memory")


def cache_file(vault: Vault) -> Path:
    return cache_folder() / f"{vault.id}.v{_FORMAT_VERSION}.sqlite"


@contextmanager
def open_cache(vault: Vault) -> Iterator[sqlite3.Connection]:
    """Open the cache for one transaction. The caller holds the workspace's lock."""
    file = cache_file(vault)
    if not file.exists():
        for former in cache_folder().glob(f"{vault.id}.v*.sqlite"):
            former.unlink()
    try:
        connection = _connect(file)
    except sqlite3.DatabaseError:
        file.unlink()
        connection = _connect(file)
    try:
        with closing(connection), connection:
            yield connection
    except sqlite3.DatabaseError:
        file.unlink()  # the next command starts afresh
        raise


def signature(vault: Vault, paths: Iterable[str]) -> str:
    """Fingerprint the files' metadata, which changes when one is edited, made or removed."""
    return fingerprint([_status(vault, path) for path in paths])


def memoised(cache: sqlite3.Connection, name: str, made_from: str, make: Callable[[], T]) -> T:
    """Return `make()` as JSON gives it back, calling it again only when `made_from` changes."""
    query = "SELECT json FROM memos WHERE name = ? AND signature = ?"
    (json,) = cache.execute(query, (name, made_from)).fetchone() or (None,)
    if json is None:
        json = orjson.dumps(make(), default=list)
        cache.execute("REPLACE INTO memos VALUES (?, ?, ?)", (name, made_from, json))
    return cast("T", orjson.loads(json))


def column(cache: sqlite3.Connection, query: str, *values: object) -> list[Any]:
    return [row[0] for row in cache.execute(query, values)]


def _connect(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(file)
    connection.executescript(_SCHEMA)
    return connection


def _status(vault: Vault, path: str) -> str | None:
    try:
        # Thousands of these make pathlib's cost show, and it is needed only for odd names.
        is_plain = max(path) < "\U0010fe00"
        status = os.stat(f"{vault.root}/{path}" if is_plain else vault.path(path))  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size} {status.st_ino}"
