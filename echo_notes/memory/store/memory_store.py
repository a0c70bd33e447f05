"""The memory store: a workspace's entries, read through the cache so only changed files open."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

import orjson

from echo_notes.core.errors import EchoNotesError, UsageError, explain, relative_message
from echo_notes.core.stored import DamagedError
from echo_notes.core.strings import fingerprint
from echo_notes.memory.store.cache import column, memoised, signature
from echo_notes.memory.store.entry import Entry, Mention, RelationLink, read_entries
from echo_notes.memory.store.formats import plugin_fingerprint
from echo_notes.memory.store.origin import Origins
from echo_notes.memory.store.package import REVIEW_SUFFIX, read_package, review_path
from echo_notes.memory.store.relations import HIDING, Relations
from echo_notes.memory.store.reviews import read_reviews
from echo_notes.memory.store.status import (
    Effects,
    EntryRow,
    RelationRow,
    entry_row,
    find_effects,
    lapsed,
    relation_row,
)
from echo_notes.memory.store.system_files import Aliases
from echo_notes.memory.store.workspace import Workspace
from echo_notes.vault.finding import find_distinct_transcripts, original_of
from echo_notes.vault.privacy import private_files

SHORTEST_ID = 4
_FIT_FOR_BLOCK_ID = re.compile("[a-z0-9]+(?:-[a-z0-9]+)*")
_NO_EFFECTS = Effects()


class MemoryStore:
    def __init__(
        self, workspace: Workspace, cache: sqlite3.Connection, accepts_losses: bool = False
    ) -> None:
        self.workspace, self.cache, self._accepts_losses = workspace, cache, accepts_losses
        self.damage: list[str] = []
        """Files that cannot be read. What was approved in them stays as it was last read."""
        self.conflicts: list[str] = []
        """Copies of files, which are left unread."""
        self.unread: list[str] = []
        """Damaged packages that have reviews, and of which no earlier reading is at hand."""
        self.has_unwritten = False
        """Whether the disk has refused a file."""
        self.refresh()

    def refresh(self) -> None:
        """Take in whatever has changed on disk."""
        workspace, manifest = self.workspace, self.workspace.manifest
        self.aliases, self._origins = workspace.read(Aliases), Origins(workspace.vault)
        self.relations, (self.private, self.transcripts) = (
            self._read_relations(),
            self._read_vault(),
        )
        self.setting = fingerprint(
            self.aliases.names,
            manifest.model_dump(include={"user", "paths", "language", "root_folder"}),
            workspace.vault.uses_markdown_links,
        )
        self.damage, self.conflicts, self.unread = [], [], []
        candidates = self._list_candidates()
        packages = self.cache.execute("SELECT path, signature, watched FROM packages")
        known = {path: (stored, orjson.loads(watched)) for path, stored, watched in packages}
        for path in known.keys() - set(candidates):
            self._drop(path)
            # Its words go at once: it may have been forgotten on another computer.
            self.cache.execute(
                "REPLACE INTO stale SELECT page, month FROM lines WHERE package = ?", (path,)
            )
            for table in "lines", "vectors":
                self.cache.execute(f"DELETE FROM {table} WHERE package = ?", (path,))
        listed = {f"actions {path}" for path in self.transcripts}
        memos = column(self.cache, "SELECT name FROM memos WHERE name LIKE 'actions %'")
        self.cache.executemany("DELETE FROM memos WHERE name = ?", zip(set(memos) - listed))
        self.reload(
            path
            for path in candidates
            if path not in known or known[path][0] != self._signature(known[path][1])
        )

    def reload(self, packages: Iterable[str]) -> None:
        for cached in "rows", "effects":
            self.__dict__.pop(cached, None)
        for path in packages:
            self._load(path)

    @cached_property
    def rows(self) -> dict[str, EntryRow]:
        return {row[0]: EntryRow._make(row) for row in self.cache.execute("SELECT * FROM rows")}

    @cached_property
    def effects(self) -> dict[str, Effects]:
        return find_effects(list(self.rows.values()), self.relations)

    def effects_on(self, entry_id: str) -> Effects:
        return self.effects.get(entry_id, _NO_EFFECTS)

    def status_of(self, row: EntryRow) -> str:
        effects = self.effects_on(row.id)
        return "outdated" if effects.outdated else "repeat" if effects.repeat_of else row.status

    def lapsed_relations(self) -> list[tuple[RelationRow, EntryRow, EntryRow]]:
        return lapsed(self.rows.values(), self.relations) if self.relations else []

    def find(self, given: str) -> Entry:
        """Return the stored entry whose id starts with `given`."""
        start = given.strip().removeprefix("^").lower()
        query = "SELECT id FROM rows WHERE id >= ? AND id < ? ORDER BY id LIMIT 2"
        ids = column(self.cache, query, start, f"{start}~")
        if start in ids or (len(ids) == 1 and len(start) >= SHORTEST_ID):
            return self.stored(ids[0])
        if ids:
            raise UsageError(f"{given}: This could be several candidates. Give more of the id.")
        if self.damage:
            raise EchoNotesError(f"{given}: No readable candidate has this id. {self.damage[0]}")
        raise UsageError(f"{given}: No candidate has this id. `echo-notes memory list` shows them.")

    def stored(self, entry_id: str) -> Entry:
        """Return an entry as its own package has it, without the effects of other entries."""
        return Entry.model_validate_json(self._json(entry_id))

    def entry(self, entry_id: str) -> Entry:
        return self._complete(self.stored(entry_id))

    def entries(self, package: str | None = None) -> Iterator[Entry]:
        """Yield the entries of one package, best first, or of all packages."""
        where, values = ("WHERE package = ?", [package]) if package else ("", [])
        for json in column(self.cache, f"SELECT json FROM entries {where} ORDER BY rowid", *values):
            yield self._complete(Entry.model_validate_json(json))

    def note_damage(self, error: EchoNotesError) -> None:
        message = relative_message(error, self.workspace.vault.root)
        self.damage = list(dict.fromkeys([*self.damage, message]))

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """Record an error about one file in `damage`, and let the other work go on."""
        try:
            yield
        except (EchoNotesError, OSError) as error:
            self.has_unwritten |= isinstance(error, OSError)
            self.note_damage(explain(error))

    def _complete(self, entry: Entry) -> Entry:
        if not (effects := self.effects.get(entry.id)):
            return entry
        entry.hidden, entry.repeat_of = effects.hidden, effects.repeat_of
        if effects.outdated or effects.repeat_of:
            entry.status = "outdated" if effects.outdated else "repeat"
        # A second extraction of one recording is no second mention.
        repeats = (Mention.model_validate_json(self._json(other)) for other in effects.repeats)
        mentions = {(self.rows[own.id].recording_id, own.start_s): own for own in repeats}
        mentions.pop((entry.recording_id, entry.start_s), None)
        entry.also_said = list(mentions.values())
        entry.relations = [
            RelationLink(
                id=relation,
                type=type,
                is_source=is_source,
                other=Mention.model_validate_json(self._json(other)),
                other_value=None if self.effects_on(other).hidden else self.rows[other].value,
            )
            for relation, type, is_source, other in effects.links
        ]
        if entry.filed_by_meeting and entry.start_s is None:
            self._take_project(entry)
        return entry

    def _take_project(self, typed: Entry) -> None:
        """File a typed entry that has no project under the one of the entry that it replaced."""
        for link in typed.relations:
            if link.is_source and link.type in HIDING:
                replaced = self.entry(link.other.id)
                if replaced.subject_type == "project" and not replaced.filed_by_meeting:
                    typed.subject, typed.filed_by_meeting = replaced.subject, False

    def _json(self, entry_id: str) -> str:
        return str(column(self.cache, "SELECT json FROM entries WHERE id = ?", entry_id)[0])

    def _read_relations(self) -> list[RelationRow]:
        def read() -> list[RelationRow]:
            return list(map(relation_row, self.workspace.read(Relations).relations.values()))

        path = self.workspace.json_path(Relations)
        self._require(path, "SELECT 1 FROM memos WHERE name = 'ties' AND length(json) > 2")
        made_from = signature(self.workspace.vault, [path])
        return [
            RelationRow._make(relation)
            for relation in memoised(self.cache, "ties", made_from, read)
        ]

    def _require(self, path: str, was_used: str, *values: str) -> None:
        """Raise if a file that held decisions at the last reading is missing now."""
        is_gone = not (self._accepts_losses or self.workspace.vault.path(path).exists())
        if is_gone and column(self.cache, was_used, *values):
            raise DamagedError(
                f"{path}: This file held your decisions, and is missing. Restore it, or run "
                "`echo-notes memory rebuild` to go on without them."
            )

    def _read_vault(self) -> tuple[set[str], list[str]]:
        """Return the vault's private files and its transcripts."""
        vault, own = self.workspace.vault, f"{self.workspace.root}/"
        files = [path for path in vault.files if not path.startswith(own)]
        notes = [path for path in files if path.lower().endswith(".md")]
        made_from = fingerprint(files, signature(vault, notes))
        private = memoised(self.cache, "private", made_from, lambda: private_files(vault, notes))
        found = memoised(
            self.cache, "transcripts", made_from, lambda: find_distinct_transcripts(vault)
        )
        return set(private), sorted(found)

    def _signature(self, watched: list[str]) -> str:
        is_private = not self.private.isdisjoint(watched)
        return f"{self.setting} {is_private} {signature(self.workspace.vault, watched)}"

    def _list_candidates(self) -> list[str]:
        files = self.workspace.files()
        folder = self.workspace.path("candidatesDir") + "/"
        candidates = []
        for path in sorted(files):
            if original := original_of(path, files):
                self._note_copy(path, original)
            elif not path.startswith(folder) or not path.endswith(".md"):
                continue
            elif not path.endswith(REVIEW_SUFFIX):
                candidates.append(path)
            elif f"{path.removesuffix(REVIEW_SUFFIX)}.md" not in files:
                self.damage.append(f"{path}: Its candidate package is missing. Put it back.")
        # Of two files with one package, the one that has a review is the original.
        return sorted(candidates, key=lambda path: (review_path(path) not in files, len(path)))

    def _note_copy(self, path: str, original: str) -> None:
        self.conflicts.append(
            f"{path}: A copy of {original.rpartition('/')[2]}, probably from a sync conflict. "
            "It is not read. Carry over what you need, then delete it."
        )

    def _load(self, path: str) -> None:
        workspace, vault = self.workspace, self.workspace.vault
        own = [path, review_path(path)]
        before = signature(vault, own)
        try:
            package = read_package(vault, path)
            query = "SELECT path FROM packages WHERE id = ? AND path != ?"
            if originals := column(self.cache, query, package.id, path):
                self._note_copy(path, originals[0])
                return
            query = "SELECT 1 FROM rows WHERE package = ? AND status != 'pending'"
            self._require(review_path(path), query, path)
            reviews = read_reviews(vault, path, package)
        except (EchoNotesError, OSError) as error:
            self._set_aside(path, explain(error))
            return
        origin = self._origins.of(package.source)
        private = not self.private.isdisjoint(origin.watched)
        private |= bool(package.source.private and not origin.transcript)
        entries = read_entries(workspace, self.aliases, path, package, reviews, origin, private)
        self._drop(path)
        rows = []
        for entry in entries:
            is_taken = column(self.cache, "SELECT 1 FROM entries WHERE id = ?", entry.id)
            if is_taken or not _FIT_FOR_BLOCK_ID.fullmatch(entry.id):
                entry.id = plugin_fingerprint(package.id, entry.id)
            self.cache.execute(
                "INSERT INTO entries VALUES (?, ?, ?)", (entry.id, path, entry.model_dump_json())
            )
            rows.append(entry_row(entry, package.created_at))
        self.cache.executemany(
            f"INSERT INTO rows VALUES ({','.join('?' * len(EntryRow._fields))})", rows
        )
        watched = [*own, *origin.watched]
        # A file that changed while it was being read is read again next time.
        stored = self._signature(watched) if signature(vault, own) == before else ""
        self.cache.execute(
            "INSERT INTO packages VALUES (?, ?, ?, ?, NULL, ?, ?, ?, ?)",
            (
                *(path, package.id, stored, orjson.dumps(watched)),
                origin.file.path,
                workspace.meeting_page(package.fingerprint, package.source.transcript_path),
                rows[0].moment if rows else origin.recorded_at,
                private,
            ),
        )

    def _set_aside(self, path: str, error: EchoNotesError) -> None:
        self.note_damage(error)
        unsettled = "SELECT id FROM rows WHERE package = ? AND status = 'pending'"
        for table in "entries", "rows":
            self.cache.execute(f"DELETE FROM {table} WHERE id IN ({unsettled})", (path,))
        known = self.cache.execute("UPDATE packages SET signature = '' WHERE path = ?", (path,))
        if not known.rowcount and self.workspace.vault.path(review_path(path)).exists():
            self.unread.append(path)

    def _drop(self, path: str) -> None:
        for table, key in ("packages", "path"), ("rows", "package"), ("entries", "package"):
            self.cache.execute(f"DELETE FROM {table} WHERE {key} = ?", (path,))
