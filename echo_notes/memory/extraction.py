"""The extraction stage: a candidate package for a transcript, unless this input has one."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from echo_notes.checkpoints import CachedTask, Checkpoints
from echo_notes.errors import EchoNotesError, worded
from echo_notes.home import lock
from echo_notes.memory.cache import column
from echo_notes.memory.claim import Proposal
from echo_notes.memory.formats import plugin_fingerprint
from echo_notes.memory.origin import Origin, read_origin
from echo_notes.memory.packing import Packer
from echo_notes.memory.store import add_missing_reviews, open_memory
from echo_notes.memory.workspace import Workspace
from echo_notes.outbound import Gate
from echo_notes.outcome import Work
from echo_notes.progress import holding, report
from echo_notes.settings import MemorySettings
from echo_notes.text import fingerprint
from echo_notes.vault.properties import timestamp
from echo_notes.vault.transcript_file import TranscriptFile


class Extracted(NamedTuple):
    work: Work | None
    """None means that nothing was said."""
    pending: int


def extract(
    workspace: Workspace,
    file: TranscriptFile,
    settings: MemorySettings,
    force: bool,
    task: CachedTask,
    gate: Gate,
) -> Extracted:
    origin = read_origin(file)
    assert origin.transcript
    recording_id, work = origin.transcript.recording_id, None
    with holding(lock(f"extraction-{fingerprint(recording_id)}"), "another extraction"):
        if origin.transcript.utterances:
            work = _extract(workspace, origin, settings, force, task, gate)
        with open_memory(workspace, settings) as ledger:
            # Not of one that held decisions: that review is missing, and must be restored.
            undecided = """SELECT path FROM packages WHERE transcript = ?
                AND path NOT IN (SELECT package FROM rows WHERE status != 'pending')"""
            add_missing_reviews(ledger, column(ledger.cache, undecided, file.path))
            own = (row for row in ledger.rows.values() if row.recording_id == recording_id)
            pending = sum(ledger.standing(row) == "pending" for row in own)
    for problem in *ledger.damage, *ledger.conflicts:
        report(f"Warning: {problem}")
    return Extracted(work, pending)


def _extract(
    workspace: Workspace,
    origin: Origin,
    settings: MemorySettings,
    force: bool,
    task: CachedTask,
    gate: Gate,
) -> Work:
    transcript, path = origin.transcript, origin.file.path
    assert transcript
    is_builtin = settings.provider == "builtin"
    model = settings.row.model if is_builtin else settings.model_name
    checkpoints = Checkpoints(transcript.recording_id, "memory")
    inputs, propose = _extractor(workspace, origin, settings, task, gate, checkpoints)
    # Speakers' names are left out: candidates follow a renaming without a new extraction.
    spoken = [(utterance.speaker_id, utterance.text) for utterance in transcript.utterances]
    code = plugin_fingerprint(fingerprint(transcript.recording_id, spoken, inputs))
    candidates = workspace.vault.path(workspace.path("candidatesDir"))
    if package := next(candidates.rglob(f"* {code[:8]}.md"), None):
        if is_builtin or not force:
            checkpoints.clear_if_spent(lambda: package.stat().st_mtime)
            return "reused"
        code = plugin_fingerprint(fingerprint(code, timestamp()))
    event = "resumed" if checkpoints.exist() else "started"
    workspace.log(path, event, provider=settings.provider, model=model)
    try:
        proposal = propose()
        packer = Packer(workspace, origin, code, origin.file.is_private())
        count, dropped = packer.store(proposal, settings.provider, model)
    except Exception as error:
        with suppress(EchoNotesError, OSError):  # the first error is the one to report
            workspace.log(path, "failed", error=worded(error, workspace.vault.root))
        raise
    checkpoints.clear()
    workspace.log(path, "done", count=count, rejected=proposal.rejected, dropped=dropped)
    if proposal.rejected:
        report(f"{path}: Claims rejected for want of evidence: {proposal.rejected}.")
    if dropped:
        report(f"{path}: The best {count} candidates were kept; {dropped} were past the limit.")
    return "written"


def _extractor(
    workspace: Workspace,
    origin: Origin,
    settings: MemorySettings,
    task: CachedTask,
    gate: Gate,
    checkpoints: Checkpoints,
) -> tuple[object, Callable[[], Proposal]]:
    """All that decides its claims besides the speech, and the way to get them."""
    transcript, file, manifest = origin.transcript, origin.file, workspace.manifest
    assert transcript
    if settings.provider == "builtin":
        from echo_notes.memory.builtin import select_claims

        return settings.row.model, lambda: Proposal(select_claims(transcript, manifest.language))
    from echo_notes.llm.client import ChatModel
    from echo_notes.memory.asking import Asking, instructions_for

    inputs, instructions = gate.answer_inputs(settings), instructions_for(manifest)

    def propose() -> Proposal:
        model = ChatModel("memory", settings, gate, file.path, file.is_private)
        asking = Asking(model, instructions, task, checkpoints, inputs)
        return asking.propose(transcript, settings.chunk_characters)

    return (inputs, instructions), propose
