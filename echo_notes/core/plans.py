"""Long work as plain steps: plan the parts, do one, and merge its result.

A flow runs a plan with `tasks.fan_out`, which makes a Prefect task of each part.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, Protocol, Self, TypeVar

from pydantic import BaseModel

from echo_notes.core.checkpoints import Checkpoints, checkpoint_root
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import report


class Part(Protocol):
    @property
    def label(self) -> str:
        """Its place in the whole. The Prefect UI shows it, so it holds nothing that was said."""

    def digest(self) -> str: ...

    def halves(self) -> Sequence[Self]:
        """Its two halves, or nothing if it is too small to divide."""


class SizedPart(Part, Protocol):
    @property
    def size(self) -> int:
        """Its share of the progress bar."""


P = TypeVar("P", bound=Part)
S = TypeVar("S", bound=SizedPart)
Result = TypeVar("Result", bound=BaseModel)


class Plan(ABC, Generic[P, Result]):
    """Parts that can be done side by side, and whose results are merged in order."""

    name: str
    """Names this kind of work in the checkpoints' keys."""
    result_type: type[Result]

    def __init__(
        self, parts: Iterable[P], at_once: int, checkpoints: Checkpoints, inputs: object
    ) -> None:
        """`inputs` is all that decides a result, besides the part itself."""
        self.parts, self.at_once = parts, at_once
        self.checkpoints, self._inputs = checkpoints, inputs
        self._is_resumed = checkpoints.exist()

    @abstractmethod
    def do(self, part: P) -> Result:
        """Work on one part. Several threads may call this at once."""

    @abstractmethod
    def merge(self, part: P, result: Result) -> None:
        """Take in the result of a part, or of one of its halves."""

    def checkpoint_key(self, part: P) -> str:
        return self.checkpoints.key(self.name, self._inputs, part.digest())

    def as_last_divided(self, part: P) -> Iterator[P]:
        """The part, or the halves in which an earlier try has begun it."""
        if not self._is_resumed or self._is_saved(part) or not self._was_divided(part):
            yield part
        else:
            for half in part.halves():
                yield from self.as_last_divided(half)

    def _was_divided(self, part: P) -> bool:
        return any(self._is_saved(half) or self._was_divided(half) for half in part.halves())

    def _is_saved(self, part: P) -> bool:
        return (checkpoint_root() / self.checkpoint_key(part)).exists()


class ListPlan(Plan[S, Result]):
    """A plan whose parts are known beforehand. It shows its progress and collects the results."""

    title: str
    """The text of its progress bar."""

    def __init__(
        self, parts: Sequence[S], at_once: int, checkpoints: Checkpoints, inputs: object
    ) -> None:
        super().__init__(parts, at_once, checkpoints, inputs)
        self.results: list[tuple[S, Result]] = []
        self._done, self._total = 0, sum(part.size for part in parts)
        self._show_progress()

    def merge(self, part: S, result: Result) -> None:
        self.results.append((part, result))
        self._done += part.size
        self._show_progress()

    def _show_progress(self) -> None:
        if self.title and self._total:
            report(self.title, self._done, self._total)


def halves_to_try(part: P, error: EchoNotesError) -> Sequence[P]:
    """The halves of a part that failed for its size, and otherwise nothing."""
    return part.halves() if error.less_may_help else ()


def run_directly(plan: Plan[P, Result] | None) -> None:
    """Do a plan's parts in turn, outside a flow, and so without retries or checkpoints."""
    if not plan:
        return
    for whole in plan.parts:
        waiting = [whole]
        while waiting:
            try:
                result = plan.do(part := waiting.pop())
            except EchoNotesError as error:
                if not (halves := halves_to_try(part, error)):
                    raise
                waiting += reversed(halves)
            else:
                plan.merge(part, result)
