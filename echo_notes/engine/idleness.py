"""Decides when the engine may exit: when nothing has been running, scheduled or watching."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from time import sleep

from filelock import Timeout

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import shared_folder
from echo_notes.core.locks import lock
from echo_notes.engine.client import UNFINISHED, EngineClient
from echo_notes.engine.control import CONTROL_LOCK
from echo_notes.engine.deployments import runs_by_schedule
from echo_notes.engine.presence import was_used
from echo_notes.engine.sharing import is_guest

_LOOKS = 5
"""Looks are counted and not seconds, so that a laptop's sleep is no idle time."""


@contextmanager
def once_idle(idle_s: float, is_needed: Callable[[], bool]) -> Iterator[None]:
    """Wait until the engine has been idle for so long. Within this, no command can be given it.

    `start_engine` notes its use under the same lock. So either the last look here sees that use,
    or the command finds the engine gone and starts another.
    """
    idle_looks = 0
    with ExitStack() as held:
        while True:
            sleep(idle_s / _LOOKS)
            earlier, idle_looks = idle_looks, 0
            with suppress(Timeout, EchoNotesError, OSError):  # in doubt, it stays
                if earlier == _LOOKS:
                    held.enter_context(lock(CONTROL_LOCK).acquire(blocking=False))
                if not (was_used() or is_needed()):
                    idle_looks = earlier + 1
            if idle_looks > _LOOKS:
                break
            held.close()
        yield


def has_work(client: EngineClient) -> bool:
    """Whether a run is open or may come by itself, or other machines depend on this engine."""
    open_runs = {"flow_runs": {"state": {"type": {"any_": [*UNFINISHED, "SCHEDULED"]}}}}
    return bool(
        (shared_folder() and not is_guest())
        or client.call("POST", "/flow_runs/count", open_runs)
        or any(map(runs_by_schedule, client.find_all("deployments", {})))
        or any(automation["enabled"] for automation in client.find_all("automations", {}))
    )
