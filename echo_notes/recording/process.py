"""Starts, finds and steers the detached process of a recording, a dictation or an assistant.

Each has a folder in the home folder, with its state and a lock that it holds while it lives. It
answers the command that started it with one line of JSON, and is on its own after that. Later
commands reach it through the name of an empty file in that folder: renaming works on every system,
and on a full disk.
"""

import math
import os
import re
import shutil
import subprocess
import sys
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, NoReturn, Self, get_args

import orjson
from filelock import FileLock

from echo_notes.core.errors import EchoNotesError, explain, relayed_error
from echo_notes.core.files import move
from echo_notes.core.home import home_folder
from echo_notes.core.locks import is_held
from echo_notes.core.settings import LiveSettings, Overrides, Settings
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.system import notify, start_detached

if TYPE_CHECKING:
    from echo_notes.vault.folder import Vault

Command = Literal["record", "pause", "stop", "cancel"]
_MOST_LOG_BYTES = 10**6


class ProcessState(Stored):
    """What the home folder knows of one process, in `<PARENT>/<key>/<FILE>`."""

    PARENT: ClassVar[str]
    FILE: ClassVar[str]
    IF_DAMAGED: ClassVar[str]

    @classmethod
    def folder_of(cls, key: str) -> Path:
        # A key can come from the vault, so it is never used as a path as it stands.
        return home_folder(cls.PARENT) / re.sub(r"[^\w-]", "_", key or "_")

    @classmethod
    def read(cls, key: str) -> Self | None:
        return read_stored(cls.folder_of(key) / cls.FILE, cls, cls.IF_DAMAGED)

    @classmethod
    def read_all(cls) -> list[Self]:
        """Read every saved state in order of key, which puts the oldest recording first."""
        keys = sorted(file.parent.name for file in home_folder(cls.PARENT).glob(f"*/{cls.FILE}"))
        return list(filter(None, map(cls.read, keys)))

    @property
    @abstractmethod
    def folder(self) -> Path: ...

    @property
    def owner(self) -> FileLock:
        return FileLock(self.folder / "owner.lock")

    @property
    def is_alive(self) -> bool:
        return is_held(self.owner)

    def reread(self) -> Self:
        """The state as it is saved now, or this one if it has been removed."""
        return self.read(self.folder.name) or self

    def save(self) -> None:
        write_stored(self.folder / self.FILE, self)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def command(self) -> Command | None:
        """What the process was last told."""
        return next((own for own in get_args(Command) if self._command_file(own).exists()), None)

    def send(self, command: Command) -> None:
        """Tell the process, unless it has been told to end."""
        for former in "record", "pause", "record":  # again, if another command came between
            with suppress(FileNotFoundError):
                move(self._command_file(former), self._command_file(command))
                return

    def _command_file(self, command: str) -> Path:
        return self.folder / f"{command}.command"

    def start_capture(self, action: str, sign_of_audio: Path) -> dict[str, Any]:
        """Start recording. If that fails, the folder stays only if there is audio to recover."""
        self.save()
        self._command_file("record").touch()
        try:
            return run_capture(action, self.folder.name)
        except EchoNotesError:
            if not sign_of_audio.exists():
                self.remove()
            raise


class StartRequest(NamedTuple):
    """What the user has chosen for a new process."""

    vault: Path | None = None
    blocks: Sequence[str] = ()
    consent: bool = False
    overrides: Overrides = {}

    def open(self, *near: Path) -> "tuple[Vault, Settings, Overrides]":
        """Find the vault, and load the settings. The process loads them from the overrides."""
        from echo_notes.core.settings.loading import environment_overrides, load_settings, merge
        from echo_notes.engine.saved_blocks import block_overrides
        from echo_notes.vault.folder import find_vault

        given = merge(block_overrides(self.blocks), environment_overrides())
        settings = load_settings(overrides := merge(given, self.overrides))
        return find_vault(self.vault, near, settings), settings, overrides


def run_capture(*arguments: str) -> dict[str, Any]:
    """Start the capture process, and return its reply."""
    log = home_folder("live") / "capture.log"
    if (reply := start_process("live", arguments, log, OPENBLAS_NUM_THREADS="1")) is None:
        raise EchoNotesError(f"The capture process ended at once. See {log}.")
    return reply


def start_process(
    module: str, arguments: Sequence[str], log: Path, limit_s: float = math.inf, **variables: str
) -> dict[str, Any] | None:
    """Start a module and return its reply, or None if it gives none. Its error is raised here."""
    from echo_notes.engine.state import inherited_environment

    environment = inherited_environment() | variables
    with log.open("ab" if log.exists() and log.stat().st_size < _MOST_LOG_BYTES else "wb") as file:
        child = start_detached(module, arguments, environment, home_folder(), file, subprocess.PIPE)
    first_line: Future[bytes] = Future()

    def read() -> None:
        assert child.stdout
        with child.stdout as pipe:
            first_line.set_result(pipe.readline())

    Thread(target=read, daemon=True).start()  # Windows cannot wait on a pipe with a time limit
    wait_while(lambda: not first_line.done(), limit_s, poll_s=0.005)
    if not (first_line.done() and first_line.result()):
        return None
    reply: dict[str, Any] = orjson.loads(first_line.result())
    if "error" in reply:
        child.wait()
        raise relayed_error(reply["error"], reply["exit_status"])
    return reply


def run_detached(main: Callable[..., None]) -> NoReturn:
    """The other end of `start_process`. `main` gets a function to reply with, and the arguments."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def reply(**fields: object) -> None:
        if not replies.closed:
            # The command may have been interrupted, which must not end the recording.
            with suppress(OSError), replies:
                replies.write(orjson.dumps(fields) + b"\n")

    try:
        main(reply, *sys.argv[1:])
    except Exception as cause:
        print(error := explain(cause), file=sys.stderr)
        reply(error=str(error), exit_status=error.exit_status)
    # PortAudio's exit hook can hang on a vanished device, and a thread may be waiting for a model.
    os._exit(0)


def wait_while(is_so: Callable[[], object], limit_s: float = math.inf, poll_s: float = 0.1) -> bool:
    """Poll until the condition ends. Returns False if the time ran out first."""
    deadline = time.monotonic() + limit_s
    while is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(poll_s)
    return True


def notify_if_wanted(settings: LiveSettings, text: str) -> None:
    if settings.notify:
        notify(text)
