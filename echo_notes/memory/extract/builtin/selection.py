"""Chooses what to propose for memory, and words it as claims."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from echo_notes.core.evidence import cite
from echo_notes.core.transcript import Transcript
from echo_notes.memory.extract.builtin.points import Point, settled, stated
from echo_notes.memory.extract.builtin.rules import Language, find, predicate
from echo_notes.memory.extract.builtin.subjects import matter
from echo_notes.memory.store.claim import Claim
from echo_notes.minutes.builtin.findings import find_outright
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
    return _claims(transcript, _points(transcript, is_typed=False), language)


def select_typed_claims(message: Transcript, language: Language) -> list[Claim]:
    """The same of what the user typed, where more rules are safe."""
    return _claims(message, _points(message, is_typed=True), language)


def _points(transcript: Transcript, *, is_typed: bool) -> Iterator[Point]:
    sentences = read_sentences(transcript)
    found = {each.sentence: each for each in find_outright(sentences, transcript.speakers)}
    present = None if is_typed else set(fold(" ".join(transcript.speakers.values())).split())
    for sentence in sentences:
        if sentence in found:
            yield from filter(None, [settled(found[sentence])])
        elif sentence.terms:
            yield from stated(sentences, sentence, present)


def _claims(transcript: Transcript, points: Iterable[Point], language: Language) -> list[Claim]:
    kept = _without_repeats(filter(_is_quotable, points))
    claims = [_claim(transcript, point, language) for point in kept]
    return sorted(claims, key=lambda claim: (-claim.confidence, claim.evidence.start_s))


def _is_quotable(point: Point) -> bool:
    said = terms(point.value) & point.sentence.terms
    return len(said & terms(_span(point).quote)) >= _LEAST_QUOTED_SHARE * len(said)


def _span(point: Point) -> Span:
    """Evidence is one quote, so of an interrupted sentence it is the part that says most."""
    return max(point.sentence.spans, key=lambda span: len(terms(span.quote) & terms(point.value)))


def _without_repeats(points: Iterable[Point]) -> list[Point]:
    """Of a point that was made twice the fuller wording stays; of a changed date, the last."""
    by_subject: defaultdict[tuple[str, str | None], list[tuple[Point, frozenset[str]]]]
    by_subject = defaultdict(list)
    latest: dict[tuple[str, str, str], Point] = {}
    for point in points:
        if predicate(point.key).replaces:
            key = (point.key, fold(point.subject), matter(point.value, point.subject, point.key))
            if point.decided or key not in latest or _figures(latest[key]) != _figures(point):
                latest[key] = point
            continue
        kept = by_subject[fold(point.subject), None if point.subject else point.speaker_id]
        content = terms(point.value) | _figures(point)
        if not any(content <= other for _, other in kept[-_COMPARED_CLAIMS:]):
            recent = kept[-_COMPARED_CLAIMS:]
            kept[-_COMPARED_CLAIMS:] = [each for each in recent if not each[1] <= content]
            kept.append((point, content))
    return [*latest.values(), *(point for kept in by_subject.values() for point, _ in kept)]


def _figures(point: Point) -> set[str]:
    return {fold(match[0]) for match in find("figure", point.value)}


def worded(key: str, value: str, subject: str, language: Language) -> str:
    """A predicate, such as "decision (billing database)"."""
    kind = predicate(key)
    about = kind.matter and matter(value, subject, key)
    wording = kind.wording[language]
    return _BRACKETS[language].format(wording, about) if about else wording


def _claim(transcript: Transcript, point: Point, language: Language) -> Claim:
    kind = predicate(point.key)
    filed = predicate("decision") if point.decided else kind
    subject, span = _attribution(transcript, point)
    return Claim(
        subject_type=kind.subject_type,
        subject_name=subject,
        category=kind.category,
        predicate=worded(point.key, point.value, point.subject, language),
        value=point.value,
        memory_type=filed.memory_type,
        confidence=filed.confidence,
        evidence=cite(transcript, *span),
    )


def _attribution(transcript: Transcript, point: Point) -> tuple[str, Span]:
    """The subject's name and the quote. With no name, the quote must be the subject's own words."""
    speaker = transcript.speaker_name(point.speaker_id) or ""
    if point.speaker_id != point.sentence.speaker_id:
        if point.acceptance and is_numbered(speaker):
            return "", point.acceptance.spans[0]
        return speaker, _span(point)
    is_person = predicate(point.key).subject_type == "person"
    is_speaker = is_person and fold(point.subject) in fold(speaker).split()
    return "" if is_speaker else point.subject, _span(point)
