"""Retries for work outside a flow, whose tasks have their own. Someone is waiting for this."""

import time
from collections.abc import Callable
from typing import TypeVar

from echo_notes.errors import TransientError

Result = TypeVar("Result")

_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 10


def tried(work: Callable[[], Result]) -> Result:
    attempt = 0
    while True:
        try:
            return work()
        except TransientError as error:
            attempt += 1
            pause_s = error.retry_after_s or _PAUSE_S * attempt
            if attempt >= min(3, error.attempts) or pause_s > _LONGEST_PAUSE_S:
                raise
            time.sleep(pause_s)
