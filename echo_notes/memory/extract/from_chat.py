"""Turns what the user types in a conversation into candidates in the inbox."""

from collections.abc import Sequence

from echo_notes.core.settings import MemorySettings
from echo_notes.core.settings.providers import CHAT
from echo_notes.core.strings import one_line
from echo_notes.memory.extract.packaging import TypedMessage, store_message_claims
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.claim import Claim
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.subjects import mentions
from echo_notes.memory.store.workspace import Workspace
from echo_notes.models.gate import Gate


def remember(
    workspace: Workspace,
    settings: MemorySettings,
    gate: Gate,
    message: TypedMessage,
    is_asked: bool,
) -> list[Entry]:
    """Store a message's claims as new entries. If it `is_asked`, there is at least one."""
    claims, provider, model = _claims(workspace, settings, gate, message)
    if is_asked and not claims:
        claims = [_verbatim_claim(workspace, message)]
    if not claims:
        return []
    with open_memory(workspace, settings) as store:
        subjects = (row.subject for row in store.rows.values() if not row.filed_by_meeting)
        projects = {key.partition(":")[2] for key in subjects if key.startswith("project:")}
        filed = [_with_subject(claim, projects) for claim in claims]
        return store_message_claims(store, message, filed, provider, model)


def _claims(
    workspace: Workspace, settings: MemorySettings, gate: Gate, message: TypedMessage
) -> tuple[Sequence[Claim], str, str]:
    """Return a message's claims, with the provider and the model that found them."""
    speech, manifest = message.as_speech(workspace), workspace.manifest
    if not settings.has_model or (message.private and not settings.row.is_embedded):
        from echo_notes.memory.extract.builtin import select_typed_claims

        claims = select_typed_claims(speech, manifest.language)
        return claims, "builtin", CHAT["builtin"].model
    from echo_notes.memory.extract.from_model import claims_in_one_turn
    from echo_notes.models.llm.client import ChatModel

    model = ChatModel("memory", settings, gate, "your message", lambda: message.private)
    return claims_in_one_turn(model, manifest, speech), settings.provider, settings.model_name


def _verbatim_claim(workspace: Workspace, message: TypedMessage) -> Claim:
    from echo_notes.memory.extract.builtin.rules import predicate

    fact = predicate("fact")
    return Claim(
        subject_type="project",
        subject_name="",
        category="other",
        predicate=fact.wording[workspace.manifest.language],
        value=one_line(message.text),
        memory_type=fact.memory_type,
        confidence=fact.confidence,
        evidence=message.as_evidence(workspace),
    )


def _with_subject(claim: Claim, projects: set[str]) -> Claim:
    """File a claim without a subject under the project that it mentions, or else under the user."""
    if claim.subject_type != "project" or claim.subject_name:
        return claim
    named = [name for project in projects if (name := mentions(claim.evidence.quote, project))]
    subject = {"subject_name": named[0]} if len(named) == 1 else {"subject_type": "person"}
    return claim.model_copy(update=subject)
