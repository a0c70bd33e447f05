"""The steps of `index`: passages first, so that keywords work while vectors are made."""

from collections.abc import Iterator
from contextlib import contextmanager

from echo_notes.core.locks import holding
from echo_notes.core.outcome import Indexed
from echo_notes.core.settings import Settings
from echo_notes.models.gate import Gate
from echo_notes.search.embedding import VectorPlan
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import (
    Index,
    delete_index,
    index_file,
    open_index,
    passages_lock,
    vectors_lock,
    with_index,
)
from echo_notes.vault.folder import Vault


class Indexing:
    """An index whose passages are up to date, and the vectors that it still needs."""

    def __init__(self, index: Index, settings: Settings, gate: Gate) -> None:
        self._vault, self._model = index.vault, settings.embedding.model_name
        index.require_sound()
        self.changed = refresh(index, settings)
        self.vectors = VectorPlan(index, settings.embedding, gate)

    def embed(self, batch: int) -> None:
        with open_index(self._vault) as index:
            self.vectors.embed(index, batch)

    def result(self) -> Indexed:
        with open_index(self._vault) as index:
            return Indexed(
                files=index.column("SELECT count(DISTINCT file) FROM passages")[0],
                passages=index.column("SELECT count(*) FROM passages")[0],
                changed=self.changed,
                embedded=self.vectors.count,
                model=self._model,
                skipped=index.column("SELECT path FROM files WHERE problem NOT NULL ORDER BY path"),
            )


@contextmanager
def plan_index(
    vault: Vault, settings: Settings, gate: Gate, afresh: bool = False
) -> Iterator[Indexing]:
    """Read the notes that have changed, and keep other commands from making vectors meanwhile."""
    with holding(vectors_lock(vault), "another command that makes vectors"):
        if afresh:
            with passages_lock(vault):
                delete_index(index_file(vault))
        yield with_index(vault, lambda index: Indexing(index, settings, gate))
