"""Chooses what goes on the page."""

import math
from collections.abc import Collection, Sequence

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.actions import find_actions
from echo_notes.analysis.builtin.concerns import find_questions, find_risks
from echo_notes.analysis.builtin.decisions import find_decisions
from echo_notes.analysis.builtin.findings import Finding
from echo_notes.analysis.builtin.lexicon import has
from echo_notes.analysis.builtin.salience import Salience
from echo_notes.analysis.builtin.sentences import Sentence, line_of, read_sentences
from echo_notes.analysis.builtin.terms import overlap, terms
from echo_notes.analysis.builtin.topics import announced_openings, stretches, topic_names
from echo_notes.analysis.minutes import Kind, Line
from echo_notes.transcript import Transcript

MOST_FINDINGS = 20
# In a meeting this short a loose cue is nearly always meant; in a long one it is mostly musing.
SHORT_MEETING_WORDS = 1200
_MOST_INFERRED = 2
_NEIGHBOUR_DISCOUNT = 0.7
_REPEAT_DISCOUNT = 0.3


def select_lines(transcript: Transcript) -> dict[Kind, list[Line]]:
    """Minutes made of the meeting's own sentences."""
    sentences = read_sentences(transcript)
    words = sum(sentence.words for sentence in sentences)
    salience = Salience(sentences)
    candidates, overruled = _find_all(transcript, sentences)
    chosen = {kind: _shortlist(found, salience, words) for kind, found in candidates.items()}
    listed = {sentence for found in chosen.values() for each in found for sentence in each.said}
    body = [s for s in sentences if s not in overruled and (s in listed or _has_substance(s))]
    if not listed and _is_only_small_talk(sentences, body):
        body = []

    # What was decided belongs in the summary too.
    decided = {each.said[0] for each in chosen["decisions"] if len(each.said) == 1}
    summary = _summary(body, listed - decided, salience, _grown(words, least=2, most=7))
    topics = _topics(_stretches(sentences, body, words), listed.union(summary), salience)
    lines: dict[Kind, list[Line]] = {
        "summary": [line_of(transcript, [sentence]) for sentence in summary],
        "topics": [
            line_of(transcript, [sentence]).model_copy(update={"topic": name or None})
            for name, sentence in topics
        ],
    }
    return lines | {kind: [_line(transcript, f) for f in found] for kind, found in chosen.items()}


def _find_all(
    transcript: Transcript, sentences: Sequence[Sentence]
) -> tuple[dict[Kind, list[Finding]], set[Sentence]]:
    decisions, overruled = find_decisions(sentences)
    actions = find_actions(sentences, transcript.speakers.values())
    actions = [each for each in actions if each.said[0] not in overruled]
    owned = {each.said[0] for each in actions if each.owner or each.owner_id}
    decisions = [
        each
        for each in decisions
        if each.said[0] not in owned
        or (each.explicit and not has("volunteered", each.said[0].text))
    ]
    decided = {each.said[0] for each in decisions}
    actions = [each for each in actions if each.said[0] in owned or each.said[0] not in decided]
    taken = decided.union(each.said[0] for each in actions)
    risks = [each for each in find_risks(sentences) if each.explicit or each.said[0] not in taken]
    questions = [
        each
        for each in find_questions(sentences, decisions)
        if each.said[0] not in overruled and (each.explicit or each.said[0] not in taken)
    ]
    found: dict[Kind, list[Finding]] = {
        "decisions": decisions,
        "actions": actions,
        "risks": risks,
        "questions": questions,
    }
    return found, overruled


def _shortlist(found: Sequence[Finding], salience: Salience, words: int) -> list[Finding]:
    def rank(finding: Finding) -> tuple[bool, bool, float]:
        return finding.explicit, bool(finding.due), salience.score(finding.said[0])

    short = words <= SHORT_MEETING_WORDS
    kept: list[Finding] = []
    for finding in sorted(found, key=rank, reverse=True):
        if len(kept) >= (MOST_FINDINGS if short or finding.explicit else _MOST_INFERRED):
            break
        clear = short or _stands_alone(finding, salience)
        if clear and not any(_repeats(finding, other) for other in kept):
            kept.append(finding)
    return sorted(kept, key=lambda finding: finding.position)


