"""What forgetting removes from the home folder: caches, the search index and past runs."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from echo_notes.core.checkpoints import checkpoints_of
from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine
from echo_notes.engine.failures import note_success
from echo_notes.engine.history import erase_runs
from echo_notes.engine.presence import keeping_engine
from echo_notes.engine.state import state_path
from echo_notes.forgetting.target import Removal, Target, deletion
from echo_notes.forgetting.transcripts import former_paths
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import Index, delete_index, index_file, index_folder, with_index
from echo_notes.speech.speakers.paths import voices_folder
from echo_notes.vault.playable import copy_of


def caches(target: Target) -> Iterator[Removal]:
    """Delete the recording's checkpoints, playable copies, voice prints and voice clips."""
    ids = sorted(target.recording_ids)
    for place in checkpoints_of, copy_of, voices_folder:
        for path in filter(Path.exists, map(place, ids)):
            remove = partial(shutil.rmtree, path) if path.is_dir() else deletion(path).do
            yield Removal("delete", path, remove)


def index(target: Target) -> Iterator[Removal]:
    """Purge the vault's index once its files are gone, and delete any from before it was moved."""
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


def runs(target: Target) -> Iterator[Removal]:
    """Erase the runs that name the recording. A preview does not start the engine to look."""
    if state_path().exists():
        paths = target.recordings | target.transcripts | former_paths(target)
        yield Removal("edit", state_path().parent, partial(_erase, target.vault.id, paths))


@keeping_engine()
def _erase(vault_id: str, paths: frozenset[str]) -> None:
    client = EngineClient(start_engine())
    own = [
        run["id"]
        for run in client.find_all("flow_runs", {"sort": "ID_DESC"})
        if run["parameters"].get("vault") in (vault_id, "", None)
        if not paths.isdisjoint([run["parameters"].get("source"), run["labels"].get("output")])
    ]
    erase_runs(client, own)
    note_success(vault_id, set(paths), forgets=True)
