"""Carries models to a machine without a network, as a folder with a list of checksums."""

import hashlib
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, field_validator

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import report, warn
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.models import hub, store
from echo_notes.setup.models import choose
from echo_notes.setup.needed_models import NeededModel, needed_models

MANIFEST = "echo-notes-models.json"
_PLAIN_PATH = re.compile(r"(?:\w[\w.+ -]*/)*\w[\w.+ -]*")
_BLOCK_BYTES = 2**22
_EXPORT_AGAIN = "Export the models again."


class _Folder(BaseModel):
    name: str
    """The same in the bundle and in the cache."""
    files: dict[str, str]
    """The SHA-256 of each."""

    @field_validator("name")
    @classmethod
    def _require_ours(cls, name: str) -> str:
        if not ((entry := store.entry_named(name)) and entry.is_whole):
            raise ValueError(name)
        return name

    @field_validator("files")
    @classmethod
    def _require_inside(cls, files: dict[str, str]) -> dict[str, str]:
        if not (files and all(map(_PLAIN_PATH.fullmatch, files))):
            raise ValueError(files)
        return files


class Manifest(Stored):
    folders: list[_Folder]


def export_models(bundle: Path, names: Sequence[str] = ()) -> list[str]:
    """Add the named models, or all that are needed, to a bundle. Returns those that were ready."""
    needed = needed_models(load_settings())
    chosen = choose(names, [model.name for model in needed])
    if bundle.resolve().is_relative_to(store.model_cache().resolve()):
        raise UsageError(f"{bundle} is in the model cache. Choose another folder.")
    former = read_stored(bundle / MANIFEST, Manifest, "Choose another folder.")
    folders, exported = {own.name: own for own in former.folders} if former else {}, []
    for model in (model for model in needed if model.name in chosen):
        if Path(model.name).is_absolute():
            warn(f"{model.name} is left out, since it is a file of yours. Copy it yourself.")
        elif not model.path:
            warn(f"{model.name} is left out, since it is not downloaded.")
        else:
            for folder, files in _contents(model):
                held = folders[folder].files if folder in folders else {}
                sums = _copy(files, bundle / folder, model.name)
                folders[folder] = _Folder(name=folder, files=held | sums)
            write_stored(bundle / MANIFEST, Manifest(folders=list(folders.values())))
            exported.append(model.name)
    if not exported:
        raise EchoNotesError("No model is ready to export. Run `echo-notes models download`.")
    return exported


def import_models(bundle: Path) -> list[str]:
    """Copy a bundle's models into the cache, checking each file. Returns their names."""
    if not (manifest := read_stored(bundle / MANIFEST, Manifest, _EXPORT_AGAIN)):
        raise UsageError(
            f"{bundle} holds no {MANIFEST}. Give the folder that `echo-notes models export` wrote."
        )
    names = []
    for folder in manifest.folders:
        entry = store.entry_named(folder.name)
        assert entry
        with store.preparing(entry.whole, "model"):
            _bring_in(bundle / folder.name, folder.files, entry)
        names.append(entry.name)
    return list(dict.fromkeys(names))


def _contents(model: NeededModel) -> Iterator[tuple[str, dict[str, Path]]]:
    """Each folder that the model has in a cache, with its files by their paths in there."""
    assert model.path
    entries = [own for own in store.entries() if own.name == model.name and own.is_whole]
    if not any(model.path.is_relative_to(entry.folder) for entry in entries):
        folder = store.cached_model(model.name, store.PUBLISHED)
        yield folder.name, {hub.name_in_repository(model.path): model.path}
    for entry in entries:
        files = store.files_in(entry.folder)
        paths = {file.relative_to(entry.folder).as_posix(): file for file in files}
        yield (
            entry.folder.name,
            {path: paths[path] for path in filter(_PLAIN_PATH.fullmatch, paths)},
        )


def _bring_in(source: Path, sums: dict[str, str], entry: store.Entry) -> None:
    if not (lacking := {path: source / path for path in sums if not (entry.whole / path).exists()}):
        return
    staged = store.beside(entry.whole, store.STAGED)
    shutil.rmtree(staged, ignore_errors=True)
    try:
        whole = {path: file for path, file in lacking.items() if file.is_file()}
        found = _copy(whole, staged, entry.name)
        if damaged := next((path for path in lacking if found.get(path) != sums[path]), None):
            raise EchoNotesError(f"{source / damaged} is missing or damaged. {_EXPORT_AGAIN}")
        if not entry.whole.exists():
            staged.rename(entry.whole)
            return
        for path in lacking:
            (entry.whole / path).parent.mkdir(parents=True, exist_ok=True)
            (staged / path).replace(entry.whole / path)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _copy(files: dict[str, Path], folder: Path, name: str) -> dict[str, str]:
    """Copy files to their paths in a folder, and return the SHA-256 of each."""
    total, done, sums = sum(file.stat().st_size for file in files.values()), 0, {}
    store.require_room(folder.absolute(), name, total)
    for path, file in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256()
        with file.open("rb") as source, (folder / path).open("wb") as target:
            while block := source.read(_BLOCK_BYTES):
                digest.update(block)
                done += target.write(block)
                report(f"Copying {name}", done, total)
        sums[path] = digest.hexdigest()
    return sums
