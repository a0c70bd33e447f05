"""Retries outside a flow."""

import pytest

from echo_notes.core.errors import EchoNotesError, TransientError
from echo_notes.models.retry import with_retries


@pytest.mark.parametrize(
    ("error", "tries"),
    [
        (TransientError("Busy.", retry_after_s=0.01, attempts=5), 3),
        (TransientError("Wrong JSON.", retry_after_s=0.01, attempts=2), 2),
        (TransientError("Come back in a minute.", retry_after_s=60), 1),
        (EchoNotesError("The key was refused."), 1),
    ],
)
def test_someone_who_waits_gets_few_tries_and_no_long_pause(error, tries):
    calls = []

    def work():
        calls.append(1)
        raise error

    with pytest.raises(type(error)):
        with_retries(work)
    assert len(calls) == tries
