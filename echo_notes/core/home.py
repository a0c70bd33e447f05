"""The home folder: this machine's private state, which is never synced with a vault."""

import json
import os
from contextlib import suppress
from pathlib import Path
from threading import get_ident

import platformdirs

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.system import make_private

APP_NAME = "echo-notes"
SHARED_PARTS = ("checkpoints", "voices", "memory", "pool")
"""What several machines keep in one place, so that each can resume, and `forget` reaches all."""
_SHARED_RECORD, _SHARED_VERSION = "shared.json", 1


def home_folder(*parts: str) -> Path:
    """The home folder or a folder inside it, made on first use and closed to other users."""
    chosen = os.environ.get("ECHO_NOTES_HOME")
    usual = platformdirs.user_data_path(APP_NAME, appauthor=False)
    root = Path(chosen).expanduser().absolute() if chosen else usual
    if not root.is_dir():
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(root)
    if parts and parts[0] in SHARED_PARTS:
        root = shared_folder() or root
    if not (folder := root.joinpath(*parts)).is_dir():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def shared_folder() -> Path | None:
    """The folder that this home has in common with other machines' homes, if there is one."""
    if (shared := recorded_shared()) and not (shared / "pool").is_dir():
        raise EchoNotesError(
            f"The shared folder {shared} is not there. Mount it, or work alone again "
            "with `echo-notes engine unshare`."
        )
    return shared


def recorded_shared() -> Path | None:
    """The shared folder, whether it is mounted or not."""
    home = home_folder()
    if (link := home / "shared").is_symlink():  # as earlier releases recorded it
        with suppress(FileNotFoundError):  # another process was first
            record_shared(link.readlink())
            link.unlink()
    try:
        record = json.loads((file := home / _SHARED_RECORD).read_bytes())
        if record["version"] == _SHARED_VERSION:
            return Path(record["folder"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        pass
    raise EchoNotesError(
        f"{file}: This file is damaged, or from a newer Echo Notes. Upgrade; or remove it, and "
        "run `echo-notes engine start --shared FOLDER` or `echo-notes engine worker --shared "
        "FOLDER` again."
    )


def record_shared(folder: Path | None) -> None:
    """Written without the one writer, whose locks depend on this record."""
    file = home_folder() / _SHARED_RECORD
    if not folder:
        file.unlink(missing_ok=True)
        return
    new = file.with_suffix(f".{os.getpid()}-{get_ident()}.tmp")
    new.write_text(json.dumps({"version": _SHARED_VERSION, "folder": str(folder)}), "utf-8")
    new.replace(file)
