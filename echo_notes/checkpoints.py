"""Long work as pieces, each kept once it is done: `checkpoints/<recording>/<stage>/`."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

from pydantic import BaseModel

from echo_notes.errors import EchoNotesError, TransientError, explain
from echo_notes.home import home_folder
from echo_notes.parallel import map_in_order
from echo_notes.text import fingerprint

_FORMAT_VERSION = 1


class Piece(Protocol):
    @property
    def label(self) -> str:
        """Its name in the Prefect UI, so never anything that was said."""

    def digest(self) -> str: ...

    def halves(self) -> Sequence[Self]:
        """Empty if it is too small to divide."""


P = TypeVar("P", bound=Piece)
Result = TypeVar("Result", bound=BaseModel)


class CachedTask(Protocol):
    """Does `work`, with retries, unless the checkpoint `key` holds its result."""

    def __call__(
        self, name: str, run_name: str, key: str, model: type[Result], work: Callable[[], Result]
    ) -> Result: ...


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

    def exist(self) -> bool:
        return any((checkpoint_root() / self._folder).glob("*.json"))

    def clear(self) -> None:
        """Once the result is in the vault, these are only a second copy of private words."""
        folder = checkpoint_root() / self._folder
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()

    def clear_if_spent(self, result_time: Callable[[], float]) -> None:
        """What a run left that died just after it wrote its result. A later redo's are kept."""
        saved = list((checkpoint_root() / self._folder).glob("*.json"))
        with suppress(EchoNotesError, OSError):
            if not saved or max(path.stat().st_mtime for path in saved) <= result_time():
                self.clear()


@dataclass
class Piecework(Generic[P, Result]):
    """Works through pieces side by side. One that fails for its size is done in halves.

    After a fatal error no new work starts, and what is under way finishes and is saved.
    """

    name: str
    task: CachedTask
    checkpoints: Checkpoints
    inputs: object
    """All that decides a result, besides the piece."""
    model: type[Result]
    work: Callable[[P], Result]
    _fatal: list[EchoNotesError] = field(default_factory=list, init=False)

    def results(self, pieces: Iterable[P], at_once: int) -> Iterator[tuple[P, Result]]:
        """In order, each with the piece or half that gave it."""
        for done in map_in_order(self._whole_or_halves, pieces, at_once):
            yield from done

    def _whole_or_halves(self, piece: P) -> list[tuple[P, Result]]:
        if self._is_saved(piece) or not self._was_divided(piece):
            try:
                result = self.task(
                    self.name, piece.label, self._key(piece), self.model, lambda: self._try(piece)
                )
                return [(piece, result)]
            except EchoNotesError as error:
                if self._fatal or not (error.less_may_help and piece.halves()):
                    raise self._halt(piece, error) from None
        return [done for half in piece.halves() for done in self._whole_or_halves(half)]

    def _try(self, piece: P) -> Result:
        if self._fatal:
            raise EchoNotesError("Not started, because another part failed.")
        try:
            return self.work(piece)
        except Exception as cause:
            error = explain(cause)
            if not (isinstance(error, TransientError) or error.less_may_help):
                self._halt(piece, error)
            raise error from None

    def _halt(self, piece: P, error: EchoNotesError) -> EchoNotesError:
        if not self._fatal:
            first = EchoNotesError(f"{error} It stopped at {piece.label}; finished parts are kept.")
            first.exit_status = error.exit_status
            self._fatal.append(error if error.exit_status == 2 else first)
        return self._fatal[0]

    def _was_divided(self, piece: P) -> bool:
        return any(self._is_saved(half) or self._was_divided(half) for half in piece.halves()[:1])

    def _is_saved(self, piece: P) -> bool:
        return (checkpoint_root() / self._key(piece)).exists()

    def _key(self, piece: P) -> str:
        return self.checkpoints.key(self.name, self.inputs, piece.digest())
