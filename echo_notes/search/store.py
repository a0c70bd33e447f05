"""The one index: an SQLite file a vault, in the home folder. All but use counts is derived."""

import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.progress import report
from echo_notes.core.strings import fingerprint
from echo_notes.search.keywords import indexed
from echo_notes.search.passages import Document, Passage
from echo_notes.vault.folder import Vault

T = TypeVar("T")

_FORMAT_VERSION = 4
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, signature, private, {", ".join(Document._fields[1:])}
);
CREATE INDEX IF NOT EXISTS files_by_recording ON files (recording_id, kind);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, digest TEXT, {", ".join(Passage._fields)}
);
CREATE INDEX IF NOT EXISTS passages_by_file ON passages (file);
CREATE INDEX IF NOT EXISTS passages_by_digest ON passages (digest);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    body, context, content = '', tokenize = "porter unicode61 remove_diacritics 2"
);
CREATE TABLE IF NOT EXISTS vectors (digest TEXT PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS uses (atom TEXT PRIMARY KEY, count INTEGER);
"""
_NOT_DAMAGE = ("BUSY", "LOCKED", "FULL", "READONLY", "IOERR", "CANTOPEN", "NOMEM", "PERM")


class Index:
    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.db = sqlite3.connect(index_file(vault), timeout=120)
        try:
            self.db.executescript(_SCHEMA)
            self._migrate(index_folder() / f"{vault.id}.v3.sqlite")
        except sqlite3.Error:
            self.close()
            raise

    def _migrate(self, former: Path) -> None:
        """Take over the use counts, and the vectors that are slow to make, from format 3."""
        if not former.exists():
            return
        with lock("index-migration"):
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(former)) as old, self.db:
                for table in "uses", "vectors", "facts":
                    rows = old.execute(f"SELECT * FROM {table}")
                    self.db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)
                self.set("vault", None)
            delete_index(former)

    def close(self) -> None:
        self.db.close()

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.db.execute(query, values)]

    def rows(self, query: str, *values: object) -> list[dict[str, Any]]:
        found = self.db.execute(query, values)
        names = [column[0] for column in found.description]
        return [dict(zip(names, row, strict=True)) for row in found]

    def get(self, name: str) -> Any:
        return next(iter(self.column("SELECT value FROM facts WHERE name = ?", name)), None)

    def set(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One transaction, after which what was loaded from the index is out of date."""
        with self.db:
            self.set("state", secrets.token_hex(8))
            yield

    def put(self, path: str, signature: str, document: Document) -> None:
        self.drop(path)
        values = path, signature, document.is_flagged, *document[1:]
        file = self.db.execute(f"INSERT INTO files VALUES (NULL{', ?' * len(values)})", values)
        for passage in document.passages:
            row = file.lastrowid, fingerprint(passage.plain), *passage
            added = self.db.execute(f"INSERT INTO passages VALUES (NULL{', ?' * len(row)})", row)
            self.db.execute(
                "INSERT INTO words (rowid, body, context) VALUES (?, ?, ?)",
                (added.lastrowid, indexed(passage.plain), indexed(passage.context)),
            )

    def drop(self, path: str) -> None:
        for file in self.column("SELECT id FROM files WHERE path = ?", path):
            found = self.db.execute(
                "SELECT id, plain, context FROM passages WHERE file = ?", (file,)
            )
            self.db.executemany(
                "INSERT INTO words (words, rowid, body, context) VALUES ('delete', ?, ?, ?)",
                [(id, indexed(plain), indexed(context)) for id, plain, context in found],
            )
            self.db.execute("DELETE FROM passages WHERE file = ?", (file,))
            self.db.execute("DELETE FROM files WHERE id = ?", (file,))

    def drop_unused_vectors(self) -> None:
        self.db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")

    def scrub(self) -> None:
        """Erase dropped text from old segments, free pages and the write-ahead log."""
        with self.changing():
            self.db.execute("INSERT INTO words (words) VALUES ('optimize')")
        self.db.execute("VACUUM")
        if self.column("PRAGMA wal_checkpoint(TRUNCATE)") != [0]:
            raise EchoNotesError("Another command is reading the index. Try again after it.")

    def require_sound(self) -> None:
        if self.column("PRAGMA quick_check(1)") != ["ok"]:
            raise sqlite3.DatabaseError


def index_folder() -> Path:
    return home_folder("index")


def index_file(vault: Vault) -> Path:
    return index_folder() / f"{vault.id}.v{_FORMAT_VERSION}.sqlite"


def passages_lock(vault: Vault) -> FileLock:
    return lock(f"index-{vault.id}")


def vectors_lock(vault: Vault) -> FileLock:
    return lock(f"vectors-{vault.id}")


def with_index(vault: Vault, work: Callable[[Index], T]) -> T:
    """Run `work` on the index. If that proves damaged, run it again on an empty one."""
    try:
        with open_index(vault) as index:
            return work(index)
    except sqlite3.DatabaseError:
        report("The index is damaged, so it is made again.")
        delete_index(index_file(vault))
        with open_index(vault) as index:
            return work(index)


def delete_index(file: Path) -> None:
    for suffix in "-wal", "-shm", "":
        file.with_name(file.name + suffix).unlink(missing_ok=True)


@contextmanager
def open_index(vault: Vault) -> Iterator[Index]:
    """Open an index that is known to be sound, for work that cannot be done twice."""
    try:
        with closing(Index(vault)) as index:
            yield index
    except sqlite3.OperationalError as error:
        if any(code in getattr(error, "sqlite_errorname", "") for code in _NOT_DAMAGE):
            raise EchoNotesError(
                f"{index_file(vault)}: {error}. Check that the disk has room and is writable, and "
                "run the command again."
            ) from None
        raise


def count_uses(vault: Vault, paths: Iterable[str]) -> None:
    """Count a use of each atomic note. The index keeps it, so that asking rewrites no note."""
    used = [(path,) for path in set(paths)]

    def count(index: Index) -> None:
        with index.db:
            index.db.executemany(
                """INSERT INTO uses SELECT atom, 1 FROM files WHERE path = ? AND atom NOT NULL
                ON CONFLICT DO UPDATE SET count = count + 1""",
                used,
            )

    with_index(vault, count)


def use_counts(vault: Vault) -> dict[str, int]:
    """Return each used note's count by path, most used first, with what the plugin had counted."""
    query = """SELECT path, earlier_uses + coalesce(count, 0) AS total
        FROM files LEFT JOIN uses USING (atom) WHERE total > 0 ORDER BY total DESC, path"""
    return with_index(vault, lambda index: dict(index.db.execute(query)))
