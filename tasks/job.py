"""What every flow starts with: its settings, vault and gate, and errors that are safe to store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from blocks.saved import overrides_from
from echo_notes.engine.slots import limited_by
from echo_notes.errors import explain, worded
from echo_notes.outbound import Gate
from echo_notes.outcome import Outcome
from echo_notes.progress import ask, listening
from echo_notes.settings import Overrides, Settings
from echo_notes.settings_file import environment_overrides, load_settings, merge
from echo_notes.text import fingerprint
from echo_notes.vault.folder import Vault, registered_vault
from tasks.run_record import RunRecord


@dataclass(frozen=True)
class Job:
    vault: Vault
    settings: Settings
    gate: Gate
    outcome: Outcome
    record: RunRecord
    force: bool

    @contextmanager
    def stage(self, purpose: str, part: str = "") -> Iterator[bool]:
        """Show the stage in the Task Center, and say whether it is to redo finished work.

        A retry of a forced run does not redo, and pay for, what that run had redone already.
        """
        section = self.settings.purposes()[purpose]
        shown = {"stage": purpose, "provider": section.provider, "model": section.model_name}
        self.record.note(**shown, output=self.outcome.transcript or "")
        mark = f"redone {purpose} {part}".strip()
        with limited_by(section if self.record.is_pooled else None):
            yield self.force and not self.record.has(mark)
        if self.force:
            self.record.mark(mark)


@contextmanager
def open_job(
    vault_id: str,
    source: str,
    overrides: Overrides | None = None,
    force: bool = False,
    blocks: Sequence[str] | None = None,
    consent: bool = False,
    background: bool = False,
) -> Iterator[Job]:
    outcome, root, record = Outcome(source=source), None, RunRecord()

    def confirm(question: str) -> bool:
        mark = f"agreed {fingerprint(question)}"  # so that a retry need not ask again
        if not consent and not record.has(mark) and ask(question):
            record.mark(mark)
        return consent or record.has(mark)

    try:
        of_worker = environment_overrides() if record.is_pooled else {}
        given = merge(merge(of_worker, overrides_from(blocks or ())), overrides or {})
        settings = load_settings(given)
        vault = registered_vault(vault_id, settings)
        root = vault.root
        gate = Gate(settings.privacy, background or record.is_scheduled, confirm)
        with listening(record.show):
            yield Job(vault, settings, gate, outcome, record, force)
        record.finish(outcome.transcript or "")
    except Exception as cause:
        error = explain(cause)
        error.args = (worded(error, root),)
        error.done = outcome.model_dump(exclude_none=True)
        raise error from None
