"""Searching one vault. A `Searcher` stays warm between queries, and threads may share it."""

import time
from datetime import date
from threading import Lock

import numpy as np
from filelock import Timeout
from pydantic import BaseModel, Field

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import report, warn
from echo_notes.core.settings import Settings
from echo_notes.models.gate import Gate
from echo_notes.search import ranking
from echo_notes.search.corpus import Corpus, Filters
from echo_notes.search.embedding import Embedder, complete_vectors, missing_vectors, model_id
from echo_notes.search.encoder import Floats, load_encoder
from echo_notes.search.extractive import AnswerSpan, load_reader
from echo_notes.search.passages import Kind
from echo_notes.search.question import ParsedQuery, understand
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import Index, vectors_lock, with_index
from echo_notes.vault.folder import Vault

MAX_HITS = 1_000
MOST_VECTORS_UNASKED = 2_000
RERANKED, RERANKER = 40, 0.4
REST_AFTER_FAILURE_S = 60
"""For so long only keywords are searched, so that no query waits for a dead provider again."""


class Hit(BaseModel):
    """A passage that a search found. Paths are relative to the vault."""

    path: str
    line: int
    text: str
    score: float
    date: str
    kind: Kind
    speaker: str | None
    start_s: float | None
    transcript: str | None
    recording: str | None
    memory_id: str | None
    quote: str | None
    """What a memory rests on."""
    superseded_on: str | None
    """For a memory that is history, the day of what replaced it."""
    id: int = Field(0, exclude=True)
    project: str | None = Field(None, exclude=True)
    unreviewed: bool = Field(False, exclude=True)
    """It is of a meeting, in a vault that has approved memory beside it."""
    follows: str = Field("", exclude=True)
    """The earlier memory through which it was found."""
    plain: str = Field(exclude=True)
    utterance: str | None = Field(exclude=True)
    relevance: float | None = Field(None, exclude=True)
    """The reranker's log odds that it answers the query."""


