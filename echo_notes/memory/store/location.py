"""Finds the workspace wherever its user has moved it, and mends the paths that its files hold."""

import posixpath
from collections.abc import Iterator
from itertools import product
from typing import Any

import orjson

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import report
from echo_notes.core.settings import MemorySettings
from echo_notes.core.stored import DamagedError, parse_stored
from echo_notes.core.wording import LANGUAGES, wording
from echo_notes.core.writer import read_text
from echo_notes.memory.store.formats import RESTORE
from echo_notes.memory.store.package import REVIEW_SUFFIX
from echo_notes.memory.store.relations import Relations, relation_id
from echo_notes.memory.store.reviews import follow_package
from echo_notes.memory.store.system_files import MANIFEST, Manifest, reconcile
from echo_notes.memory.store.workspace import DEFAULT_FOLDER, Workspace
from echo_notes.vault.folder import Vault
from echo_notes.vault.properties import timestamp

_PLUGIN_SETTINGS = ".obsidian/plugins/echo-notes/data.json"
_PATHS = [wording("memory", language)["paths"] for language in LANGUAGES]


def find_workspace(vault: Vault, folder: str = "") -> Workspace | None:
    """Look for the workspace in `folder`, the plugin's folder, the default one, then anywhere."""
    roots = list(dict.fromkeys(filter(None, [folder, _plugin_folder(vault), DEFAULT_FOLDER])))
    # A move that was synced leaves the JSON behind, so the Markdown is looked for first.
    for suffix in ".md", ".json":
        for root, manifest in _manifests(vault, roots, suffix):
            reconcile(vault, posixpath.dirname(manifest))
            file = vault.path(manifest)
            workspace = Workspace(
                vault, manifest, parse_stored(read_text(file), file, Manifest, RESTORE)
            )
            if workspace.root != root:
                _follow_move(workspace, root)
            return workspace
    for root, paths in product(roots, _PATHS):
        if any(vault.path(f"{root}/{paths['candidatesDir']}").glob("*.md")):
            raise DamagedError(
                f"{vault.path(root) / paths['manifest']}: The manifest of this workspace is "
                "missing. Restore it, or run `echo-notes memory list` on a computer that has it, "
                "and sync."
            )
    return None


def require_workspace(vault: Vault, folder: str = "") -> Workspace:
    if not (workspace := find_workspace(vault, folder)):
        raise UsageError(
            f"{vault.root} has no Echo Memory yet. Run `echo-notes memory init --name NAME` first."
        )
    return workspace


def _manifests(vault: Vault, roots: list[str], suffix: str) -> Iterator[tuple[str, str]]:
    """Yield the folder and manifest path of each workspace that has a manifest with this suffix."""
    for root, paths in product(roots, _PATHS):
        manifest = f"{root}/{paths['manifest']}"
        if vault.path(manifest).with_suffix(suffix).exists():
            yield root, manifest
    found = {}
    for path, paths in product(vault.named(MANIFEST + suffix), _PATHS):
        ending = f"/{paths['manifest'].removesuffix('.json')}{suffix}"
        if path.endswith(ending) and vault.path(path).exists():
            root = path.removesuffix(ending)
            found[root] = f"{root}/{paths['manifest']}"
    if len(found) > 1:
        raise UsageError(
            f"This vault has several memory folders: {', '.join(found)}. Choose one with "
            "`echo-notes config set memory.folder FOLDER`."
        )
    yield from found.items()


def _follow_move(workspace: Workspace, root: str) -> None:
    """Rewrite the stored paths for a new root. The manifest goes last, so a kill loses nothing."""
    vault, former = workspace.vault, workspace.root

    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: moved(own) for key, own in value.items()}
        is_inside = isinstance(value, str) and value.startswith(f"{former}/")
        return root + value[len(former) :] if is_inside else value

    def move_manifest(manifest: Manifest) -> None:
        manifest.root_folder, manifest.paths = root, moved(manifest.paths)
        manifest.entity_index = moved(manifest.entity_index)
        for run in manifest.runs.values():
            run.candidate_path = moved(run.candidate_path)
            run.meeting_path = moved(run.meeting_path)

    def move_relations(stored: Relations) -> None:
        for relation in stored.relations.values():
            ends = [end for event in relation.history for end in (event.source, event.target)]
            for end in relation.source, relation.target, *ends:
                end.candidate_path = f"{candidates}/{posixpath.basename(end.candidate_path)}"
                end.review_path = f"{candidates}/{posixpath.basename(end.review_path)}"
            relation.id = relation_id(relation.type, relation.source, relation.target)
            stored.updated_at = timestamp()
        stored.relations = {relation.id: relation for relation in stored.relations.values()}

    with workspace.lock:
        workspace.reload()
        if workspace.root != former:  # another command was first
            return
        move_manifest(workspace.manifest)
        candidates = workspace.path("candidatesDir")
        for path in sorted(vault.files_in(candidates)):
            if path.endswith(REVIEW_SUFFIX):
                follow_package(vault, f"{path.removesuffix(REVIEW_SUFFIX)}.md")
        workspace.change(Relations, move_relations)
        workspace.change_manifest(move_manifest)
    report(f"Echo Memory has moved from {former} to {root}, and is followed there.")


def _plugin_folder(vault: Vault) -> str:
    try:
        plugin = orjson.loads(read_text(vault.path(_PLUGIN_SETTINGS)).removeprefix("\ufeff"))
        return MemorySettings(folder=plugin["memoryRootFolder"]).folder
    except (OSError, ValueError, LookupError, TypeError, EchoNotesError):
        return ""  # only a hint at where to look
