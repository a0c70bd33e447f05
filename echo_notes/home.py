"""The home folder: this machine's private state, which is never synced with a vault."""

import os
from pathlib import Path

import platformdirs
from filelock import FileLock

from echo_notes.errors import EchoNotesError

APP_NAME = "echo-notes"
SHARED_PARTS = ("checkpoints", "voices", "memory", "pool")
"""What several machines keep in one place, so that each can resume, and `forget` reaches all."""
_MACHINE_LOCKS = (
    *("engine-", "web-", "capture-", "dictation-", "microphone"),
    *("watch-", "automation", "index-", "vectors-", "playable-"),
)
"""How the names begin of locks on what no other machine sees."""


def home_folder(*parts: str) -> Path:
    """The home folder or a folder inside it, made on first use and closed to other users."""
    chosen = os.environ.get("ECHO_NOTES_HOME")
    root = Path(chosen).expanduser().absolute() if chosen else platformdirs.user_data_path(APP_NAME)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if root.stat().st_mode & 0o077:
        root.chmod(0o700)
    if parts and parts[0] in SHARED_PARTS:
        root = shared_folder() or root
    folder = root.joinpath(*parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def shared_link() -> Path:
    return home_folder() / "shared"


def shared_folder() -> Path | None:
    """The folder that this home has in common with other machines' homes, if there is one."""
    if not (link := shared_link()).is_symlink():
        return None
    if not (link / "pool").is_dir():
        raise EchoNotesError(
            f"The shared folder {link.readlink()} is not there. Mount it, or work alone again "
            "with `echo-notes engine unshare`."
        )
    return link.readlink()


def model_cache() -> Path:
    """Converted models, shared by all homes."""
    return platformdirs.user_cache_path(APP_NAME) / "models"


def lock(name: str) -> FileLock:
    """A re-entrant lock among our own threads and processes, freed when its holder dies."""
    is_shared = not name.startswith(_MACHINE_LOCKS) and shared_folder()
    folder = home_folder("pool", "locks") if is_shared else home_folder("locks")
    return FileLock(folder / f"{name}.lock", is_singleton=True)
