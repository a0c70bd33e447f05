"""The home folder: this machine's private state, which is never synced with a vault."""

import os
from pathlib import Path

import platformdirs
from filelock import FileLock

APP_NAME = "echo-notes"


def home_folder(*parts: str) -> Path:
    """The home folder or a folder inside it, made on first use and closed to other users."""
    chosen = os.environ.get("ECHO_NOTES_HOME")
    root = Path(chosen).expanduser().absolute() if chosen else platformdirs.user_data_path(APP_NAME)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if root.stat().st_mode & 0o077:
        root.chmod(0o700)
    folder = root.joinpath(*parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def model_cache() -> Path:
    """Converted models, shared by all homes."""
    return platformdirs.user_cache_path(APP_NAME) / "models"


def lock(name: str) -> FileLock:
    """A re-entrant lock among our own threads and processes, freed when its holder dies."""
    return FileLock(home_folder("locks") / f"{name}.lock", is_singleton=True)
