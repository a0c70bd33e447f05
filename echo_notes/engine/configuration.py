"""Changes that last: the engine's database, and sharing a folder as its host or as a guest."""

import shutil
from pathlib import Path

from echo_notes.core.errors import UsageError
from echo_notes.core.home import SHARED_PARTS, home_folder, record_shared, recorded_shared
from echo_notes.core.locks import is_held
from echo_notes.core.progress import report
from echo_notes.core.settings.loading import load_settings, save_setting
from echo_notes.core.system import make_private
from echo_notes.engine.control import running_engine, stop_engine
from echo_notes.engine.database import require_private_postgres
from echo_notes.engine.sharing import (
    announcement_path,
    host_lock,
    is_guest,
    is_own,
    read_announcement,
    require_same_release,
)

_KEPT = "checkpoints", "voices"
"""The shared parts that cannot be made again from the vault."""


def use_postgres() -> None:
    if (former := load_settings().engine.database) == "sqlite":
        require_private_postgres()
        save_setting("engine.database", "postgres")
        if (home_folder("engine") / "prefect.db").exists():
            report(f"Earlier runs, blocks and schedules stay in the {former} database.")
    if (state := running_engine()) and state.database != load_settings().engine.database:
        stop_engine()


def host_in(folder: Path) -> None:
    """Share a folder with other machines, and move the checkpoints and voice prints there."""
    shared = folder.expanduser().resolve()
    announced = read_announcement(shared)
    if _is_sharing(shared) and announced and is_own(announced):
        return
    if announced and not is_own(announced):
        require_same_release(announced)
        if is_held(host_lock(shared)):
            raise UsageError(
                f"Another engine is running in {shared}. Join it with `echo-notes engine worker "
                "--shared FOLDER`, or stop it first."
            )
    stop_engine()
    (shared / "pool").mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(shared / "pool")
    announcement_path(shared).unlink(missing_ok=True)
    if not _is_sharing(shared):
        _copy_kept(home_folder(), shared)
        _start_sharing(shared)


def join(folder: Path) -> None:
    if _is_sharing(shared := folder.expanduser().resolve()):
        return
    if not (announced := read_announcement(shared)):
        raise UsageError(
            f"No engine shares {shared}. Mount the folder, and on the engine's machine run "
            "`echo-notes engine start --shared FOLDER`."
        )
    require_same_release(announced)
    if any(any(home_folder(part).iterdir()) for part in _KEPT):
        raise UsageError(
            f"{home_folder()} holds voice prints or checkpoints of its own, which joining would "
            "put out of use. Give the worker another home folder with ECHO_NOTES_HOME."
        )
    _start_sharing(shared)


def leave() -> bool:
    """Stop sharing. A host copies the checkpoints and voice prints. False if it shared none."""
    if not (shared := recorded_shared()):
        return False
    if (shared / "pool").is_dir() and not is_guest():
        stop_engine()
        _copy_kept(shared, home_folder())
        report(f"Delete {shared} when no machine needs it: `forget` no longer reaches it.")
    record_shared(None)
    return True


def _is_sharing(shared: Path) -> bool:
    if (current := recorded_shared()) and current != shared:
        raise UsageError(
            f"This machine shares {current} already. Run `echo-notes engine unshare` first."
        )
    if shared.is_relative_to(home_folder().resolve()):
        raise UsageError(f"{shared} is in the home folder. Choose one that all machines mount.")
    return bool(current)


def _copy_kept(source: Path, target: Path) -> None:
    for part in _KEPT:
        if (source / part).exists():
            shutil.copytree(source / part, target / part, dirs_exist_ok=True)


def _start_sharing(shared: Path) -> None:
    record_shared(shared)
    for part in SHARED_PARTS:  # or words would stay where `forget` no longer looks
        shutil.rmtree(home_folder() / part, ignore_errors=True)
