"""How machines find their one engine: its host announces it in the folder that they share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import shared_folder
from echo_notes.core.locks import is_held
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.stored import read_stored, write_stored
from echo_notes.core.system import make_private
from echo_notes.engine.client import UnreachableError
from echo_notes.engine.control import running_engine, start_engine
from echo_notes.engine.state import RELEASE, EngineState, read_state


def announcement_path(shared: Path) -> Path:
    return shared / "pool" / "engine.json"


def read_announcement(shared: Path) -> EngineState | None:
    next_step = "Remove it, and run `echo-notes engine start --shared FOLDER` on the host."
    return read_stored(announcement_path(shared), EngineState, next_step)


def host_lock(shared: Path) -> FileLock:
    """The lock that the host holds. Seeing it held proves that locks reach between machines."""
    return FileLock(shared / "pool" / "engine.lock")


def is_guest() -> bool:
    """Whether the workers' engine belongs to another home."""
    announced = read_announcement(shared) if (shared := shared_folder()) else None
    return bool(announced and not is_own(announced))


def is_own(announced: EngineState) -> bool:
    return bool((own := read_state()) and own.password == announced.password)


@contextmanager
def hosting(state: EngineState) -> Iterator[None]:
    """Announce this engine in the shared folder, unless it is a guest's private one."""
    if not (shared := shared_folder()) or is_guest():
        yield
        return
    with host_lock(shared).acquire(timeout=10):
        write_stored(announcement_path(shared), state)
        make_private(announcement_path(shared))
        yield


def pool_engine(may_start: bool = True) -> EngineState:
    """The engine that holds the queue, with the port at which this machine reaches it."""
    shared = shared_folder()
    if shared and (announced := read_announcement(shared)) and not is_own(announced):
        require_same_release(announced)
        if not is_held(host_lock(shared)):
            raise UnreachableError(
                f"No engine holds its lock in {shared}. Run `echo-notes engine start --shared "
                "FOLDER` on its machine. If it is running, this mount does not pass locks on."
            )
        port = load_settings().engine.tunnel_port or announced.port
        return announced.model_copy(update={"port": port})
    if not (state := start_engine() if may_start else running_engine()):
        raise UnreachableError("The engine is not running. Run `echo-notes engine start`.")
    require_same_release(state)
    return state


def require_same_release(engine: EngineState) -> None:
    if engine.release != RELEASE:
        raise EchoNotesError(
            f"The engine is Echo Notes {engine.release}, and this is {RELEASE}. Install the same "
            "version on every machine, and start it again. Queued work is kept."
        )
