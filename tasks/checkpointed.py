"""What all cached tasks share: our own cache keys, JSON-only checkpoints, and retries."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import orjson
from prefect import Task, task
from prefect.client.schemas.objects import State, TaskRun
from prefect.serializers import JSONSerializer
from prefect.transactions import CommitMode, transaction
from pydantic import BaseModel

from echo_notes.checkpoints import checkpoint_root
from echo_notes.engine.slots import provider_slot
from echo_notes.errors import EchoNotesError, TransientError, explained
from echo_notes.progress import report
from echo_notes.providers.replies import KeyRefusedError
from tasks.run_record import RunRecord

Model = TypeVar("Model", bound=BaseModel)

RETRY_DELAYS_S = [1.0, 3.0, 10.0, 30.0]
# Without an encoder it also cannot save a failed task's error, which Prefect would put here.
_JSON = JSONSerializer(object_encoder=None, object_decoder=None)


def run_checkpointed(
    name: str, run_name: str, key: str, model: type[Model], work: Callable[[], Model]
) -> Model:
    """Do `work` as a Prefect task, or return its result from the checkpoint `key`."""
    path = checkpoint_root() / key
    if path.exists() and not _is_sound(path.read_bytes(), model):
        report(f"The checkpoint of {run_name} is damaged, so that part is done again.")
        path.unlink()
    # By default a task inside another is saved only when the outer one succeeds.
    with transaction(commit_mode=CommitMode.EAGER):
        result = _checkpointed.with_options(
            name=name, task_run_name=lambda: run_name, result_storage=checkpoint_root()
        )(key, work)
    # Prefect only logs a checkpoint that it could not save.
    if not (path.exists() and _is_sound(path.read_bytes(), model)):
        raise EchoNotesError(
            f"A checkpoint could not be saved in {checkpoint_root()}. Check that the disk has "
            "room and is writable, and run the command again."
        )
    return model.model_validate_json(result)


def _is_sound(record: bytes, model: type[BaseModel]) -> bool:
    """A record names its own serializer, and Prefect would obey one that says pickle."""
    try:
        content = orjson.loads(record)
        model.model_validate_json(orjson.loads(content["result"]))
        return bool(content["metadata"]["serializer"] == _JSON.model_dump(mode="json"))
    except (ValueError, KeyError, TypeError):
        return False


def _wait_if_transient(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    error = state.data
    if not isinstance(error, TransientError) or task_run.run_count >= error.attempts:
        return False
    time.sleep(error.retry_after_s or 0)  # Prefect's own delays are fixed in advance
    return True


@task(
    cache_key_fn=lambda context, parameters: parameters["key"],
    persist_result=True,
    result_serializer=_JSON,
    retries=len(RETRY_DELAYS_S),
    retry_delay_seconds=RETRY_DELAYS_S,
    retry_condition_fn=_wait_if_transient,
)
def _checkpointed(key: str, work: Callable[[], BaseModel]) -> str:
    with explained(), provider_slot():
        try:
            return work().model_dump_json()
        except KeyRefusedError:
            RunRecord().note_refused_key()
            raise
