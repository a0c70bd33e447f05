"""What a new user starts with: a vault to choose, and a recording to try."""

from contextlib import suppress
from pathlib import Path

import orjson
import platformdirs

from echo_notes.core.errors import UsageError
from echo_notes.core.settings.fields import anchored
from echo_notes.speech.imports.copying import import_file
from echo_notes.vault.folder import Vault

_EXAMPLE_FOLDERS = (
    Path(__file__).parent / "example",  # where a wheel has it
    Path(__file__).parents[2] / "examples/vault/Recordings",
)


def obsidian_vaults() -> list[Path]:
    """The vaults that Obsidian has opened on this machine, the latest first."""
    settings = platformdirs.user_config_path("obsidian", appauthor=False, roaming=True)
    # The file is Obsidian's and undocumented, so anything unexpected means no suggestions.
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        vaults = orjson.loads((settings / "obsidian.json").read_bytes())["vaults"].values()
        paths = [Path(own["path"]) for own in sorted(vaults, key=lambda own: -own.get("ts", 0))]
        return [path for path in paths if path.is_dir()]
    return []


def suggested_vault() -> Path:
    return platformdirs.user_documents_path() / "Echo Notes"


def typed_folder(text: str) -> Path:
    """A folder as it was typed or pasted into a page. Windows copies a path with quotes."""
    text = text.strip().strip('"')
    folder = Path(anchored(text) if text.startswith(("~/", "~\\")) else text)
    if not folder.is_absolute() or "\0" in text:
        raise UsageError(f"Give the folder's whole path, such as {suggested_vault()}.")
    if folder.is_file():
        raise UsageError(f"{folder} is a file. Choose another folder.")
    return folder


def add_example(vault: Vault) -> str:
    """Copy the example meeting into a vault, and return its path there."""
    recording = next(file for folder in _EXAMPLE_FOLDERS for file in folder.glob("*.ogg"))
    return import_file(vault, recording)
