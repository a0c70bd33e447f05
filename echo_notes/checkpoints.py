"""Where finished pieces of an unfinished job are kept: `checkpoints/<recording>/<stage>/`."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from echo_notes.home import home_folder
from echo_notes.text import fingerprint

_FORMAT_VERSION = 1


def checkpoint_root() -> Path:
    return home_folder("checkpoints")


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

    def clear(self) -> None:
        """Once the result is in the vault, these are only a second copy of private words."""
        folder = checkpoint_root() / self._folder
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()