def _stands_alone(finding: Finding, salience: Salience) -> bool:
    readability = salience.readability(finding.said[0])
    if finding.explicit:
        return len(finding.terms) >= 2 and (finding.said[0].words < 25 or readability >= 0.25)
    return len(finding.said[0].terms) >= 3 and readability >= 0.6


def _repeats(finding: Finding, other: Finding) -> bool:
    if finding.owner != other.owner or finding.owner_id != other.owner_id:
        return False
    return finding.terms <= other.terms and _figures(finding) <= _figures(other)


def _figures(finding: Finding) -> set[str]:
    return {character for character in finding.said[0].text if character.isnumeric()}


def _has_substance(sentence: Sentence) -> bool:
    if len(sentence.terms) < 2:
        return False
    idle = acts.is_small_talk(sentence.text) or acts.is_chatter(sentence.text)
    return not idle or (len(sentence.terms) > 2 and has("overview", sentence.text))


def _is_only_small_talk(sentences: Sequence[Sentence], body: Sequence[Sentence]) -> bool:
    """Whether what looks like substance is just the replies to "How was your weekend?"."""
    if len(body) >= 10 or any(has("overview", sentence.text) for sentence in body):
        return False
    return len(body) <= sum(acts.is_small_talk(s.text) for s in sentences)


def _grown(words: int, least: int, most: int) -> int:
    """A number of lines that rises by one each time the meeting doubles in length."""
    return min(most, max(least, round(math.log2(max(1, words) / 200) + 1)))


def _summary(
    body: Sequence[Sentence], listed: Collection[Sentence], salience: Salience, count: int
) -> list[Sentence]:
    """The best sentences, where one that is near an earlier choice counts for less."""
    near = (body[-1].position - body[0].position) / count if body else 0
    chosen: list[Sentence] = []

    def worth(sentence: Sentence) -> float:
        neighbours = sum(abs(sentence.position - other.position) < near for other in chosen)
        return _worth(sentence, listed, salience) * _NEIGHBOUR_DISCOUNT**neighbours

    while body and len(chosen) < count:
        chosen.append(best := max(body, key=worth))
        salience.mark_told(best)
        body = [sentence for sentence in body if overlap(sentence.terms, best.terms) < 0.8]
    return sorted(chosen, key=lambda sentence: sentence.position)


def _stretches(
    sentences: Sequence[Sentence], body: Sequence[Sentence], words: int
) -> list[Sequence[Sentence]]:
    if not body:
        return []
    announced = announced_openings(sentences, set(body)) - {body[0]}
    count = max(_grown(words, least=1, most=12), min(len(announced) + 1, 4))
    return stretches(body, count, announced)


def _topics(
    parts: Sequence[Sequence[Sentence]], listed: Collection[Sentence], salience: Salience
) -> list[tuple[str, Sentence]]:
    lines = []
    for name, part in zip(topic_names(parts), parts, strict=True):
        named = terms(name)
        best = max(
            part, key=lambda s: _worth(s, listed, salience) * (0.5 + overlap(named, s.terms))
        )
        salience.mark_told(best)
        lines.append((name, best))
    return lines


def _worth(sentence: Sentence, listed: Collection[Sentence], salience: Salience) -> float:
    """A sentence that is on the page already is repeated only if no other comes near it."""
    return salience.score(sentence) * (_REPEAT_DISCOUNT if sentence in listed else 1)


def _line(transcript: Transcript, finding: Finding) -> Line:
    details = {"owner": finding.owner, "owner_id": finding.owner_id, "due": finding.due}
    return line_of(transcript, finding.said).model_copy(update=details)
