"""How often each atomic note was used. It is kept in the index, so that asking rewrites no note."""

from collections.abc import Iterable

from echo_notes.search.store import Index, with_index
from echo_notes.vault.folder import Vault


def count_uses(vault: Vault, paths: Iterable[str]) -> None:
    """One more use of each. Paths that the index knows as no atomic note are passed over."""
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
    """By path, most used first, with what the plugin had counted. Unused notes are left out."""
    query = """SELECT path, earlier_uses + coalesce(count, 0) AS total
        FROM files LEFT JOIN uses USING (atom) WHERE total > 0 ORDER BY total DESC, path"""
    return with_index(vault, lambda index: dict(index.db.execute(query)))
