"""A memory workspace: where each of its files belongs, its system files and its run log."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from filelock import FileLock

from echo_notes.core.errors import UsageError
from echo_notes.core.locks import lock
from echo_notes.core.stored import S, Stored, parse_stored, write_stored
from echo_notes.core.strings import one_line
from echo_notes.core.wording import wording
from echo_notes.core.writer import read_text, update
from echo_notes.memory.store.formats import RESTORE, plugin_fingerprint, safe_name
from echo_notes.memory.store.system_files import EMPTY, FILE_NAMES, Manifest, User, reconcile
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
        """The paths of the user's own pages, by category."""
        stored = self.manifest.paths.get("userProfiles")
        defaults = _under(self.root, self.words["user_profiles"])
        return defaults | (stored if isinstance(stored, dict) else {})

    def profile(self, key: str, name: str) -> str:
        """Return the path of a subject's page, which is fixed once the manifest is saved."""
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

    def json_path(self, model: type[Stored]) -> str:
        """Return the vault path of the system file that holds this model."""
        if model is Manifest:
            return self.manifest_path
        return self.system_path(f"{FILE_NAMES[model]}.json")

    def read(self, model: type[S]) -> S:
        """Read a system file. One that was never written is empty."""
        file = self.vault.path(self.json_path(model))
        if model in EMPTY and not file.exists():
            return model.model_validate(EMPTY[model])
        return parse_stored(read_text(file), file, model, RESTORE)

    def change(self, model: type[S], change: Callable[[S], object]) -> None:
        """Apply `change` to a system file as it is now, and update its Markdown twin."""

        def changed(text: str) -> str:
            before = (content := self.read(model)).model_dump_json(indent=2)
            change(content)
            after = content.model_dump_json(indent=2)
            return text if after == before else f"{after}\n"

        update(self.vault.path(self.json_path(model)), changed)
        reconcile(self.vault, posixpath.dirname(self.manifest_path))

    def reload(self) -> None:
        reconcile(self.vault, posixpath.dirname(self.manifest_path))
        self.manifest = self.read(Manifest)

    def change_manifest(self, change: Callable[[Manifest], object]) -> None:
        self.change(Manifest, change)
        self.manifest = self.read(Manifest)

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
    manifest = Manifest(
        root_folder=root,
        language="zh" if language == "zh" else "en",
        initialized_at=timestamp(),
        user=user,
        paths={**paths, "userProfiles": _under(root, words["user_profiles"])},
    )
    for key, path in paths.items():
        if key.endswith("Dir"):
            vault.path(path).mkdir(parents=True, exist_ok=True)
    write_stored(vault.path(paths["manifest"]), manifest)
    reconcile(vault, paths["systemDir"])
    return Workspace(vault, paths["manifest"], manifest)


def _under(root: str, paths: dict[str, str]) -> dict[str, str]:
    return {key: f"{root}/{path}" for key, path in paths.items()}
