"""Brings the index's passages in step with the vault, reading only files that changed."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

import orjson
from filelock import Timeout

from echo_notes.audio.formats import is_original
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.files import is_link
from echo_notes.core.locks import holding
from echo_notes.core.progress import report, warn
from echo_notes.core.settings import Settings
from echo_notes.core.strings import fingerprint
from echo_notes.core.writer import is_revision
from echo_notes.search.documents import read_document
from echo_notes.search.passages import Document
from echo_notes.search.store import Index, passages_lock, with_index
from echo_notes.vault.finding import TRANSCRIPT_SUFFIX, frontmatter_of, original_of
from echo_notes.vault.folder import Vault, visible_entries
from echo_notes.vault.forgotten import drop_forgotten_copies, forgotten_codes, is_marker
from echo_notes.vault.privacy import private_files
from echo_notes.vault.transcript_file import TranscriptFile

T = TypeVar("T")
_FILES_A_TRANSACTION = 500
_LINKED_FOLDER = Document(problem="It is a link to a folder, of which only meetings are read.")


def refresh(index: Index, settings: Settings) -> int:
    """Update the passages of changed files. Returns how many were read or dropped."""
    with holding(passages_lock(index.vault), "another command to update the index"):
        index.vault.clear_listing()
        found = _without_linked_notes(dict(_signatures(index.vault)))
        state = fingerprint(
            list(found.items()), settings.memory.folder, settings.notes.templates_folder
        )
        if index.get("vault") == state:
            return 0
        skipped = _skipped(index.vault, found)
        notes = {path: own for path, own in found.items() if _is_indexed(path, own, skipped)}
        known = dict(index.db.execute("SELECT path, signature FROM files WHERE kind != 'memory'"))
        changed = {path: own for path, own in notes.items() if known.get(path) != own}
        gone = known.keys() - notes.keys()
        changed |= dict(_with_minutes_revised(index.vault, changed))
        were_forgotten = _were_forgotten(index, gone)
        _put(index, changed)
        with index.changing():
            for path in gone:
                index.drop(path)
            _put_memory(index, settings)
            _mark_private(index)
            # Last, so that the passages of a file that was moved find their vectors.
            index.drop_unused_vectors()
            index.set("recordings", orjson.dumps(list(filter(is_original, found))).decode())
            index.set("vault", state)
        if were_forgotten:  # perhaps on another computer
            index.scrub()
            drop_forgotten_copies(index.vault)
            with index.changing():
                index.set("forgotten", fingerprint(sorted(forgotten_codes(index.vault))))
        return len(changed) + len(gone)


def with_fresh_index(vault: Vault, settings: Settings, read: Callable[[Index], T]) -> T:
    """Refresh the index, and then read from it."""

    def work(index: Index) -> T:
        refresh(index, settings)
        return read(index)

    return with_index(vault, work)


def refresh_written(vault: Vault, paths: Iterable[str]) -> None:
    """Index only these files. A failure only warns, since the next search makes up for it."""
    try:
        changed = {path: _signature(vault.path(path).stat()) for path in paths}
        with suppress(Timeout), passages_lock(vault).acquire(blocking=False):
            with_index(vault, lambda index: _put(index, _differing(index, changed)))
    except (EchoNotesError, OSError) as error:
        warn(f"The index was not updated. {explain(error)}")


def _warn_unsearched(path: str, problem: str) -> None:
    warn(f"{path} is not searched. {problem}")


def _with_minutes_revised(vault: Vault, changed: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Apply edits made in Obsidian to the minutes, and yield those notes' new signatures."""
    for path in [path for path in changed if b"analysis_status" in frontmatter_of(vault, path)]:
        from echo_notes.minutes.revision import follow_corrections

        with suppress(EchoNotesError, OSError):  # whoever reads it reports that
            follow_corrections(TranscriptFile(vault, path))
            yield path, _signature(vault.path(path).stat())


def _were_forgotten(index: Index, gone: Iterable[str]) -> bool:
    """Whether there is a new marker, or a transcript goes that has one. Either may arrive first."""
    codes = forgotten_codes(index.vault)
    is_new = codes and index.get("forgotten") != fingerprint(sorted(codes))
    query = "SELECT recording_id FROM files WHERE path = ?"
    ids = (own for path in gone for own in index.column(query, path))
    return bool(is_new or (codes and any(fingerprint(own) in codes for own in ids)))


def _differing(index: Index, signatures: dict[str, str]) -> dict[str, str]:
    query = "SELECT signature FROM files WHERE path = ?"
    return {path: own for path, own in signatures.items() if index.column(query, path) != [own]}


