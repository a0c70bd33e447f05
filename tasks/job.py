"""What every flow works with: its settings, vault and gate, and the failures of its stages."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import NamedTuple, TypeVar

from echo_notes.core.errors import EchoNotesError, explain, relative_message
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import ask, listening
from echo_notes.core.settings import Overrides, Settings
from echo_notes.core.settings.loading import environment_overrides, load_settings, merge
from echo_notes.core.strings import fingerprint
from echo_notes.engine.failures import note_success
from echo_notes.engine.saved_blocks import block_overrides
from echo_notes.engine.slots import limited_by
from echo_notes.models.gate import Gate
from echo_notes.vault.folder import Vault, registered_vault
from tasks.run_record import RunRecord

Held = TypeVar("Held")

_STAGE_NAMES = {"analysis": "minutes", "embedding": "index"}


class Failure(NamedTuple):
    purpose: str
    """That of the stage, or empty for an error between stages."""
    error: EchoNotesError


class Job:
    """One run of a flow. It is no dataclass, or Prefect would search all of it for futures."""

    def __init__(
        self,
        vault: Vault,
        settings: Settings,
        gate: Gate,
        record: RunRecord,
        force: bool,
        source: str,
    ) -> None:
        self.vault, self.settings, self.gate = vault, settings, gate
        self.record, self._force = record, force
        self.outcome = Outcome(source=source)
        self.failures: list[Failure] = []
        self._held = ExitStack()

    @contextmanager
    def stage(self, purpose: str) -> Iterator[None]:
        """Show under Tasks which provider is at work, and note a failure as this stage's."""
        section, outer = self.settings.purposes()[purpose], self._held
        self.show_stage(purpose)
        try:
            with limited_by(section if self.record.is_pooled else None), ExitStack() as self._held:
                yield
        except Exception as cause:
            raise self.note_failure(purpose, cause) from None
        finally:
            self._held = outer

    @contextmanager
    def going_on(self, purpose: str = "") -> Iterator[None]:
        """After a failure in here the flow goes on, and it fails only at its end."""
        try:
            yield
        except Exception as cause:
            self.note_failure(purpose, cause)

    def hold(self, step: AbstractContextManager[Held]) -> Held:
        """Enter a step of the library, whose locks are then held to the end of the stage."""
        return self._held.enter_context(step)

    def is_forced(self, work: str) -> bool:
        """Whether to redo finished work. A retry does not redo what its run has redone already."""
        return self._force and not self.record.has(f"redone {work}")

    def note_done(self, work: str) -> None:
        if self._force:
            self.record.mark(f"redone {work}")

    def show_stage(self, purpose: str) -> None:
        section = self.settings.purposes()[purpose]
        output = self.outcome.transcript or ""
        self.record.note(
            stage=purpose, provider=section.provider, model=section.model_name, output=output
        )

    def note_failure(self, purpose: str, cause: Exception) -> EchoNotesError:
        error = explain(cause)
        if not any(error is failure.error for failure in self.failures):
            self.failures.append(Failure(purpose, error))
        return error

    def has_failed(self, purpose: str) -> bool:
        return any(failure.purpose == purpose for failure in self.failures)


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
    """Set a run up. At its end, raise one error that reports every stage that failed."""
    record = RunRecord()

    def confirm(question: str) -> bool:
        mark = f"agreed {fingerprint(question)}"  # so that a retry need not ask again
        if not consent and not record.has(mark) and ask(question):
            record.mark(mark)
        return consent or record.has(mark)

    try:
        of_worker = environment_overrides() if record.is_pooled else {}
        of_blocks = block_overrides(blocks or (), record.block_documents)
        settings = load_settings(merge(merge(of_worker, of_blocks), overrides or {}))
        vault = registered_vault(vault_id, settings)
    except Exception as cause:
        record.log_failure(error := explain(cause))
        raise error from None
    gate = Gate(settings.privacy, background or record.is_scheduled, confirm)
    job = Job(vault, settings, gate, record, force, source)
    try:
        with listening(record.show):
            yield job
    except Exception as cause:
        job.note_failure("", cause)
    if job.failures:
        raise _report_failures(job) from None
    if job.outcome.transcription or job.outcome.analyses:
        note_success(vault.id, {source, job.outcome.transcript or source, *job.outcome.files})
    record.finish(job.outcome.transcript or "")


def _report_failures(job: Job) -> EchoNotesError:
    """Log each failure, blame the first stage that failed, and join their reasons."""
    first = job.failures[0]
    if first.purpose and first.purpose != job.record.stage:
        job.show_stage(first.purpose)
    reasons: dict[str, str] = {}
    for purpose, error in job.failures:
        job.record.log_failure(error)
        stage = _STAGE_NAMES.get(purpose, purpose) or "run"
        reasons.setdefault(relative_message(error, job.vault.root), stage)
    named = (f"{stage.capitalize()}: {reason}" for reason, stage in reasons.items())
    first.error.args = (" ".join(named if len(reasons) > 1 else reasons),)
    first.error.done = job.outcome.model_dump(exclude_none=True)
    return first.error
