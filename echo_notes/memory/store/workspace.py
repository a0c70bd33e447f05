"""The workspace: its manifest, where each of its files belongs, and its run log."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from echo_notes.core.errors import UsageError
from echo_notes.core.locks import lock
from echo_notes.core.stored import parse_stored, write_stored
from echo_notes.core.strings import one_line
from echo_notes.core.wording import wording
from echo_notes.core.writer import read_text, update
from echo_notes.memory.store.formats import (
    Absent,
    PluginFile,
    Record,
    plugin_fingerprint,
    safe_name,
)
from echo_notes.memory.store.markdown_copies import reconcile
from echo_notes.vault.blocks import escape
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link
from echo_notes.vault.properties import timestamp

DEFAULT_FOLDER = "Echo Memory"
PROFILE_FOLDERS = {
    "person": "peopleDir",
    "organization": "organizationsDir",
    "project": "projectsDir",
}
RESTORE = "Restore it from a backup or your sync history; nothing was changed."


class User(Record):
    display_name: str
    role: str = ""
    recent_goal: str = ""


class Run(Record):
    fingerprint: str
    transcript_path: str
    candidate_path: str
    meeting_path: Absent[str] = None
    provider: str = ""
    model: str = ""
    created_at: str = ""


class Manifest(PluginFile):
    root_folder: str
    language: Literal["en", "zh"] = "zh"
    initialized_at: str = ""
    user: User
    paths: dict[str, str | dict[str, str]]
    runs: dict[str, Run] = {}
    entity_index: dict[str, str] = {}


@dataclass
class Workspace:
    vault: Vault
    manifest_path: str
    manifest: Manifest

    @property
    def root(self) -> str:
        return self.manifest.root_folder

    @property
    def words(self) -> dict[str, Any]:
        return wording("memory", self.manifest.language)

    @property
    def lock(self) -> FileLock:
        return memory_lock(self.vault)

    def files(self) -> set[str]:
        return self.vault.files_in(self.root)

    def path(self, key: str) -> str:
        """The vault path for a key of the manifest's `paths`."""
        stored = self.manifest.paths.get(key)
        return stored if isinstance(stored, str) else f"{self.root}/{self.words['paths'][key]}"

    def system_path(self, name: str) -> str:
        return f"{self.path('systemDir')}/{name}"

    @cached_property
    def user_profiles(self) -> dict[str, str]:
        """Pages by category."""
        stored = self.manifest.paths.get("userProfiles")
        defaults = _under(self.root, self.words["user_profiles"])
        return defaults | (stored if isinstance(stored, dict) else {})

    def profile(self, key: str, name: str) -> str:
        """The page of a subject, which keeps its place once the manifest is saved."""
        if key not in self.manifest.entity_index:
            folder = self.path(PROFILE_FOLDERS[key.partition(":")[0]])
            page = f"{folder}/{safe_name(name)} {plugin_fingerprint(key)[:6]}.md"
            self.manifest.entity_index[key] = page
        return self.manifest.entity_index[key]

    def meeting_page(self, fingerprint: str, transcript: str) -> str:
        if (run := self.manifest.runs.get(fingerprint)) and run.meeting_path:
            return run.meeting_path
        code = plugin_fingerprint(transcript)[:8]
        return f"{self.path('meetingsDir')}/{file_title(transcript)} {code}.md"

    def reload(self) -> None:
        self.reconcile()
        self.manifest = read_manifest(self.vault.path(self.manifest_path))

    def change_manifest(self, change: Callable[[Manifest], object]) -> None:
        file = self.vault.path(self.manifest_path)

        def changed(text: str) -> str:
            self.manifest = parse_stored(text, file, Manifest, RESTORE)
            before = self.manifest.model_dump_json(indent=2)
            change(self.manifest)
            after = self.manifest.model_dump_json(indent=2)
            return text if after == before else f"{after}\n"

        update(file, changed, create=False)
        self.reconcile()

    def reconcile(self) -> None:
        """After a change of one of the JSON files."""
        reconcile(self.vault, posixpath.dirname(self.manifest_path))

    def log(self, transcript: str, event: str, **values: object) -> None:
        """Add a line to today's run log. It must hold no spoken word."""
        now, message = timestamp(), self.words["log"][event].format(**values)
        link = format_link(self.vault, transcript, f"{self.path('logsDir')}/log.md")
        line = f"- {now} {link} {escape(message)}\n"
        update(
            self.vault.path(f"{self.path('logsDir')}/{now[:10]}.md"),
            lambda text: (text or f"# {self.words['titles']['log']} {now[:10]}\n\n") + line,
        )


def memory_lock(vault: Vault) -> FileLock:
    return lock(f"memory-{vault.id}")


def file_title(transcript: str) -> str:
    return safe_name(posixpath.basename(transcript).removesuffix(".md"))


def create_workspace(vault: Vault, folder: str, language: str, user: User) -> Workspace:
    if not one_line(user.display_name):
        raise UsageError("Echo Memory needs to know what you are called. Add `--name NAME`.")
    root, words = folder or DEFAULT_FOLDER, wording("memory", language)
    paths = _under(root, words["paths"])
    manifest = Manifest.model_validate(
        {
            "root_folder": root,
            "language": language,
            "initialized_at": timestamp(),
            "user": user,
            "paths": paths | {"userProfiles": _under(root, words["user_profiles"])},
        }
    )
    for key, path in paths.items():
        if key.endswith("Dir"):
            vault.path(path).mkdir(parents=True, exist_ok=True)
    write_stored(vault.path(paths["manifest"]), manifest)
    reconcile(vault, paths["systemDir"])
    return Workspace(vault, paths["manifest"], manifest)


def read_manifest(file: Path) -> Manifest:
    return parse_stored(read_text(file), file, Manifest, RESTORE)


def _under(root: str, paths: dict[str, str]) -> dict[str, str]:
    return {key: f"{root}/{path}" for key, path in paths.items()}
