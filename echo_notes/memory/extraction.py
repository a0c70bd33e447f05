"""The extraction stage: a candidate package for a transcript, unless this input has one."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from echo_notes.analysis.builtin.terms import word_count
from echo_notes.checkpoints import CachedTask, Checkpoints
from echo_notes.errors import EchoNotesError, explain
from echo_notes.home import lock
from echo_notes.memory.claim import Claim, Proposal
from echo_notes.memory.formats import normal_name, plugin_fingerprint
from echo_notes.memory.origin import Origin, read_origin
from echo_notes.memory.package import Assertion, Package, Source, write_package
from echo_notes.memory.review import save_decisions
from echo_notes.memory.store import open_memory
from echo_notes.memory.subjects import Subject, speaking
from echo_notes.memory.workspace import Run, Workspace, file_title
from echo_notes.outbound import Gate
from echo_notes.outcome import Work
from echo_notes.progress import holding, report
from echo_notes.settings import MemorySettings
from echo_notes.text import fingerprint
from echo_notes.transcript import Transcript
from echo_notes.vault.properties import timestamp
from echo_notes.vault.transcript_file import TranscriptFile

CANDIDATES_AN_HOUR = 40
SHORTEST_COUNTED_S = 900
"""A dense voice memo may hold more than its share, so it counts as this long."""
_SECONDS_A_WORD = 0.4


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
    transcript, work = origin.transcript, None
    assert transcript
    with holding(lock(f"extraction-{fingerprint(transcript.recording_id)}"), "another extraction"):
        if transcript.utterances:
            work = _Extraction(workspace, origin, transcript, settings).run(force, task, gate)
        with open_memory(workspace, settings) as ledger:
            pending = sum(
                ledger.standing(row) == "pending"
                for row in ledger.rows.values()
                if row.recording_id == transcript.recording_id
            )
    for problem in *ledger.damage, *ledger.conflicts:
        report(f"Warning: {problem}")
    return Extracted(work, pending)


def candidate_limit(transcript: Transcript) -> int:
    spoken_s = sum(utterance.end_s - utterance.start_s for utterance in transcript.utterances)
    if not (spoken_s := min(spoken_s, transcript.duration_s)):
        spoken_s = _SECONDS_A_WORD * sum(word_count(u.text) for u in transcript.utterances)
    return int(CANDIDATES_AN_HOUR * max(spoken_s, SHORTEST_COUNTED_S) / 3600)


class _Extraction:
    def __init__(
        self, workspace: Workspace, origin: Origin, transcript: Transcript, settings: MemorySettings
    ) -> None:
        self._workspace, self._origin, self._file = workspace, origin, origin.file
        self._transcript, self._settings = transcript, settings
        self._is_builtin = settings.provider == "builtin"
        self._model = settings.row.model if self._is_builtin else settings.model_name
        self._checkpoints = Checkpoints(transcript.recording_id, "memory")

    def run(self, force: bool, task: CachedTask, gate: Gate) -> Work:
        workspace, path = self._workspace, self._file.path
        inputs, propose = self._extractor(task, gate)
        # Speakers' names are left out: candidates follow a renaming without a new extraction.
        spoken = [(u.speaker_id, u.text) for u in self._transcript.utterances]
        code = self._code(spoken, inputs)
        if any(workspace.vault.path(workspace.path("candidatesDir")).rglob(f"* {code[:8]}.md")):
            if self._is_builtin or not force:
                return "reused"
            code = self._code(code, timestamp())
        workspace.log(path, "started", provider=self._settings.provider, model=self._model)
        try:
            self._save(code, propose())
        except Exception as error:
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                message = str(explain(error)).replace(f"{workspace.vault.root}/", "")
                workspace.log(path, "failed", error=message)
            raise
        self._checkpoints.clear()
        return "written"

    def _code(self, *inputs: object) -> str:
        return plugin_fingerprint(fingerprint(self._transcript.recording_id, *inputs))

    def _extractor(self, task: CachedTask, gate: Gate) -> tuple[object, Callable[[], Proposal]]:
        """All that decides its claims besides the speech, and the way to get them."""
        transcript, settings, manifest = self._transcript, self._settings, self._workspace.manifest
        if self._is_builtin:
            from echo_notes.memory.builtin import select_claims

            return self._model, lambda: Proposal(select_claims(transcript, manifest.language))
        from echo_notes.llm.client import ChatModel
        from echo_notes.memory.asking import Asking, instructions_for

        inputs, instructions = gate.answer_inputs(settings), instructions_for(manifest)

        def propose() -> Proposal:
            model = ChatModel("memory", settings, gate, self._file.path, self._file.is_private)
            asking = Asking(model, instructions, task, self._checkpoints, inputs)
            return asking.propose(transcript, settings.chunk_characters)

        return (inputs, instructions), propose

    def _save(self, code: str, proposal: Proposal) -> None:
        workspace, file, now = self._workspace, self._file, timestamp()
        observed_at = self._observed_at() or now
        distinct: dict[tuple[str, ...], Assertion] = {}
        for claim in proposal.claims:  # windows overlap, so a claim may come twice
            new = self._assertion(code, claim, observed_at)
            said = new.subject_name, new.predicate, new.value
            distinct.setdefault(tuple(map(normal_name, said)), new)
        kept = list(distinct.values())[: candidate_limit(self._transcript)]
        package = Package(
            id=f"memory-{code[:16]}",
            fingerprint=code,
            created_at=now,
            provider=self._settings.provider,
            model=self._model,
            trace_ids=list(proposal.trace_ids),
            rejected_assertion_count=proposal.rejected or None,
            source=Source(
                transcript_path=file.path,
                transcript_title=file.title,
                recording_id=self._transcript.recording_id,
                recording_path=self._origin.recording or None,
                private=file.is_private() or None,
            ),
            assertions=kept,
        )
        with workspace.lock:
            if not file.file.exists():
                raise EchoNotesError(
                    f"{file.path} was moved or forgotten meanwhile; nothing is kept."
                )
            store_package(workspace, package, observed_at[:10])
        counts = {"count": len(kept), "rejected": proposal.rejected}
        workspace.log(file.path, "done", **counts, dropped=len(distinct) - len(kept))
        if proposal.rejected:
            report(f"{file.path}: Claims rejected for want of evidence: {proposal.rejected}.")

    def _observed_at(self) -> str | None:
        """In a transcript of the plugin's, the audio's own time may be the only clue."""
        modified_ms = str(self._file.properties().get("source_audio_mtime", "")).partition(".")[0]
        if self._origin.recorded_at or not (modified_ms.isdecimal() and len(modified_ms) < 14):
            return self._transcript.recorded_at
        return datetime.fromtimestamp(int(modified_ms) // 1000).astimezone().isoformat()

    def _assertion(self, code: str, claim: Claim, observed_at: str) -> Assertion:
        transcript, evidence = self._transcript, claim.evidence
        subject, source, meant = Subject(claim.subject_type, claim.subject_name), None, None
        if subject.type == "project" and not subject.name:
            subject = Subject("project", self._origin.project or self._origin.series)
            source = "meeting"
        elif subject.type == "person":
            ids = {normal_name(name): key for key, name in transcript.speakers.items()}
            meant = ids.get(normal_name(subject.name)) if subject.name else evidence.speaker_id
            if meant or not subject.name:
                name, source = transcript.speaker_name(meant), "speaker"
                subject = speaking(self._workspace, name, self._file.title, transcript.recording_id)
        said = claim.category, claim.predicate, claim.value, evidence.quote
        return Assertion(
            subject_type=subject.type,
            subject_name=subject.name,
            category=claim.category,
            predicate=claim.predicate,
            value=claim.value,
            confidence=claim.confidence,
            evidence_quote=evidence.quote,
            memory_type=claim.memory_type,
            proposed_tier="long_term",
            id=plugin_fingerprint(code, subject.type, normal_name(subject.name), *said),
            observed_at=observed_at,
            source_path=self._file.path,
            subject_origin=source,
            subject_speaker_id=meant if meant != evidence.speaker_id else None,
            topic=claim.topic,
            speaker=transcript.speaker_name(evidence.speaker_id),
            speaker_id=evidence.speaker_id,
            utterance_id=evidence.utterance_id,
            start_seconds=evidence.start_s,
            end_seconds=evidence.end_s,
        )


def store_package(workspace: Workspace, package: Package, day: str) -> str:
    """Write a new package with its all-pending review, and return its path."""
    code, transcript = package.fingerprint, package.source.transcript_path
    path = f"{workspace.path('candidatesDir')}/{day} {file_title(transcript)} {code[:8]}.md"
    run = Run(
        fingerprint=code,
        transcript_path=transcript,
        candidate_path=path,
        meeting_path=workspace.meeting_page(code, transcript),
        provider=package.provider,
        model=package.model,
        created_at=package.created_at,
    )
    workspace.change_manifest(lambda manifest: manifest.runs.update({code: run}))
    write_package(workspace, path, package)
    save_decisions(workspace, path, package, [])
    return path
