"""The steps that write a candidate package for a transcript, unless this input has one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from echo_notes.core.errors import EchoNotesError, relative_message
from echo_notes.core.locks import holding, lock
from echo_notes.core.outcome import Work
from echo_notes.core.progress import report, warn
from echo_notes.core.settings import Settings
from echo_notes.core.settings.providers import CHAT
from echo_notes.core.strings import fingerprint
from echo_notes.memory.extract.packaging import PackageWriter
from echo_notes.memory.session import add_missing_reviews, open_memory
from echo_notes.memory.store.cache import column
from echo_notes.memory.store.claim import Proposal
from echo_notes.memory.store.formats import plugin_fingerprint
from echo_notes.memory.store.origin import read_origin
from echo_notes.memory.store.workspace import Workspace
from echo_notes.minutes.digest.queries import Reader
from echo_notes.minutes.digest.stored import Digest, read_digests
from echo_notes.models.gate import Gate
from echo_notes.vault.properties import timestamp
from echo_notes.vault.transcript_file import TranscriptFile

if TYPE_CHECKING:
    from echo_notes.minutes.digest.plan import DigestPlan


class Extracted(NamedTuple):
    work: Work | None
    """None means that nothing was said."""
    pending: int


class Extraction:
    """The memory candidates of one transcript, from a digest or else by the builtin rules."""

    def __init__(
        self, workspace: Workspace, file: TranscriptFile, settings: Settings, gate: Gate
    ) -> None:
        self._workspace, self._settings, self._origin = workspace, settings, read_origin(file)
        assert self._origin.transcript
        self.transcript = self._origin.transcript
        self.reader = reader = _choose_reader(file, settings, gate)
        self._provider = reader.settings.provider if reader else "builtin"
        self._model = reader.settings.model_name if reader else CHAT["builtin"].model
        self._package_code: str | None = None
        """Names the package that is to be written, if one is."""
        self.stretches: DigestPlan | None = None
        """What the model has yet to read. Its synthesis is the `digest`."""
        self.digest: Digest | None = None

    def prepare(self, force: bool, held: ExitStack) -> None:
        """Find whether a package is needed and plan its digest, whose lock goes into `held`."""
        transcript, reader = self.transcript, self.reader
        self._package_code = self._new_code(force) if transcript.utterances else None
        if not self._package_code:
            return
        if not reader:
            self._log("started", provider=self._provider, model=self._model)
            return
        from echo_notes.minutes.digest.plan import digest_checkpoints, plan_digest

        event = "resumed" if digest_checkpoints(transcript, reader).exist() else "started"
        self._log(event, provider=self._provider, model=self._model)
        read_again = force and reader.purpose == "memory"
        planned = plan_digest(self._origin.file, transcript, reader, force=read_again)
        if isinstance(found := held.enter_context(planned), Digest):
            self.digest = found
        else:
            self.stretches = found

    def store(self) -> Extracted:
        """Write the package, unless there is one, and put its candidates in the inbox."""
        work: Work | None = "reused" if self.transcript.utterances else None
        if self._package_code:
            self._write_package(self._package_code)
            self._package_code, work = None, "written"
        recording_id = self.transcript.recording_id
        with open_memory(self._workspace, self._settings.memory) as store:
            # Not of one that held decisions: that review is missing, and must be restored.
            undecided = """SELECT path FROM packages WHERE transcript = ?
                AND path NOT IN (SELECT package FROM rows WHERE status != 'pending')"""
            add_missing_reviews(store, column(store.cache, undecided, self._origin.file.path))
            own = (row for row in store.rows.values() if row.recording_id == recording_id)
            pending = sum(store.status_of(row) == "pending" for row in own)
        for problem in *store.damage, *store.conflicts:
            warn(problem)
        return Extracted(work, pending)

    def log_failure(self, error: Exception) -> None:
        if self._package_code:
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                self._log("failed", error=relative_message(error, self._workspace.vault.root))

    def _new_code(self, force: bool) -> str | None:
        """Return the fingerprint for a new package, or None if this input has one already."""
        transcript, reader, workspace = self.transcript, self.reader, self._workspace
        # Speakers' names are left out: candidates follow a renaming without a new extraction.
        spoken = [(utterance.speaker_id, utterance.text) for utterance in transcript.utterances]
        inputs = (reader.id, reader.language) if reader else self._model
        # An imported transcript takes the id of audio that joins it, and needs no second package.
        ids = transcript.recording_id, *self._origin.file.recording_ids()
        code, *_ = codes = [plugin_fingerprint(fingerprint(own, spoken, inputs)) for own in ids]
        folder = workspace.vault.path(workspace.path("candidatesDir"))
        if not any(any(folder.rglob(f"* {own[:8]}.md")) for own in set(codes)):
            return code
        return plugin_fingerprint(fingerprint(code, timestamp())) if reader and force else None

    def _write_package(self, code: str) -> None:
        file, language = self._origin.file, self._workspace.manifest.language
        if self.digest:
            from echo_notes.memory.extract.from_digest import propose_from

            proposal = propose_from(self.digest, self.transcript, language)
        else:
            from echo_notes.memory.extract.builtin import select_claims

            proposal = Proposal(select_claims(self.transcript, language))
        model = self.digest.model if self.digest else self._model
        writer = PackageWriter(self._workspace, self._origin, code, file.is_private())
        count, dropped = writer.store(proposal, self._provider, model)
        self._log("done", count=count, rejected=proposal.rejected, dropped=dropped)
        if dropped:
            report(
                f"{file.path}: The best {count} candidates were kept; "
                f"{dropped} were past the limit."
            )

    def _log(self, event: str, **details: Any) -> None:
        self._workspace.log(self._origin.file.path, event, **details)


@contextmanager
def plan_extraction(
    workspace: Workspace, file: TranscriptFile, settings: Settings, gate: Gate, force: bool = False
) -> Iterator[Extraction]:
    """Find what a transcript needs, and keep other extractions off it meanwhile."""
    extraction = Extraction(workspace, file, settings, gate)
    name = f"extraction-{fingerprint(extraction.transcript.recording_id)}"
    with holding(lock(name), "another extraction"), ExitStack() as held:
        try:
            extraction.prepare(force, held)
            yield extraction
        except Exception as error:
            extraction.log_failure(error)
            raise


def _choose_reader(file: TranscriptFile, settings: Settings, gate: Gate) -> Reader | None:
    """Choose the model whose digest memory draws on. None means the builtin rules."""
    own, analysis = settings.memory, settings.analysis
    if own.has_model:
        return Reader("memory", own, analysis.language, gate)
    if own.provider != "analysis" or not analysis.has_model:
        return None
    reader = Reader("analysis", analysis, analysis.language, gate)
    # A provider for the minutes is no leave to send it a meeting that gets none.
    was_read = any(saved.reader == reader.id for saved in read_digests(file).values())
    return reader if analysis.row.is_embedded or was_read else None
