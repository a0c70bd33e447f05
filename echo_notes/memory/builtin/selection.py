"""Chooses what to propose for memory, and words it as claims."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from echo_notes.analysis.builtin.actions import find_actions
from echo_notes.analysis.builtin.decisions import find_decisions
from echo_notes.analysis.builtin.lexicon import fold
from echo_notes.analysis.builtin.lines import finding_line
from echo_notes.analysis.builtin.selection import SHORT_MEETING_WORDS
from echo_notes.analysis.builtin.sentences import Sentence, Span, read_sentences
from echo_notes.analysis.builtin.terms import terms
from echo_notes.evidence import cite
from echo_notes.memory.builtin.points import Point, commitment, decision, stated
from echo_notes.memory.builtin.rules import Language, find, has, predicate
from echo_notes.memory.builtin.subjects import employers, matter
from echo_notes.memory.claim import Claim
from echo_notes.transcript import Transcript

_INFERRED_DISCOUNT = 0.85
_RECURRING_MENTIONS = 4
_LEAST_QUOTED_SHARE = 0.6
_BRACKETS: dict[Language, str] = {"en": "{} ({})", "zh": "{}（{}）"}
# How many claims about a subject are checked for a repeat. It keeps the work linear.
_COMPARED_CLAIMS = 200


def select_claims(transcript: Transcript, language: Language) -> list[Claim]:
    """What is worth remembering, best first. `language` is that of the predicates."""
    sentences = read_sentences(transcript)
    points = _find_points(transcript, sentences)
    if sum(sentence.words for sentence in sentences) > SHORT_MEETING_WORDS:
        mentions = Counter(term for sentence in sentences for term in sentence.terms)
        points = [point for point in points if point.firm or _is_weighty(point, mentions)]
    quoted = [point for point in points if _is_quotable(point)]
    claims = [_claim(transcript, point, language) for point in _without_repeats(quoted)]
    return sorted(claims, key=lambda claim: (-claim.confidence, claim.evidence.start_s))


def _find_points(transcript: Transcript, sentences: Sequence[Sentence]) -> list[Point]:
    decisions, overruled = find_decisions(sentences)
    actions = find_actions(sentences, transcript.speakers.values())
    choices = (
        decision(each, finding_line(transcript, sentences, each, with_subject=True).topic)
        for each in decisions
    )
    decided = {point.sentence: point for point in choices if point}
    promised = {point.sentence: point for point in map(commitment, actions) if point}
    points: list[Point] = []
    for sentence in sentences:
        if sentence in overruled or not sentence.terms:
            continue
        facts = list(stated(sentences, sentence))
        personal = [
            point
            for point in facts
            if point.key == "owner" or predicate(point.key).subject_type != "project"
        ]
        choice, task = decided.get(sentence), promised.get(sentence)
        if task and task.firm and not personal and not (choice and choice.firm):
            points.append(task)
        elif (act := choice or task) and (act.firm or not facts):
            points += personal or [act]
        else:
            points += facts
    employer_of = employers(sentences)
    return [_with_employer(point, employer_of.get(point.speaker_id)) for point in points]


def _with_employer(point: Point, employer: str | None) -> Point:
    """The "we" of someone who said where they are from is their organisation."""
    if point.key != "fact" or point.subject:
        return point
    if employer and has("ours", point.value):
        return replace(point, key="organization_fact", subject=employer)
    # A firm that nobody named is known only by who speaks for it.
    return replace(point, key="background") if has("own_firm", point.value) else point


def _is_weighty(point: Point, mentions: Counter[str]) -> bool:
    """In a long meeting a loose cue is mostly musing, unless it is about what keeps coming up."""
    if point.decided and has("chosen_name", point.value):
        return True
    if point.key == "commitment" or (point.decided and not has("plain_plan", point.value)):
        return False
    recurring = sum(mentions[term] >= _RECURRING_MENTIONS for term in terms(point.value))
    return recurring >= 3 or has("quantity", point.value) or has("rule", point.value)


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
            key = (point.key, fold(point.subject), _matter(point))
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


def _matter(point: Point) -> str:
    about = matter(point.value, point.subject, point.key)
    heading = fold(point.heading or "")
    return about if heading in about or has(f"{point.key}_word", heading) else heading


def _claim(transcript: Transcript, point: Point, language: Language) -> Claim:
    kind = predicate(point.key)
    wording = kind.wording[language]
    if kind.matter and (about := _matter(point)):
        wording = _BRACKETS[language].format(wording, about)
    filed = predicate("decision") if point.decided else kind
    subject, span = _attribution(transcript, point)
    return Claim(
        subject_type=kind.subject_type,
        subject_name=subject,
        category=kind.category,
        predicate=wording,
        value=point.value,
        memory_type=filed.memory_type,
        confidence=round(filed.confidence * (1 if point.firm else _INFERRED_DISCOUNT), 2),
        evidence=cite(transcript, *span),
    )


def _attribution(transcript: Transcript, point: Point) -> tuple[str, Span]:
    """The subject's name and the quote. With no name, the quote must be the subject's own words."""
    speaker = transcript.speaker_name(point.speaker_id) or ""
    if point.acceptance:
        is_named = speaker and not has("speaker_label", speaker)
        return (speaker, _span(point)) if is_named else ("", point.acceptance.spans[0])
    is_person = predicate(point.key).subject_type == "person"
    is_speaker = is_person and fold(point.subject) in fold(speaker).split()
    return "" if is_speaker else point.subject, _span(point)
