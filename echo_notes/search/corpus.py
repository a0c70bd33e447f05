"""The index as arrays in memory, with a row for each passage, so that a query costs no I/O."""

from datetime import date
from functools import cached_property
from typing import Any, NamedTuple, cast, get_args

import numpy as np
from numpy.typing import NDArray

from echo_notes.core.files import fold
from echo_notes.search.encoder import Floats
from echo_notes.search.keywords import folded
from echo_notes.search.passages import Kind
from echo_notes.search.store import Index

Mask = NDArray[np.bool_]
KINDS: tuple[Kind, ...] = get_args(Kind)
_BLOCK = 512


class Filters(NamedTuple):
    speakers: tuple[str, ...] = ()
    since: date = date.min
    until: date = date.max
    folders: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()
    withholds_private: bool = False


class Corpus:
    """Passages as rows in the order of their ids, so those of one file follow each other."""

    def __init__(self, index: Index, model: str, glossary: str = "") -> None:
        with index.db:
            index.db.execute("BEGIN")  # so that all is of one moment
            self.state = index.get("state")
            self._load_passages(index)
            self._load_projects(index)
            listing = index.column("SELECT id FROM files WHERE path = ?", glossary)
            self.in_glossary: Mask = np.isin(self.files, listing)
            self._load_vectors(index, model)

    def _load_passages(self, index: Index) -> None:
        kind = " ".join(f"WHEN '{kind}' THEN {number}" for number, kind in enumerate(KINDS))
        query = f"""SELECT p.id, file, CASE p.kind {kind} END, p.private OR f.private,
            coalesce(CAST(julianday(p.date) - 1721424.5 AS INTEGER), 1), length(plain)
            FROM passages p JOIN files f ON f.id = p.file ORDER BY p.id"""
        rows = np.fromiter(index.db.execute(query), np.dtype((np.int64, 6)))
        columns = cast("list[NDArray[np.int64]]", list(rows.T.copy()))
        self.ids, self.files, self.kinds, private, self.days, self.lengths = columns
        self.private = private.astype(bool)
        numbers: dict[str | None, int] = {None: 0}
        names = index.column("SELECT speaker FROM passages ORDER BY id")
        self.speaker_numbers = np.array([numbers.setdefault(n, len(numbers)) for n in names], int)
        self.speakers = {number: folded(name) for name, number in numbers.items() if name}

    def _load_projects(self, index: Index) -> None:
        query = """SELECT f.id, source.project FROM files f JOIN files source
            ON source.path = f.transcript WHERE source.project NOT NULL"""
        numbers: dict[str, int] = {}
        by_file = np.zeros(index.column("SELECT coalesce(max(id), 0) + 1 FROM files")[0], int)
        for file, name in index.db.execute(query):
            by_file[file] = numbers.setdefault(folded(name), len(numbers) + 1)
        self.project_numbers: NDArray[np.int64] = by_file[self.files]
        self.projects = {number: name for name, number in numbers.items()}

    def _load_vectors(self, index: Index, model: str) -> None:
        sizes = index.column("SELECT length(vector) FROM vectors LIMIT 1")
        size = sizes[0] if sizes and index.get("model") == model else 0
        self._vectors: NDArray[np.int8] = np.zeros((len(self.ids), size), np.int8)
        query = """SELECT coalesce(vector, zeroblob(?)) FROM passages LEFT JOIN vectors
            USING (digest) ORDER BY id"""
        found, self._norms = index.db.execute(query, (size,)), np.zeros(len(self.ids), np.float32)
        for start in range(0, len(self.ids) if size else 0, _BLOCK):
            block = b"".join(row[0] for row in found.fetchmany(_BLOCK))
            vectors = np.frombuffer(block, np.int8).reshape(-1, size)
            self._vectors[start : start + _BLOCK] = vectors
            self._norms[start : start + _BLOCK] = np.linalg.norm(vectors.astype("f"), axis=1)
        found.close()
        self.has_vector: Mask = self._norms > 0

    @cached_property
    def runs(self) -> NDArray[np.int64]:
        """A number for each row, shared by the passages of one kind in one file."""
        keys = self.files * len(KINDS) + self.kinds
        return np.cumsum(np.diff(keys, prepend=keys[:1]) != 0)

    @cached_property
    def has_memory(self) -> bool:
        return bool(self.is_kind("memory").any())

    def is_kind(self, *kinds: Kind) -> Mask:
        return np.isin(self.kinds, [KINDS.index(kind) for kind in kinds])

    def said_by(self, numbers: list[int]) -> Mask:
        return np.isin(self.speaker_numbers, numbers)

    def rows_of(self, ids: Any) -> tuple[NDArray[np.int64], Mask]:
        """The rows of those passages that were there at the loading, and which those are."""
        rows = np.minimum(np.searchsorted(self.ids, ids), len(self.ids) - 1)
        known = self.ids[rows] == ids
        return rows[known], known

    def cosines(self, vector: Floats) -> Floats:
        """Return each passage's cosine with the vector, or 0 if it has none."""
        found = np.zeros(len(self.ids), np.float32)
        # In blocks that fit the processor's cache. Floats would take four times the room.
        for start in range(0, len(found) if len(vector) == self._vectors.shape[1] else 0, _BLOCK):
            block = self._vectors[start : start + _BLOCK]
            found[start : start + _BLOCK] = block.astype(np.float32) @ vector
        return np.asarray(found / np.maximum(self._norms, 1), np.float32)

    def allowed(self, index: Index, filters: Filters) -> Mask:
        mask = (self.days >= filters.since.toordinal()) & (self.days <= filters.until.toordinal())
        if filters.withholds_private:
            mask &= ~self.private
        if filters.kinds:
            mask &= self.is_kind(*filters.kinds)
        if wanted := [f" {folded(name).strip()} " for name in filters.speakers]:
            names = self.speakers.items()
            mask &= self.said_by([n for n, name in names if any(w in f" {name} " for w in wanted)])
        if filters.folders or filters.tags:
            query = """SELECT f.id, ltrim(f.path, '/'), coalesce(source.tags, f.tags) FROM files f
                LEFT JOIN files source ON source.path = f.transcript"""
            files = [id for id, *rest in index.db.execute(query) if _fits(filters, *rest)]
            mask &= np.isin(self.files, files)
        return np.asarray(mask)


def _fits(filters: Filters, path: str, tags: str) -> bool:
    """Whether a file passes the filters. A tag includes nested tags; a "folder" may be a file."""
    folders = tuple(f"{fold(folder)}/".lstrip("/") for folder in filters.folders)
    own = (f" {fold(tag.strip().lstrip('#'))}{end}" for tag in filters.tags for end in " /")
    return f"{fold(path)}/".startswith(folders or "") and (
        not filters.tags or any(t in tags for t in own)
    )
