"""Opens the memory store. Opening takes in the user's ticks, and closing updates the pages."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.files import delete_file
from echo_notes.core.locks import holding
from echo_notes.core.progress import report
from echo_notes.core.settings import MemorySettings
from echo_notes.memory.pages.actions import ActionsPage
from echo_notes.memory.pages.inbox import Inbox
from echo_notes.memory.pages.layout import update_lines
from echo_notes.memory.pages.views import mark_all_stale, write_views
from echo_notes.memory.store.cache import cache_file, column, memoised, open_cache
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.package import read_package, review_path
from echo_notes.memory.store.reviews import save_decisions
from echo_notes.memory.store.workspace import Workspace
from echo_notes.vault.finding import reattach_json_files
from echo_notes.vault.forgotten import drop_forgotten_copies

Purpose = Literal["look", "change", "rebuild"]
"""A look writes only after ticks, or a change of files. A rebuild trusts nothing that is cached."""


@contextmanager
def locked_cache(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    with holding(workspace.lock, "another memory command"), open_cache(workspace.vault) as cache:
        yield cache


@contextmanager
def reading(
    workspace: Workspace, afresh: bool = False, mends: bool = False
) -> Iterator[MemoryStore]:
    """Open the store without taking in ticks. It writes to the vault only if it `mends` moves."""
    with locked_cache(workspace) as cache:
        workspace.vault.clear_listing()
        if mends:
            reattach_json_files(workspace.vault)
            drop_forgotten_copies(workspace.vault)
        workspace.reload()
        if afresh:
            cache.execute("UPDATE packages SET signature = ''")
            cache.execute("DELETE FROM memos")
        yield MemoryStore(workspace, cache, accepts_losses=afresh)


@contextmanager
def open_memory(
    workspace: Workspace, settings: MemorySettings, purpose: Purpose = "change"
) -> Iterator[MemoryStore]:
    with reading(workspace, afresh=purpose == "rebuild", mends=True) as store:
        # Outlasts a kill or a full disk between a decision and its pages.
        unfinished = cache_file(workspace.vault).with_suffix(".unfinished")
        was_cut_short = unfinished.exists()
        unfinished.touch()
        inbox, actions = Inbox(store), ActionsPage(store)
        is_ticked = False
        with store.noting_damage():
            if is_ticked := actions.take_ticks():
                store.refresh()
        with store.noting_damage():
            if taken := inbox.take_ticks():
                report(f"Decisions taken from the inbox: {taken}.")
                is_ticked = True
        failure = None
        try:
            yield store
        except EchoNotesError as error:
            failure = error
        undrawn = column(store.cache, "SELECT 1 FROM packages WHERE drawn IS NULL LIMIT 1")
        is_behind = undrawn or actions.is_behind
        if is_ticked or was_cut_short or (not failure and (purpose != "look" or is_behind)):
            with store.noting_damage():
                inbox.take_answers()
            if purpose == "rebuild":
                add_missing_reviews(store, column(store.cache, "SELECT path FROM packages"))
            _update_lines(store)
            if purpose == "rebuild" or settings.rebuild == "after-review":
                write_views(store)
            for page in actions, inbox:
                with store.noting_damage():
                    page.write()
        if not store.has_unwritten:
            delete_file(unfinished)
    if failure:
        raise failure


def _update_lines(store: MemoryStore) -> None:
    workspace, known = store.workspace, len(store.workspace.manifest.entity_index)
    update_lines(store)
    # A new cache cannot know which pages are out of date.
    memoised(store.cache, "views", store.setting, lambda: mark_all_stale(store))
    if len(pages := workspace.manifest.entity_index) > known:
        workspace.change_manifest(lambda manifest: manifest.entity_index.update(pages))
    store.cache.commit()  # so that a page stays marked as stale if writing it is cut short


def add_missing_reviews(store: MemoryStore, packages: Iterable[str]) -> None:
    """Write all-pending reviews where old plugin versions or a killed run left none to link to."""
    vault = store.workspace.vault
    for path in packages:
        if not vault.path(review_path(path)).exists():
            with store.noting_damage():
                save_decisions(store.workspace, path, read_package(vault, path), [])
