"""Retries for a request that someone is waiting for. In a flow, Prefect retries the task."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from echo_notes.core.errors import TransientError

Result = TypeVar("Result")

PAUSE_S = 0.5
_MOST_ATTEMPTS, _LONGEST_PAUSE_S = 3, 10


def with_retries(work: Callable[[], Result]) -> Result:
    transient = retry_if_exception_type(TransientError)
    return Retrying(retry=transient, wait=_pause_s, stop=_gives_up, reraise=True)(work)


def _pause_s(state: RetryCallState) -> float:
    return _error(state).retry_after_s or PAUSE_S * state.attempt_number


def _gives_up(state: RetryCallState) -> bool:
    attempts = min(_MOST_ATTEMPTS, _error(state).attempts)
    return state.attempt_number >= attempts or _pause_s(state) > _LONGEST_PAUSE_S


def _error(state: RetryCallState) -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error
