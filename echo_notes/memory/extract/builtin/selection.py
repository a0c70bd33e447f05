"""Chooses what to propose for memory, and words it as claims."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from echo_notes.core.evidence import cite
from echo_notes.core.transcript import Transcript
from echo_notes.memory.extract.builtin.candidates import (
    Candidate,
    finding_candidate,
    stated_candidates,
)
from echo_notes.memory.extract.builtin.rules import Language, find, predicate
from echo_notes.memory.extract.builtin.subjects import matter
from echo_notes.memory.store.claim import Claim
from echo_notes.minutes.builtin import find_outright
from echo_notes.text.lexicon import fold
from echo_notes.text.sentences import Span, read_sentences
from echo_notes.text.terms import terms
from echo_notes.vault.turns import is_numbered

_LEAST_QUOTED_SHARE = 0.6
_BRACKETS: dict[Language, str] = {"en": "{} ({})", "zh": "{}（{}）"}
# How many claims about a subject are checked for a repeat. It keeps the work linear.
_COMPARED_CLAIMS = 200


def select_claims(transcript: Transcript, language: Language) -> list[Claim]:
    """What is worth remembering of a meeting, best first. `language` is that of the predicates."""
    return _claims(transcript, _candidates(transcript, is_typed=False), language)


def select_typed_claims(message: Transcript, language: Language) -> list[Claim]:
    """What is worth remembering of a typed message, where more rules are safe."""
    return _claims(message, _candidates(message, is_typed=True), language)


def _candidates(transcript: Transcript, *, is_typed: bool) -> Iterator[Candidate]:
    sentences = read_sentences(transcript)
    found = {each.sentence: each for each in find_outright(sentences, transcript.speakers)}
    present = None if is_typed else set(fold(" ".join(transcript.speakers.values())).split())
    for sentence in sentences:
        if sentence in found:
            yield from filter(None, [finding_candidate(found[sentence])])
        elif sentence.terms:
            yield from stated_candidates(sentences, sentence, present)


def _claims(
    transcript: Transcript, candidates: Iterable[Candidate], language: Language
) -> list[Claim]:
    kept = _without_repeats(filter(_is_quotable, candidates))
    claims = [_claim(transcript, candidate, language) for candidate in kept]
    return sorted(claims, key=lambda claim: (-claim.confidence, claim.evidence.start_s))


def _is_quotable(candidate: Candidate) -> bool:
    said = terms(candidate.value) & candidate.sentence.terms
    return len(said & terms(_span(candidate).quote)) >= _LEAST_QUOTED_SHARE * len(said)


def _span(candidate: Candidate) -> Span:
    """The part of an interrupted sentence that says most, since evidence is one quote."""
    wanted = terms(candidate.value)
    return max(candidate.sentence.spans, key=lambda span: len(terms(span.quote) & wanted))


def _without_repeats(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Drop repeats. The fuller wording stays or, where a date or amount changed, the last."""
    by_subject: defaultdict[tuple[str, str | None], list[tuple[Candidate, frozenset[str]]]]
    by_subject = defaultdict(list)
    latest: dict[tuple[str, str, str], Candidate] = {}
    for candidate in candidates:
        subject = fold(candidate.subject)
        if predicate(candidate.key).replaces:
            key = candidate.key, subject, matter(candidate.value, candidate.subject, candidate.key)
            is_new = key not in latest or _figures(latest[key]) != _figures(candidate)
            if is_new or candidate.decided:
                latest[key] = candidate
            continue
        kept = by_subject[subject, None if subject else candidate.speaker_id]
        content = terms(candidate.value) | _figures(candidate)
        if not any(content <= other for _, other in kept[-_COMPARED_CLAIMS:]):
            recent = kept[-_COMPARED_CLAIMS:]
            kept[-_COMPARED_CLAIMS:] = [each for each in recent if not each[1] <= content]
            kept.append((candidate, content))
    return [*latest.values(), *(candidate for kept in by_subject.values() for candidate, _ in kept)]


def _figures(candidate: Candidate) -> set[str]:
    return {fold(match[0]) for match in find("figure", candidate.value)}


def predicate_text(key: str, value: str, subject: str, language: Language) -> str:
    """A predicate, such as "decision (billing database)"."""
    kind = predicate(key)
    about = kind.matter and matter(value, subject, key)
    wording = kind.wording[language]
    return _BRACKETS[language].format(wording, about) if about else wording


def _claim(transcript: Transcript, candidate: Candidate, language: Language) -> Claim:
    kind = predicate(candidate.key)
    filed = predicate("decision") if candidate.decided else kind
    subject, span = _attribution(transcript, candidate)
    return Claim(
        subject_type=kind.subject_type,
        subject_name=subject,
        category=kind.category,
        predicate=predicate_text(candidate.key, candidate.value, candidate.subject, language),
        value=candidate.value,
        memory_type=filed.memory_type,
        confidence=filed.confidence,
        evidence=cite(transcript, *span),
    )


def _attribution(transcript: Transcript, candidate: Candidate) -> tuple[str, Span]:
    """The subject's name and the quote. With no name, the quote must be the subject's own words."""
    speaker = transcript.speaker_name(candidate.speaker_id) or ""
    if candidate.speaker_id != candidate.sentence.speaker_id:
        if candidate.acceptance and is_numbered(speaker):
            return "", candidate.acceptance.spans[0]
        return speaker, _span(candidate)
    is_person = predicate(candidate.key).subject_type == "person"
    is_speaker = is_person and fold(candidate.subject) in fold(speaker).split()
    return "" if is_speaker else candidate.subject, _span(candidate)
