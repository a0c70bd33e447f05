"""Where the results of finished parts are kept: `checkpoints/<recording>/<stage>/`.

Prefect writes and reads them as cached task results. We choose the keys, because Prefect's own
hold the run's id or a task's source, and the folders, so that `forget` finds a recording's words.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.strings import fingerprint

_FORMAT_VERSION = 1


def checkpoint_root() -> Path:
    return home_folder("checkpoints")


def checkpoints_of(recording_id: str) -> Path:
    return checkpoint_root() / fingerprint(recording_id)


def clear_older_than(days: float) -> int:
    """Remove the checkpoints of recordings that no run has worked on since. Returns how many."""
    cleared = 0
    for folder in filter(Path.is_dir, list(checkpoint_root().iterdir())):
        with suppress(FileNotFoundError):  # a run has just cleared it
            worked_at = max(path.stat().st_mtime for path in [folder, *folder.rglob("*")])
            if worked_at < time.time() - days * 86_400:
                shutil.rmtree(folder)
                cleared += 1
    return cleared


@dataclass(frozen=True)
class Checkpoints:
    recording_id: str
    stage: str

    @property
    def _folder(self) -> str:
        # The id can come from frontmatter, so it is never used as a path as it stands.
        return f"{fingerprint(self.recording_id)}/{self.stage}"

    def key(self, *inputs: object) -> str:
        """The file, under the root, for the result of exactly these inputs."""
        return f"{self._folder}/v{_FORMAT_VERSION}-{fingerprint(*inputs)}.json"

    def first_choice(self, name: str, value: int) -> int:
        """The value that the first try at this stage chose, so that a retry makes the same cuts."""
        folder, prefix = checkpoint_root() / self._folder, f"v{_FORMAT_VERSION}-{name}-"
        if earlier := next(folder.glob(f"{prefix}[0-9]*"), None):
            return int(earlier.name.removeprefix(prefix))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{prefix}{value}").touch()
        return value

    def exist(self) -> bool:
        return any((checkpoint_root() / self._folder).glob("*.json"))

    def clear(self) -> None:
        """Remove them. Once the result is in the vault, they are only a copy of private words."""
        folder = checkpoint_root() / self._folder
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()

    def clear_if_spent(self, result_time: Callable[[], float]) -> None:
        """Remove what a run left that died just after it wrote its result, but no later redo's."""
        saved = list((checkpoint_root() / self._folder).glob("*.json"))
        with suppress(EchoNotesError, OSError):
            if not saved or max(path.stat().st_mtime for path in saved) <= result_time():
                self.clear()
