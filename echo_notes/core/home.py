"""The home folder: this machine's private state, which is never synced with a vault."""

import os
from pathlib import Path

import platformdirs

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.system import make_private

APP_NAME = "echo-notes"
SHARED_PARTS = ("checkpoints", "voices", "memory", "pool")
"""What several machines keep in one place, so that each can resume, and `forget` reaches all."""


def home_folder(*parts: str) -> Path:
    """The home folder or a folder inside it, made on first use and closed to other users."""
    chosen = os.environ.get("ECHO_NOTES_HOME")
    root = Path(chosen).expanduser().absolute() if chosen else platformdirs.user_data_path(APP_NAME)
    if not root.is_dir():
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(root)
    if parts and parts[0] in SHARED_PARTS:
        root = shared_folder() or root
    if not (folder := root.joinpath(*parts)).is_dir():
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
