"""The whole job of `index`: passages first, so that keywords work while vectors are made."""

from echo_notes.checkpoints import CachedTask
from echo_notes.outbound import Gate
from echo_notes.outcome import Indexed
from echo_notes.progress import holding
from echo_notes.search.embedding import complete_vectors
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import (
    Index,
    delete_index,
    index_file,
    passages_lock,
    vectors_lock,
    with_index,
)
from echo_notes.settings import Settings
from echo_notes.vault.folder import Vault


def index_vault(
    vault: Vault, settings: Settings, gate: Gate, task: CachedTask, afresh: bool = False
) -> Indexed:
    def work(index: Index) -> Indexed:
        index.require_sound()
        changed = refresh(index, settings)
        embedded = complete_vectors(index, settings.embedding, gate, task)
        return Indexed(
            files=index.column("SELECT count(DISTINCT file) FROM passages")[0],
            passages=index.column("SELECT count(*) FROM passages")[0],
            changed=changed,
            embedded=embedded,
            model=settings.embedding.model_name,
            skipped=index.column("SELECT path FROM files WHERE problem NOT NULL ORDER BY path"),
        )

    with holding(vectors_lock(vault), "another command that makes vectors"):
        if afresh:
            with passages_lock(vault):
                delete_index(index_file(vault))
        return with_index(vault, work)
