"""What the home folder knows of a dictation, in `dictations/<name>/`, until its note is written."""

import shutil
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from echo_notes.core.home import home_folder
from echo_notes.core.locks import is_held
from echo_notes.core.settings import Overrides
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.recording.dictation.entry import Dictated


class Dictation(Stored):
    name: str
    vault: str
    started_at: str
    settings: Overrides = {}
    agreed: list[str] = []
    """The purposes to whose uploads the user has agreed."""
    pid: int = 0
    result: Dictated = Dictated(state="recording")

    @property
    def folder(self) -> Path:
        return home_folder("dictations") / self.name

    @property
    def owner(self) -> FileLock:
        return FileLock(self.folder / "owner.lock")

    @property
    def audio(self) -> Path:
        """Exists until the vault has the dictation. Without an owner, it is one to recover."""
        return (
            self.folder / f"Dictation {datetime.fromisoformat(self.started_at):%Y%m%d%H%M%S}.webm"
        )

    @property
    def is_recording(self) -> bool:
        return self.result.state == "recording" and is_held(self.owner)

    def show(self, result: Dictated) -> None:
        self.result = result
        write_stored(self.folder / "dictation.json", self)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def read_dictation(name: str) -> Dictation | None:
    next_step = "Give the audio beside it to `echo-notes dictate --source`, and remove its folder."
    return read_stored(home_folder("dictations") / name / "dictation.json", Dictation, next_step)


def dictations() -> list[Dictation]:
    """Oldest first."""
    names = sorted(path.parent.name for path in home_folder("dictations").glob("*/dictation.json"))
    return list(filter(None, map(read_dictation, names)))
