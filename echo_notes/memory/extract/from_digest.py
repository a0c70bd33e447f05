"""Claims from a meeting's digest: its decisions and lasting facts, which code has checked."""

from echo_notes.core.lines import Line
from echo_notes.core.transcript import Transcript
from echo_notes.memory.extract.builtin import select_claims
from echo_notes.memory.extract.builtin.rules import Language, predicate
from echo_notes.memory.extract.builtin.selection import predicate_text
from echo_notes.memory.extract.builtin.subjects import named_project
from echo_notes.memory.store.claim import Claim, Proposal
from echo_notes.minutes.digest.stored import Digest
from echo_notes.text.terms import overlap, terms

_KINDS = {"decisions": "decision", "facts": "fact"}
_SAME = 0.75


def propose_from(digest: Digest, transcript: Transcript, language: Language) -> Proposal:
    """Propose a digest's decisions and facts, and the roles and promises that the rules find."""
    read = [
        _claim(line, kind, language) for key, kind in _KINDS.items() for line in digest.lines(key)
    ]
    stated = [
        claim
        for claim in select_claims(transcript, language)
        if claim.memory_type != "decision" and not any(_is_same(claim, own) for own in read)
    ]
    claims = sorted([*read, *stated], key=lambda claim: -claim.confidence)
    rejected = sum(len(digest.possible(key)) for key in _KINDS)
    return Proposal(claims, rejected, digest.trace_ids)


def _claim(line: Line, key: str, language: Language) -> Claim:
    kind, subject = predicate(key), named_project(line.text)
    return Claim(
        subject_type=kind.subject_type,
        subject_name=subject,
        category=kind.category,
        predicate=predicate_text(key, line.text, subject, language),
        value=line.text,
        memory_type=kind.memory_type,
        confidence=kind.confidence,
        evidence=line.evidence[0],
    )


def _is_same(first: Claim, second: Claim) -> bool:
    is_same_quote = first.evidence == second.evidence
    return is_same_quote or overlap(terms(first.value), terms(second.value)) >= _SAME
