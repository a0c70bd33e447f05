"""What the user types in a conversation, as candidates in the inbox."""

from collections.abc import Sequence
from typing import NamedTuple

from echo_notes.core.evidence import Evidence, cite
from echo_notes.core.settings import MemorySettings
from echo_notes.core.settings.providers import CHAT
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import Transcript, Utterance, Word
from echo_notes.memory.extract.packaging import Packer
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.claim import Claim, Proposal
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import plugin_fingerprint
from echo_notes.memory.store.ledger import Ledger
from echo_notes.memory.store.origin import Origin
from echo_notes.memory.store.subjects import mentions
from echo_notes.memory.store.workspace import Workspace
from echo_notes.models.gate import Gate
from echo_notes.vault.transcript_file import TranscriptFile


class Told(NamedTuple):
    text: str
    page: str
    """The note in which it stands."""
    at: str
    private: bool

    def as_speech(self, workspace: Workspace) -> Transcript:
        """One turn by the user, without times."""
        words = (Word(one_line(self.text), 0, 0),)
        turn = Utterance(id="", start_s=0, end_s=0, speaker_id="s1", words=words)
        speakers = {"s1": workspace.manifest.user.display_name}
        return Transcript(
            recording_id="", recorded_at=self.at, speakers=speakers, utterances=(turn,)
        )

    def as_evidence(self, workspace: Workspace) -> Evidence:
        speech = self.as_speech(workspace)
        return cite(speech, turn := speech.utterances[0], 0, len(turn.text))


def remember(
    workspace: Workspace, settings: MemorySettings, gate: Gate, told: Told, is_asked: bool
) -> list[Entry]:
    """The new candidates, repeats included. If it `is_asked`, there is at least one."""
    claims, provider, model = _claims(workspace, settings, gate, told)
    if is_asked and not claims:
        claims = [_as_it_stands(workspace, told)]
    if not claims:
        return []
    with open_memory(workspace, settings) as ledger:
        subjects = (row.subject for row in ledger.rows.values() if not row.filed_by_meeting)
        projects = {key.partition(":")[2] for key in subjects if key.startswith("project:")}
        filed = [_with_subject(claim, projects) for claim in claims]
        return store_told(ledger, told, filed, provider, model)


def store_told(
    ledger: Ledger, told: Told, claims: Sequence[Claim], provider: str, model: str
) -> list[Entry]:
    """As one pending package. The same claims from the same message give the same package."""
    workspace = ledger.workspace
    code = plugin_fingerprint(told.page, told.at, *(claim.model_dump_json() for claim in claims))
    file = TranscriptFile(workspace.vault, told.page)
    origin = Origin(file, transcript=told.as_speech(workspace), recorded_at=told.at)
    Packer(workspace, origin, code, told.private).store(Proposal(claims), provider, model)
    ledger.refresh()
    return list(ledger.entries(workspace.manifest.runs[code].candidate_path))


def _claims(
    workspace: Workspace, settings: MemorySettings, gate: Gate, told: Told
) -> tuple[Sequence[Claim], str, str]:
    """With the provider and the model that found them."""
    speech, manifest = told.as_speech(workspace), workspace.manifest
    if not settings.has_model or (told.private and not settings.row.is_embedded):
        from echo_notes.memory.extract.builtin import select_typed_claims

        claims = select_typed_claims(speech, manifest.language)
        return claims, "builtin", CHAT["builtin"].model
    from echo_notes.memory.extract.from_model import claims_in_one_turn
    from echo_notes.models.llm.client import ChatModel

    model = ChatModel("memory", settings, gate, "your message", lambda: told.private)
    return claims_in_one_turn(model, manifest, speech), settings.provider, settings.model_name


def _as_it_stands(workspace: Workspace, told: Told) -> Claim:
    from echo_notes.memory.extract.builtin.rules import predicate

    fact = predicate("fact")
    return Claim(
        subject_type="project",
        subject_name="",
        category="other",
        predicate=fact.wording[workspace.manifest.language],
        value=one_line(told.text),
        memory_type=fact.memory_type,
        confidence=fact.confidence,
        evidence=told.as_evidence(workspace),
    )


def _with_subject(claim: Claim, projects: set[str]) -> Claim:
    """A project that the message does not name is filed as the user's own matter."""
    if claim.subject_type != "project" or claim.subject_name:
        return claim
    named = [name for project in projects if (name := mentions(claim.evidence.quote, project))]
    subject = {"subject_name": named[0]} if len(named) == 1 else {"subject_type": "person"}
    return claim.model_copy(update=subject)
