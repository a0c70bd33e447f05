"""Which recordings' last runs failed, so that pages can show it without starting the engine."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.engine.client import CANCELLED


class Failure(BaseModel):
    error: str | None
    """None once a later run has succeeded."""
    transcript: str | None = None

    @property
    def state(self) -> str:
        return "done" if not self.error else "cancelled" if self.error == CANCELLED else "failed"


class _Failures(Stored):
    by_source: dict[str, Failure] = {}


def failures_file(vault_id: str) -> Path:
    return home_folder("failures") / f"{vault_id}.json"


def read_failures(vault_id: str) -> dict[str, Failure]:
    next_step = "Remove it. The Task Center still shows each run."
    return (read_stored(failures_file(vault_id), _Failures, next_step) or _Failures()).by_source


def note_failure(vault_id: str, source: str, error: str, transcript: str | None) -> None:
    with suppress(EchoNotesError, OSError), lock("failures"):  # the run's own error comes first
        failure = {source: Failure(error=error, transcript=transcript)}
        _save(vault_id, read_failures(vault_id) | failure)


def note_success(vault_id: str, paths: set[str], forgets: bool = False) -> None:
    """Settle the failures of these recordings and transcripts, or with `forgets` drop them."""
    if not failures_file(vault_id).exists():
        return
    with suppress(EchoNotesError, OSError), lock("failures"):
        failures = read_failures(vault_id)
        for source, own in list(failures.items()):
            if not paths.isdisjoint([source, own.transcript]):
                own.error = None
                if forgets:
                    del failures[source]
        _save(vault_id, failures)


def _save(vault_id: str, failures: dict[str, Failure]) -> None:
    write_stored(failures_file(vault_id), _Failures(by_source=failures))
