"""A program that is spoken to in lines of JSON, and what can go wrong with it."""

import base64
import re
import shutil
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, ClassVar

import orjson
from filelock import FileLock

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.locks import is_held, lock
from echo_notes.core.system import end_tree, start_apart
from echo_notes.engine.state import inherited_environment
from echo_notes.recording.meeting.dialogue import Access, OnText

_OWNER = "owner.lock"
_SHELL_SIGN = re.compile(r'[&|<>^%!"\r\n]')
_SIGNED_OUT = re.compile(r"(?i)not logged in|/login|authenticat|unauthori[sz]ed|\b401\b|api key")
_USED_UP = re.compile(r"(?i)(?:usage|rate).?limit|limit reached|hit your limit|credit balance")
_TOO_OLD = re.compile(
    r"(?i)unknown (?:option|variant|feature)|unexpected argument|unrecognized|is invalid"
)


def abandoned_folders() -> list[Path]:
    """The folders that killed assistants left. Their instructions quote the context files."""
    folders = home_folder("meetings", "programs").iterdir()
    return [folder for folder in folders if not is_held(FileLock(folder / _OWNER))]


class Program(ABC):
    """A dialogue with a command-line program, run in an empty folder and without our keys.

    Its error messages are never shown, since they may quote what it was sent.
    """

    NAME: ClassVar[str]
    SIGN_IN: ClassVar[str]

    def __init__(
        self, command: str, model: str, instructions: str, access: Access, timeout_s: float
    ) -> None:
        self._model, self._instructions, self._access = model, instructions, access
        self._timeout_s, self._deadline, self.used_bytes = timeout_s, 0.0, 0
        with lock("meeting-programs"):
            for abandoned in abandoned_folders():
                shutil.rmtree(abandoned, ignore_errors=True)
            self._folder = tempfile.TemporaryDirectory(
                dir=home_folder("meetings", "programs"), ignore_cleanup_errors=True
            )
            self.folder = Path(self._folder.name)
            self._owner = FileLock(self.folder / _OWNER, thread_local=False)
            self._owner.acquire()
        self._outgoing, self._incoming = SimpleQueue[bytes](), SimpleQueue[dict[str, Any] | None]()
        try:
            self._start(command, *self._prepare())
        except BaseException:
            self._remove_folder()
            raise

    def say(self, text: str, on_text: OnText, image: bytes | None = None) -> str:
        pieces: list[str] = []

        def relay(piece: str) -> None:
            pieces.append(piece)
            on_text(piece)

        reply = self._exchange(text, relay, base64.b64encode(image or b"").decode())
        if not pieces:
            on_text(reply)
        self.used_bytes += len(text.encode()) + len(reply.encode())
        return reply

    @abstractmethod
    def _prepare(self) -> tuple[Sequence[str], Mapping[str, str]]:
        """The program's arguments, and the environment variables of its account."""

    @abstractmethod
    def _exchange(self, text: str, on_text: OnText, image_base64: str) -> str:
        """Send one message, and return the reply."""

    def _start(self, command: str, arguments: Sequence[str], account: Mapping[str, str]) -> None:
        inherited = {**inherited_environment(), **account}.items()
        if not (program := shutil.which(command)):
            raise EchoNotesError(
                f"The program {command} was not found. Install it and sign in, or give its path "
                "with `echo-notes config set meeting.command PATH`."
            )
        if program.lower().endswith((".cmd", ".bat")) and _SHELL_SIGN.search(" ".join(arguments)):
            raise EchoNotesError(
                f"{program} is a batch file, which would take a sign in the model's or a folder's "
                "name for a command. Set meeting.command to the program's .exe file."
            )
        self._errors = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        self._process = start_apart(
            [program, *arguments],
            cwd=self.folder,
            env={name: value for name, value in inherited if not name.startswith("ECHO_")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        # Written from a thread too: one that hangs stops reading.
        for work in self._write, self._read:
            Thread(target=work, daemon=True).start()

    def send(self, message: dict[str, Any]) -> None:
        """Send a message, and start the time limit for all that answers it."""
        self._deadline = time.monotonic() + self._timeout_s
        self._outgoing.put(orjson.dumps(message) + b"\n")

    def receive(self) -> dict[str, Any]:
        try:
            if (left_s := self._deadline - time.monotonic()) <= 0:
                raise Empty
            message = self._incoming.get(timeout=left_s)
        except Empty:
            raise EchoNotesError(
                f"{self.NAME} did not answer within {self._timeout_s:g} s, and was ended. Try "
                "again, or raise meeting.answer_timeout_s or meeting.work_timeout_s."
            ) from None
        if message is None:
            self._errors.seek(0)
            raise self.failure(self._errors.read()[-4000:].decode(errors="replace"), "crashed")
        return message

    def failure(self, said: str, otherwise: str = "reported an error") -> EchoNotesError:
        if _TOO_OLD.search(said):
            return EchoNotesError(
                f"{self.NAME} does not know an option that holds it to reading. Update it."
            )
        if _SIGNED_OUT.search(said):
            return self.signed_out()
        if _USED_UP.search(said):
            return EchoNotesError(f"{self.NAME} has reached its usage limit. Try again later.")
        return EchoNotesError(
            f"{self.NAME} {otherwise}. Try again, or run it in a terminal to see why."
        )

    def signed_out(self) -> EchoNotesError:
        return EchoNotesError(f"{self.NAME} is not signed in. Run `{self.SIGN_IN}`.")

    def overstepped(self) -> EchoNotesError:
        return EchoNotesError(
            f"{self.NAME} could do more than read, so it was ended. Update it, or set "
            "meeting.assistant to model."
        )

    def close(self) -> None:
        self._outgoing.put(b"")
        if self._process.returncode is None:
            end_tree(self._process.pid)
        self._process.wait()
        self._errors.close()
        self._remove_folder()

    def _remove_folder(self) -> None:
        with lock("meeting-programs"):
            self._owner.release()
            self._folder.cleanup()

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            for line in iter(self._outgoing.get, b""):
                pipe.write(line)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for line in pipe:
                with suppress(orjson.JSONDecodeError):  # such as a notice of an update
                    if isinstance(message := orjson.loads(line), dict):
                        self._incoming.put(message)
        self._incoming.put(None)
