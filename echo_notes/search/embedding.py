"""Vectors for the index: from the local encoder or a provider, a batch at a time."""

import sqlite3
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from echo_notes.core.errors import EchoNotesError, TransientError
from echo_notes.core.progress import report
from echo_notes.core.settings import EmbeddingSettings
from echo_notes.models.gate import Gate
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.search.encoder import Floats, load_encoder
from echo_notes.search.store import Index

_PASSAGES_A_TASK = 512


class Embedder:
    """Turns texts into vectors. For a provider, creating one asks the outbound gate."""

    def __init__(self, settings: EmbeddingSettings, gate: Gate, what: str) -> None:
        self._settings, self.is_local = settings, settings.row.is_embedded
        if self.is_local:
            load_encoder(settings.model)  # now, so that a faulty one is reported here
        else:
            self._endpoint = open_endpoint("embedding", settings)
            gate.admit(self._endpoint, what, lambda: False)  # private text is never given to it
            self._redactor = gate.redactor()

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Return a vector of length 1 for each text."""
        embed = load_encoder(self._settings.model).embed if self.is_local else self._asked
        vectors = embed(texts)
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))

    def knows_any(self, words: Sequence[str]) -> bool:
        """Nonsense has a vector too. Only the local model can tell it from words."""
        return not self.is_local or any(map(load_encoder(self._settings.model).knows, words))

    @property
    def batch(self) -> int:
        return _PASSAGES_A_TASK if self.is_local else self._settings.row.batch

    def _asked(self, texts: Sequence[str]) -> Floats:
        from echo_notes.models.providers.http import request

        sent = list(map(self._redactor.hide, texts) if self._redactor else texts)
        body = {"model": self._endpoint.model, "input": sent}
        reply = request(self._endpoint, "POST", "/embeddings", self._settings.timeout_s, json=body)
        try:
            by_index = {row["index"]: row["embedding"] for row in reply.json["data"]}
            vectors = np.array([by_index[place] for place in range(len(texts))], np.float32)
        except (KeyError, TypeError, ValueError):
            vectors = np.zeros(0, np.float32)
        if vectors.ndim != 2 or not (vectors.size and np.isfinite(vectors).all()):
            raise TransientError(reply.problem("sent no usable vectors", "Check embedding.model."))
        return vectors


def model_id(settings: EmbeddingSettings) -> str:
    return f"{settings.provider} {settings.model}"


def missing_vectors(
    index: Index, settings: EmbeddingSettings, only_atoms: bool = False
) -> list[int]:
    """Return one passage's id for each text that this model has not embedded, newest first."""
    is_same = index.get("model") == model_id(settings)
    query = """SELECT min(p.id) FROM passages p JOIN files f ON f.id = p.file
        WHERE (? OR NOT (f.private OR p.private))
        AND NOT (? AND EXISTS (SELECT 1 FROM vectors WHERE digest = p.digest))
        AND NOT (? AND f.atom IS NULL)
        GROUP BY p.digest ORDER BY max(p.date) DESC"""
    return index.column(query, settings.row.is_embedded, is_same, only_atoms)


class VectorPlan:
    """The passages that lack vectors, in batches. The index is their checkpoint."""

    def __init__(
        self, index: Index, settings: EmbeddingSettings, gate: Gate, only_atoms: bool = False
    ) -> None:
        self._missing = missing_vectors(index, settings, only_atoms)
        self.count = len(self._missing)
        self.batches = range(0, self.count, _PASSAGES_A_TASK)
        """Each is the number of passages before it."""
        if not self._missing:
            return
        self._embedder = Embedder(settings, gate, f"{self.count:,} passages of the vault")
        if index.get("model") != model_id(settings):
            with index.changing():
                index.db.execute("DELETE FROM vectors")
                index.set("model", model_id(settings))
        report("Making vectors", 0, self.count)

    def embed(self, index: Index, batch: int) -> None:
        ids = self._missing[batch : batch + _PASSAGES_A_TASK]
        _embed(index, self._embedder, ids)
        report("Making vectors", batch + len(ids), self.count)


def complete_vectors(
    index: Index, settings: EmbeddingSettings, gate: Gate, only_atoms: bool = False
) -> int:
    """Make the missing vectors outside a flow. Returns how many were made."""
    plan = VectorPlan(index, settings, gate, only_atoms)
    for batch in plan.batches:
        plan.embed(index, batch)
    return plan.count


def _embed(index: Index, embedder: Embedder, ids: list[int]) -> None:
    query = f"""SELECT p.digest, p.plain FROM passages p JOIN files f ON f.id = p.file
        WHERE p.id IN ({",".join(map(str, ids))}) AND (? OR NOT (f.private OR p.private))
        AND NOT EXISTS (SELECT 1 FROM vectors WHERE digest = p.digest)"""
    rows = index.db.execute(query, (embedder.is_local,)).fetchall()
    for start in range(0, len(rows), embedder.batch):
        digests, texts = zip(*rows[start : start + embedder.batch], strict=True)
        vectors = _quantised(embedder(texts))
        _require_size(index.db, vectors.shape[1])
        with index.changing():
            # A passage may have been forgotten meanwhile.
            index.db.executemany(
                "REPLACE INTO vectors SELECT digest, ? FROM passages WHERE digest = ? LIMIT 1",
                zip(map(np.ndarray.tobytes, vectors), digests, strict=True),
            )


def _quantised(vectors: Floats) -> NDArray[np.int8]:
    """Scale each vector to int8. Only the direction counts, so the scale is not kept."""
    return np.asarray(
        np.round(127 * vectors / (abs(vectors).max(1, keepdims=True) + 1e-9)), np.int8
    )


def _require_size(db: sqlite3.Connection, size: int) -> None:
    if db.execute("SELECT length(vector) FROM vectors LIMIT 1").fetchone() not in (None, (size,)):
        raise EchoNotesError(
            "The embedding model gives vectors of another size than before. "
            "Run `echo-notes index --force`."
        )