def _signatures(vault: Vault) -> Iterator[tuple[str, str]]:
    """Yield each visible file with its signature. Only notes and JSON have their times in it."""

    def unlisted(folder: str, error: OSError) -> None:
        if not folder:
            raise error
        _warn_unsearched(folder, str(explain(error)).removeprefix(f"{error.filename}: "))

    for path, entry in visible_entries(str(vault.root), on_error=unlisted):
        if path.lower().endswith((".md", ".json")):
            try:
                yield path, _signature(entry.stat())
            except OSError:
                yield path, "unreadable"
        else:
            is_to_folder = is_link(entry) and not os.path.isfile(entry.path)  # noqa: PTH113
            yield path, "link" if is_to_folder else ""


def _signature(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"


def _skipped(vault: Vault, paths: Iterable[str]) -> tuple[str, ...]:
    """Return the folders that are not indexed: the templates, and those of memory's manifests."""
    manifests = (path for path in paths if path.endswith(("/echo-memory.json", "/echo-memory.md")))
    folders = vault.notes.templates_folder.strip("/"), *map(posixpath.dirname, manifests)
    return tuple(f"{folder}/" for folder in folders)


def _without_linked_notes(found: dict[str, str]) -> dict[str, str]:
    """Leave out the notes in linked folders, which could be anywhere on the machine."""
    linked = tuple(f"{path}/" for path, own in found.items() if own == "link")
    return {
        path: own
        for path, own in found.items()
        if not path.startswith(linked) or path.endswith(TRANSCRIPT_SUFFIX) or is_original(path)
    }


def _is_indexed(path: str, signature: str, skipped: tuple[str, ...]) -> bool:
    if not path.lower().endswith(".md"):
        return signature == "link"
    return not (
        is_revision(path) or is_marker(path) or path.startswith(skipped) or original_of(path)
    )


def _put(index: Index, signatures: dict[str, str]) -> None:
    paths = list(signatures)
    for start in range(0, len(paths), _FILES_A_TRANSACTION):
        with index.changing():
            index.set("vault", None)
            for path in paths[start : start + _FILES_A_TRANSACTION]:
                is_link = signatures[path] == "link"
                document = _LINKED_FOLDER if is_link else read_document(index.vault, path)
                if document.problem:
                    _warn_unsearched(path, document.problem)
                index.put(path, signatures[path], document)
        if len(paths) > _FILES_A_TRANSACTION:
            report("Reading notes", min(start + _FILES_A_TRANSACTION, len(paths)), len(paths))


def _put_memory(index: Index, settings: Settings) -> None:
    """Index approved memory under `/` plus its review's path, since that file is indexed too."""
    from echo_notes.memory.session import reading
    from echo_notes.memory.store.location import find_workspace
    from echo_notes.search.memory_passages import memory_documents

    documents: dict[str, Document] = {}
    try:
        if workspace := find_workspace(index.vault, settings.memory.folder):
            with reading(workspace) as store:
                documents = {f"/{path}": own for path, own in memory_documents(store)}
            for problem in store.damage:
                warn(problem)
    except (EchoNotesError, OSError) as error:
        warn(f"Memory is not searched. {explain(error)}")
    known = dict(index.db.execute("SELECT path, signature FROM files WHERE kind = 'memory'"))
    for path in known.keys() - documents.keys():
        index.drop(path)
    for path, document in documents.items():
        if known.get(path) != (signature := fingerprint(repr(document))):
            index.put(path, signature, document)


def _mark_private(index: Index) -> None:
    """Mark as private the flagged notes, what they link to, and whatever was made from those."""
    vault, flagged = index.vault, index.column("SELECT path FROM files WHERE is_flagged")
    unread = index.column("SELECT path FROM files WHERE is_flagged AND problem NOT NULL")
    private = {*unread, *private_files(vault, flagged)}
    query = "SELECT path, transcript FROM files WHERE kind = 'memory'"
    private |= {path for path, source in index.db.execute(query) if source in private}
    query = """SELECT made.path, made.source, own.path FROM files made LEFT JOIN files own
        ON own.recording_id = made.recording_id AND own.kind = 'transcript'
        WHERE made.atom NOT NULL OR made.source NOT NULL"""
    made = index.db.execute(query) if private else ()
    private |= {path for path, *sources in made if not private.isdisjoint(sources)}
    before = set(index.column("SELECT path FROM files WHERE private"))
    changes = [(path in private, path) for path in private ^ before]
    index.db.executemany("UPDATE files SET private = ? WHERE path = ?", changes)
