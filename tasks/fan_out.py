"""Runs a plan as one Prefect task for each part, side by side.

`Task.map` would decode a whole recording before it began, could not divide a part that is too
large, and would go on paying for parts after a fatal error. So parts are submitted one by one.
"""

from dataclasses import dataclass
from threading import Event
from typing import Any, Generic, cast

import orjson
from prefect.futures import PrefectConcurrentFuture, as_completed, wait
from prefect.transactions import CommitMode, transaction
from prefect.utilities.annotations import quote

from echo_notes.core.checkpoints import checkpoint_root
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.plans import P, Plan, Result, halves_to_try
from echo_notes.core.progress import report
from tasks.kinds import SERIALIZER, NotTriedError, PartTask

Future = PrefectConcurrentFuture[str]

_HELD_FOR_EACH_WORKER = 4
"""Bounds the finished parts, with their audio, that wait in memory for a slow one before them."""


def fan_out(task: PartTask, plan: Plan[P, Result] | None, after: object) -> list[object]:
    """Do the plan's parts and merge their results in order.

    `after` is the result of the stage before. The next stage waits for the list that is returned,
    which is how the Prefect UI learns the edges.
    """
    futures = _FanOut(task, plan, after).run() if plan else []
    return [*futures] or [after]


@dataclass(eq=False)
class _Slot(Generic[P, Result]):
    part: P
    key: str
    future: Future | None = None
    result: Result | None = None


class _FanOut(Generic[P, Result]):
    def __init__(self, task: PartTask, plan: Plan[P, Result], after: object) -> None:
        self._task = task.with_options(result_storage=checkpoint_root())
        self._plan, self._after = plan, after
        self._parts = (own for part in plan.parts for own in plan.as_last_divided(part))
        self._unmerged: list[_Slot[P, Result]] = []
        self._running: dict[Future, _Slot[P, Result]] = {}
        self._merged: list[Future] = []
        self._stopped = Event()
        self._failure: EchoNotesError | None = None

    def run(self) -> list[Future]:
        """After a fatal error no new part starts, and those under way finish and are saved."""
        try:
            while True:
                self._collect_finished()
                # In this order: a free worker comes first, and merging frees memory for more parts.
                if self._start_part() or self._merge_finished() or self._prepare_part():
                    continue
                if not self._running:
                    break
                next(as_completed([*self._running]))
        finally:
            self._stopped.set()
            wait([*self._running])
        if self._failure:
            raise self._failure
        return self._merged

    def _start_part(self) -> bool:
        """Submit a prepared part if a worker is free, and say whether one was."""
        slot = next((slot for slot in self._unmerged if not slot.future), None)
        if not slot or self._stopped.is_set() or len(self._running) >= self._plan.at_once:
            return False
        self._submit(slot)
        return True

    def _prepare_part(self) -> bool:
        """Have one part ready for the next free worker, and say whether one was added."""
        is_full = len(self._unmerged) >= _HELD_FOR_EACH_WORKER * self._plan.at_once
        if self._stopped.is_set() or is_full or not all(slot.future for slot in self._unmerged):
            return False
        if (part := next(self._parts, None)) is not None:
            self._unmerged.append(self._slot(part))
        return part is not None

    def _slot(self, part: P) -> _Slot[P, Result]:
        return _Slot(part, self._plan.checkpoint_key(part))

    def _submit(self, slot: _Slot[P, Result]) -> None:
        part, key = slot.part, slot.key
        if (checkpoint_root() / key).exists() and not self._read_checkpoint(key):
            report(f"The checkpoint of {part.label} is damaged, so that part is done again.")
            (checkpoint_root() / key).unlink()
        # By default, a task inside another is saved only when the outer one succeeds.
        with transaction(commit_mode=CommitMode.EAGER):
            future = self._task.submit(
                self._plan, quote(part), part.label, key, self._stopped, wait_for=[self._after]
            )
        slot.future = cast(Future, future)
        self._running[slot.future] = slot

    def _collect_finished(self) -> None:
        for future in [future for future in self._running if future.wrapped_future.done()]:
            slot = self._running.pop(future)
            try:
                future.result()
                slot.result = self._require_checkpoint(slot.key)
            except EchoNotesError as error:
                self._divide_or_stop(slot, error)

    def _divide_or_stop(self, slot: _Slot[P, Result], error: EchoNotesError) -> None:
        if self._failure or isinstance(error, NotTriedError):
            return
        if halves := halves_to_try(slot.part, error):
            place = self._unmerged.index(slot)
            self._unmerged[place : place + 1] = map(self._slot, halves)
            return
        if not isinstance(error, UsageError):
            error.args = (f"{error} It stopped at {slot.part.label}; finished parts are kept.",)
        self._failure = error
        self._stopped.set()

    def _merge_finished(self) -> bool:
        """Merge the first part if it is finished, and say whether it was."""
        if not self._unmerged or (slot := self._unmerged[0]).result is None:
            return False
        self._plan.merge(slot.part, slot.result)
        self._merged.append(cast(Future, self._unmerged.pop(0).future))
        return True

    def _require_checkpoint(self, key: str) -> Result:
        """Prefect only logs a checkpoint that it could not save."""
        if (result := self._read_checkpoint(key)) is None:
            raise EchoNotesError(
                f"A checkpoint could not be saved in {checkpoint_root()}. Check that the disk has "
                "room and is writable, and run the command again."
            )
        return result

    def _read_checkpoint(self, key: str) -> Result | None:
        """None unless it is whole. A record names its serializer, and Prefect would obey pickle."""
        try:
            record: dict[str, Any] = orjson.loads((checkpoint_root() / key).read_bytes())
            if record["metadata"]["serializer"] != SERIALIZER.model_dump(mode="json"):
                return None
            return self._plan.result_type.model_validate_json(orjson.loads(record["result"]))
        except (OSError, ValueError, KeyError, TypeError):
            return None
