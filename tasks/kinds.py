"""The three kinds of task: a stage, a stage that asks a provider, and one part of a plan."""

import time
from collections.abc import Callable
from threading import Event
from typing import Any, ParamSpec, TypeVar

from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.serializers import JSONSerializer
from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, TransientError, explained
from echo_notes.engine.slots import provider_slot

Params = ParamSpec("Params")
Result = TypeVar("Result")
PartTask = Task[..., str]

RETRY_DELAYS_S = [1.0, 3.0, 10.0, 30.0]
# Without an encoder it also cannot save a failed task's error, which Prefect would put here.
SERIALIZER = JSONSerializer(object_encoder=None, object_decoder=None)


class NotTriedError(EchoNotesError):
    """A part that was waiting for its turn or its retry when another failed for good."""


def stage_task(
    name: str, run_name: str = ""
) -> Callable[[Callable[Params, Result]], Task[Params, Result]]:
    """A task whose result is in the vault, so that it needs no checkpoint of its own."""

    def decorate(step: Callable[Params, Result]) -> Task[Params, Result]:
        safe = explained()(step)  # Prefect stores an error's message, so it must hold no content
        return task(name=name, task_run_name=run_name or name, cache_policy=NO_CACHE)(safe)

    return decorate


def provider_task(
    name: str, run_name: str = ""
) -> Callable[[Callable[Params, Result]], Task[Params, Result]]:
    """Like `stage_task`, and retried while its provider is busy. Ask in a `provider_slot`."""
    return lambda step: _with_retries(stage_task(name, run_name)(step))


def part_task(name: str, run_name: str) -> Callable[[Callable[..., BaseModel]], PartTask]:
    """A task for `fan_out`. It is retried, and its result is kept as a JSON checkpoint.

    `{label}` in `run_name` stands for the part's label.
    """

    def decorate(step: Callable[..., BaseModel]) -> PartTask:
        def do_part(plan: object, part: object, label: str, key: str, stopped: Event) -> str:
            with explained(), provider_slot():
                if stopped.is_set():
                    raise NotTriedError("Not tried, because another part has failed.")
                try:
                    return step(plan, part).model_dump_json()
                except EchoNotesError as error:
                    if not (isinstance(error, TransientError) or error.less_may_help):
                        stopped.set()
                    raise

        checkpointed = task(
            name=name,
            description=step.__doc__,
            task_run_name=run_name,
            cache_key_fn=lambda context, parameters: parameters["key"],
            persist_result=True,
            result_serializer=SERIALIZER,
        )
        return _with_retries(checkpointed(do_part))

    return decorate


def log(message: str) -> None:
    """Say in the run's log what a stage did. Prefect stores it, so it never holds spoken words."""
    get_run_logger().info(message)


def _with_retries(plain: Task[Params, Result]) -> Task[Params, Result]:
    return plain.with_options(
        retries=len(RETRY_DELAYS_S),
        retry_delay_seconds=RETRY_DELAYS_S,
        retry_condition_fn=_wait_if_transient,
    )


def _wait_if_transient(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    error = state.data
    if not isinstance(error, TransientError) or task_run.run_count >= error.attempts:
        return False
    time.sleep(error.retry_after_s or 0)  # Prefect's own delays are fixed in advance
    return True
