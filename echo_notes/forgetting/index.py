"""What forgetting removes of the search index: passages, their words and their vectors."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from echo_notes.forgetting.target import Removal, Target
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import Index, delete_index, index_file, index_folder, with_index


def index(target: Target) -> Iterator[Removal]:
    """After the vault's own files. Another index holds the recording if its vault was moved."""
    for file in sorted(index_folder().glob("*.sqlite")):
        if file == index_file(target.vault):
            yield Removal("edit", file, partial(with_index, target.vault, partial(_purge, target)))
        elif _may_hold(file, target):
            yield Removal("delete", file, partial(delete_index, file))


def _purge(target: Target, index: Index) -> None:
    refresh(index, target.settings)
    index.scrub()


def _may_hold(file: Path, target: Target) -> bool:
    try:
        with closing(sqlite3.connect(file)) as db:
            held = db.execute("SELECT recording_id, transcript FROM files").fetchall()
    except sqlite3.DatabaseError:
        return True
    return any(id in target.recording_ids or path in target.transcripts for id, path in held)
