"""What the home folder knows of a meeting, until its flow is done. None of it was said."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from echo_notes.core.errors import UsageError
from echo_notes.core.home import home_folder
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.models.gate import Gate
from echo_notes.vault.folder import Vault, as_text

_IF_DAMAGED = "Remove it. The recording and the meeting's notes are not affected."


class Running(Stored):
    id: str
    folder: str
    """The meeting's, in the vault, when it began."""
    agreed: tuple[str, ...] = ()
    """The uploads that the user said yes to at the start."""
    port: int = 0
    token: str = ""

    @property
    def owner(self) -> FileLock:
        """Held by the assistant's process."""
        return FileLock(running_folder(self.id) / "owner.lock")

    def gate(self, gate: Gate) -> Gate:
        return replace(gate, confirm=lambda asked: asked in self.agreed or gate.confirm(asked))

    def save(self) -> None:
        write_stored(running_folder(self.id) / "running.json", self)

    def remove(self) -> None:
        shutil.rmtree(running_folder(self.id), ignore_errors=True)


class _CodeFolder(Stored):
    path: str


def running_folder(meeting_id: str) -> Path:
    # The id can come from the vault, so it is never used as a path as it stands.
    return home_folder("meetings") / re.sub(r"\W", "_", meeting_id or "_")


def read_running(meeting_id: str) -> Running | None:
    return read_stored(running_folder(meeting_id) / "running.json", Running, _IF_DAMAGED)


def code_folder(vault: Vault, project: str | None) -> Path | None:
    saved = read_stored(_code_file(vault, project), _CodeFolder, _IF_DAMAGED)
    return Path(saved.path) if saved else None


def set_code_folder(vault: Vault, project: str | None, given: str) -> None:
    """Kept at home, so that a synced vault cannot open a folder to a model. Empty unsets it."""
    if not given.strip():
        _code_file(vault, project).unlink(missing_ok=True)
        return
    folder = Path(given).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"{given}: No such folder. Give --code the folder of the project's code.")
    for private in vault.root, home_folder().resolve():
        if folder.is_relative_to(private) or private.is_relative_to(folder):
            raise UsageError(
                f"{given}: It overlaps {private}, whose private files a model could then read. "
                "Name a folder that holds only code."
            )
    write_stored(_code_file(vault, project), _CodeFolder(path=as_text(str(folder))))


def _code_file(vault: Vault, project: str | None) -> Path:
    return home_folder("meetings", "code") / f"{fingerprint(vault.id, project)}.json"
