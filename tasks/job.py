"""What every flow starts with: its settings and vault, and errors that are safe to store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from echo_notes.errors import explain
from echo_notes.outcome import Outcome
from echo_notes.settings import Overrides, Settings, load_settings
from echo_notes.vault.folder import Vault, registered_vault


@dataclass(frozen=True)
class Job:
    vault: Vault
    settings: Settings
    force: bool
    outcome: Outcome


@contextmanager
def open_job(vault_id: str, source: str, overrides: Overrides | None, force: bool) -> Iterator[Job]:
    outcome, root = Outcome(source=source), None
    try:
        settings = load_settings(overrides or {})
        vault = registered_vault(vault_id, settings)
        root = vault.root
        yield Job(vault, settings, force, outcome)
    except Exception as cause:
        error = explain(cause)
        error.args = (str(error).replace(f"{root}/", ""),)
        error.done = outcome.model_dump(exclude_none=True)
        raise error from None
