"""Stores an extractor's claims as a package, with subjects, dates, ids and the hourly limit."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.evidence import Evidence, cite
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import Transcript, Utterance, Word
from echo_notes.memory.store.claim import Claim, Proposal
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import normal_name, plugin_fingerprint
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.origin import Origin
from echo_notes.memory.store.package import Assertion, Package, PackageSource, write_package
from echo_notes.memory.store.reviews import save_decisions
from echo_notes.memory.store.subjects import Subject, speaker_subject
from echo_notes.memory.store.system_files import Run
from echo_notes.memory.store.workspace import Workspace, file_title
from echo_notes.text.terms import word_count
from echo_notes.vault.properties import timestamp
from echo_notes.vault.transcript_file import TranscriptFile

CANDIDATES_AN_HOUR = 40
SHORTEST_COUNTED_S = 1800
"""A dense stand-up or voice memo may hold more than its share, so it counts as this long."""
_SECONDS_A_WORD = 0.4


def candidate_limit(transcript: Transcript) -> int:
    spoken_s = sum(utterance.end_s - utterance.start_s for utterance in transcript.utterances)
    if not (spoken_s := min(spoken_s, transcript.duration_s)):
        spoken_s = _SECONDS_A_WORD * sum(word_count(u.text) for u in transcript.utterances)
    return int(CANDIDATES_AN_HOUR * max(spoken_s, SHORTEST_COUNTED_S) / 3600)


def within_limit(assertions: list[Assertion], limit: int) -> list[Assertion]:
    """Keep the best `limit`. A short meeting keeps further decisions, up to an hour's worth."""
    decisions = [item for item in assertions[limit:] if item.memory_type == "decision"]
    return assertions[:limit] + decisions[: max(0, CANDIDATES_AN_HOUR - limit)]


def package_id(code: str) -> str:
    return f"memory-{code[:16]}"


class PackageWriter:
    def __init__(self, workspace: Workspace, origin: Origin, code: str, private: bool) -> None:
        """`code` is the fingerprint of the extraction's input."""
        assert origin.transcript
        self._workspace, self._origin, self._code, self._private = workspace, origin, code, private
        self._file, self._transcript = origin.file, origin.transcript
        self._observed_at = self._recorded_at() or timestamp()

    def store(self, proposal: Proposal, provider: str, model: str) -> tuple[int, int]:
        """Write the package and its all-pending review. Returns how many claims fit, and not."""
        distinct: dict[tuple[str, ...], Assertion] = {}
        for new in map(self._assertion, proposal.claims):  # windows overlap, so one may come twice
            said = new.subject_name, new.predicate, new.value
            distinct.setdefault(tuple(map(normal_name, said)), new)
        package = Package(
            id=package_id(self._code),
            fingerprint=self._code,
            created_at=timestamp(),
            provider=provider,
            model=model,
            trace_ids=list(proposal.trace_ids),
            rejected_assertion_count=proposal.rejected or None,
            source=PackageSource(
                transcript_path=self._file.path,
                transcript_title=self._file.name,
                recording_id=self._transcript.recording_id or None,
                recording_path=self._origin.recording or None,
                private=self._private or None,
            ),
            assertions=within_limit(list(distinct.values()), candidate_limit(self._transcript)),
        )
        with self._workspace.lock:
            self._write(package)
        return len(package.assertions), len(distinct) - len(package.assertions)

    def _write(self, package: Package) -> None:
        workspace, code, transcript = self._workspace, self._code, self._file.path
        if not self._file.file.exists():
            raise EchoNotesError(f"{transcript} was moved or forgotten meanwhile; nothing is kept.")
        day = self._observed_at[:10]
        name = f"{day} {file_title(transcript).removeprefix(f'{day} ')} {code[:8]}.md"
        run = Run(
            fingerprint=code,
            transcript_path=transcript,
            candidate_path=f"{workspace.path('candidatesDir')}/{name}",
            meeting_path=workspace.meeting_page(code, transcript),
            provider=package.provider,
            model=package.model,
            created_at=package.created_at,
        )
        workspace.change_manifest(lambda manifest: manifest.runs.update({code: run}))
        write_package(workspace, run.candidate_path, package)
        save_decisions(workspace, run.candidate_path, package, [])

    def _recorded_at(self) -> str | None:
        """Return the recording's date. The plugin may have kept only the audio file's time."""
        modified_ms = str(self._file.properties().get("source_audio_mtime", "")).partition(".")[0]
        if self._origin.recorded_at or not (modified_ms.isdecimal() and len(modified_ms) < 14):
            return self._transcript.recorded_at
        return datetime.fromtimestamp(int(modified_ms) // 1000).astimezone().isoformat()

    def _assertion(self, claim: Claim) -> Assertion:
        transcript, evidence = self._transcript, claim.evidence
        subject, source, meant = Subject(claim.subject_type, claim.subject_name), None, None
        if subject.type == "project" and not subject.name:
            name = self._origin.project or self._workspace.words["no_project"]
            subject, source = Subject("project", name), "project"
        elif subject.type == "person":
            ids = {normal_name(name): key for key, name in transcript.speakers.items()}
            meant = ids.get(normal_name(subject.name)) if subject.name else evidence.speaker_id
            if meant or not subject.name:
                speaker, source = transcript.speaker_name(meant), "speaker"
                subject = speaker_subject(
                    self._workspace, speaker, self._file.name, transcript.recording_id
                )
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
            id=plugin_fingerprint(self._code, subject.type, normal_name(subject.name), *said),
            observed_at=self._observed_at,
            source_path=self._file.path,
            subject_origin=source,
            subject_speaker_id=meant if meant != evidence.speaker_id else None,
            topic=claim.topic,
            speaker=transcript.speaker_name(evidence.speaker_id),
            speaker_id=evidence.speaker_id,
            # A quote from a note has no turn, and no times.
            utterance_id=evidence.utterance_id or None,
            start_seconds=evidence.start_s if evidence.utterance_id else None,
            end_seconds=evidence.end_s if evidence.utterance_id else None,
        )


def one_turn(text: str, at: str, speakers: dict[str, str]) -> Transcript:
    """Wrap written text as a transcript of one turn without times, by at most one speaker."""
    words, speaker_id = (Word(one_line(text), 0, 0),), next(iter(speakers), None)
    turn = Utterance(id="", start_s=0, end_s=0, speaker_id=speaker_id, words=words)
    return Transcript(recording_id="", recorded_at=at, speakers=speakers, utterances=(turn,))


class TypedMessage(NamedTuple):
    text: str
    page: str
    """The note in which it stands."""
    at: str
    private: bool

    def as_speech(self, workspace: Workspace) -> Transcript:
        return one_turn(self.text, self.at, {"s1": workspace.manifest.user.display_name})

    def as_evidence(self, workspace: Workspace) -> Evidence:
        speech = self.as_speech(workspace)
        return cite(speech, turn := speech.utterances[0], 0, len(turn.text))


def store_message_claims(
    store: MemoryStore, message: TypedMessage, claims: Sequence[Claim], provider: str, model: str
) -> list[Entry]:
    """Store claims as one pending package. The same claims and message give the same package."""
    workspace = store.workspace
    code = plugin_fingerprint(
        message.page, message.at, *(claim.model_dump_json() for claim in claims)
    )
    file = TranscriptFile(workspace.vault, message.page)
    origin = Origin(file, transcript=message.as_speech(workspace), recorded_at=message.at)
    PackageWriter(workspace, origin, code, message.private).store(Proposal(claims), provider, model)
    store.refresh()
    return list(store.entries(workspace.manifest.runs[code].candidate_path))