class Searcher:
    def __init__(self, vault: Vault, settings: Settings, gate: Gate) -> None:
        self.vault, self._settings, self._gate = vault, settings, gate
        self._corpus: Corpus | None = None
        self._embedder: Embedder | None = None
        self._failed_at: float | None = None
        self._using = Lock()

    def update(self) -> None:
        """Take in what has changed in the vault. A few missing vectors are made on the spot."""
        with self._using:
            with_index(self.vault, self._update)

    def understand(self, query: str) -> ParsedQuery:
        speakers, projects = (own.speakers, own.projects) if (own := self._corpus) else ({}, {})
        return understand(query, speakers, projects, date.today())

    def search(self, query: str, limit: int, filters: Filters, rerank: bool = False) -> list[Hit]:
        """Search the vault as it was at the last `update`."""
        if not 0 < limit <= MAX_HITS:
            raise UsageError(f"Give a limit from 1 to {MAX_HITS:,}.")
        with self._using:
            hits = with_index(self.vault, lambda index: self._search(index, query, limit, filters))
        return (self.reranked(query, hits) if rerank else hits)[:limit]

    def reranked(self, query: str, hits: list[Hit]) -> list[Hit]:
        """Add the reranker's scores to the best hits. None falls, so the rest stay in order."""
        question, best = self.understand(query), hits[:RERANKED]
        # A name that was not asked for would pass for the answer to any "who".
        texts = [
            f"{hit.speaker}: {hit.plain}" if hit.speaker and question.speakers else hit.plain
            for hit in best
        ]
        odds = self.relevance(question.topic, texts)
        for hit, own in zip(best, odds, strict=False):
            hit.score, hit.relevance = round(hit.score + RERANKER * (own - min(odds)), 4), own
        return _ranked(best) + hits[RERANKED:]

    def relevance(self, question: str, texts: list[str]) -> list[float]:
        """Return the log odds that each text answers the question, or none without a reranker."""
        try:
            if texts:
                reranker = load_encoder(self._settings.embedding.reranker)
                return list(map(float, reranker.relevance(question, texts)))
        except EchoNotesError as error:
            warn(f"The hits are not reranked. {error}")
        return []

    def answer_spans(self, question: str, texts: list[str]) -> list[AnswerSpan]:
        """Return where each English text answers the question, or none without a reader."""
        try:
            if texts:
                return load_reader(self._settings.embedding.reader).spans(question, texts)
        except EchoNotesError as error:
            warn(f"The answer is looked for without the reader. {error}")
        return []

    def neighbours(self, hit: Hit, reach: int) -> list[Hit]:
        """Return a turn with those within `reach` of it, less those that a memory stands for."""
        query = """SELECT near.id FROM passages own JOIN passages near USING (file, kind)
            WHERE own.id = ?1 AND near.id BETWEEN ?1 - ?2 AND ?1 + ?2 AND NOT EXISTS (
                SELECT 1 FROM files meeting JOIN files memory USING (recording_id)
                JOIN passages entry ON entry.file = memory.id WHERE meeting.id = own.file
                AND memory.kind = 'memory' AND entry.utterance = near.utterance)"""

        def read(index: Index) -> list[Hit]:
            near = dict.fromkeys(index.column(query, hit.id, reach), 0.0)
            return _hits(index, near, date.max, hit.unreviewed)

        others = (near for near in with_index(self.vault, read) if near.id != hit.id)
        return sorted([hit, *others], key=lambda near: near.id)

    def _update(self, index: Index) -> None:
        refresh(index, self._settings)
        self._recover()
        if self._corpus and self._corpus.state == index.get("state"):
            return
        embedding = self._settings.embedding
        missing = len(missing_vectors(index, embedding))
        can_embed = embedding.row.is_embedded and self._failed_at is None
        if can_embed and 0 < missing <= MOST_VECTORS_UNASKED:
            try:
                with vectors_lock(self.vault).acquire(blocking=False):
                    missing -= complete_vectors(index, embedding, self._gate)
            except Timeout:
                pass  # `index` is making them
            except EchoNotesError as error:
                self._fail(error)
        if missing > 0 and self._failed_at is None:
            report(
                f"Passages found by keywords alone until `echo-notes index` is done: {missing:,}."
            )
        self._corpus = Corpus(index, model_id(embedding), self._settings.glossary.file)

    def _search(self, index: Index, query: str, limit: int, filters: Filters) -> list[Hit]:
        self._recover()
        if not self._corpus or self._corpus.state != index.get("state"):
            self._update(index)
        corpus, question = self._corpus, self.understand(query)
        assert corpus
        if not (question.terms and len(corpus.ids)):
            return []
        filters = filters._replace(until=min(filters.until, question.as_of or date.max))
        allowed = corpus.allowed(index, filters)
        vector = self._vector(question.gist) if corpus.has_vector.any() else None
        is_known = not self._embedder or self._embedder.knows_any(question.terms)
        scores = ranking.score(index, corpus, question, vector, allowed, is_known)
        count = min(max(limit, RERANKED), len(scores))
        rows = np.argpartition(-scores, count - 1)[:count]
        best = {int(corpus.ids[row]): scores[row] for row in rows if scores[row] > -np.inf}
        return _ranked(_hits(index, best, filters.until, corpus.has_memory))

    def _vector(self, text: str) -> Floats | None:
        try:
            if self._failed_at is None:
                settings = self._settings.embedding
                self._embedder = self._embedder or Embedder(settings, self._gate, "the query")
                return self._embedder([text])[0]  # type: ignore[no-any-return]
        except EchoNotesError as error:
            self._fail(error)
        return None

    def _fail(self, error: EchoNotesError) -> None:
        self._failed_at = time.monotonic()
        warn(f"Only keywords are searched. {error}")

    def _recover(self) -> None:
        """Start afresh after a rest: vectors may be missing, and the key may be a new one."""
        if self._failed_at and time.monotonic() - self._failed_at >= REST_AFTER_FAILURE_S:
            self._failed_at = self._corpus = self._embedder = None


def _ranked(hits: list[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.path, hit.line))


def _hits(index: Index, scores: dict[int, float], until: date, has_memory: bool) -> list[Hit]:
    query = f"""SELECT p.*, ltrim(f.path, '/') AS path, f.transcript, f.recording, source.project
        FROM passages p JOIN files f ON f.id = p.file
        LEFT JOIN files source ON source.path = f.transcript
        WHERE p.id IN ({",".join(map(str, scores))})"""
    hits = []
    for row in index.rows(query):
        if (row["superseded_on"] or "") > until.isoformat():
            row["superseded_on"] = None  # it still held then
        row["unreviewed"] = has_memory and row["kind"] in ("transcript", "minutes")
        lift = ranking.HISTORY if row["superseded_on"] else 0
        hits.append(Hit(**row, score=round(scores[row["id"]] + lift, 4)))
    return hits
