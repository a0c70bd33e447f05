"""Chooses what goes on the page."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.actions import read_actions
from echo_notes.analysis.builtin.concerns import find_questions, find_risks
from echo_notes.analysis.builtin.decisions import find_decisions
from echo_notes.analysis.builtin.findings import Finding
from echo_notes.analysis.builtin.headings import heading
from echo_notes.analysis.builtin.lexicon import has
from echo_notes.analysis.builtin.lines import finding_line
from echo_notes.analysis.builtin.salience import Salience
from echo_notes.analysis.builtin.sentences import Sentence, line_of, read_sentences
from echo_notes.analysis.builtin.shortlist import shortlist
from echo_notes.analysis.builtin.terms import overlap, terms
from echo_notes.analysis.builtin.topics import announced_openings, stretches, topic_names
from echo_notes.analysis.minutes import Kind, Line
from echo_notes.transcript import Transcript

# In a meeting this short a loose cue is nearly always meant; in a long one it is mostly musing.
SHORT_MEETING_WORDS = 1200
_OPENING_SENTENCES = 5
_AGENDA_BONUS = 2
_MOST_OUTCOMES = 3
_CLEAR = 0.6
_NEIGHBOUR_DISCOUNT = 0.7
_REPEAT_DISCOUNT = 0.3


def select_lines(transcript: Transcript) -> dict[Kind, list[Line]]:
    """Minutes made of the meeting's own sentences."""
    sentences = read_sentences(transcript)
    words = sum(sentence.words for sentence in sentences)
    salience = Salience(sentences)
    candidates, overruled = _find_all(transcript, sentences)
    short = words <= SHORT_MEETING_WORDS
    chosen = {
        kind: shortlist(found, salience, short=short, binding=kind in ("decisions", "actions"))
        for kind, found in candidates.items()
    }
    listed = {sentence for found in chosen.values() for each in found for sentence in each.said}
    body = [s for s in sentences if s not in overruled and (s in listed or _has_substance(s))]
    if not listed and _is_only_small_talk(sentences, body):
        body = []

    count = _grown(words, least=2, most=7)
    outcomes = _outcomes(chosen["decisions"] or chosen["actions"], salience, short)
    rest = [s for s in body if not any(s in outcome.said for outcome in outcomes)]
    told = _summary(rest, listed, salience, max(1, count - len(outcomes)))
    summary = {each.position: line_of(transcript, [each]) for each in told}
    listing = {
        each: finding_line(transcript, sentences, each, with_subject=kind == "decisions")
        for kind, found in chosen.items()
        for each in found
    }
    summary |= {each.position: listing[each] for each in outcomes}
    topics = _topics(_parts(sentences, body, words), listed.union(told), salience)
    lines: dict[Kind, list[Line]] = {
        "summary": [summary[position] for position in sorted(summary)],
        "topics": [
            line_of(transcript, [sentence]).model_copy(update={"topic": name or None})
            for name, sentence in topics
        ],
    }
    return lines | {kind: [listing[each] for each in found] for kind, found in chosen.items()}


def _find_all(
    transcript: Transcript, sentences: Sequence[Sentence]
) -> tuple[dict[Kind, list[Finding]], set[Sentence]]:
    decisions, overruled = find_decisions(sentences)
    actions, cancelled = read_actions(sentences, transcript.speakers.values())
    overruled |= cancelled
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


def _has_substance(sentence: Sentence) -> bool:
    if len(sentence.terms) < 2 or heading(sentence):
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


def _outcomes(found: Sequence[Finding], salience: Salience, short: bool) -> list[Finding]:
    """The weightiest of what the meeting settled, which no summary may lack."""
    clear = [
        each
        for each in found
        if short or (each.explicit and salience.readability(each.said[0]) >= _CLEAR)
    ]
    ranked = sorted(clear, key=lambda each: (each.explicit, salience.score(each.said[0])))
    return ranked[-_MOST_OUTCOMES:]


def _summary(
    body: Sequence[Sentence], listed: Collection[Sentence], salience: Salience, count: int
) -> list[Sentence]:
    """The best sentences, where one that is near an earlier choice counts for less."""
    near = (body[-1].position - body[0].position) / count if body else 0
    agenda = [each for each in body[:_OPENING_SENTENCES] if has("agenda", each.text)][:1]
    chosen: list[Sentence] = []

    def worth(sentence: Sentence) -> float:
        neighbours = sum(abs(sentence.position - other.position) < near for other in chosen)
        purpose = _AGENDA_BONUS if sentence in agenda else 1
        return _worth(sentence, listed, salience) * purpose * _NEIGHBOUR_DISCOUNT**neighbours

    while body and len(chosen) < count:
        chosen.append(best := max(body, key=worth))
        salience.mark_told(best)
        body = [sentence for sentence in body if overlap(sentence.terms, best.terms) < 0.8]
    return sorted(chosen, key=lambda sentence: sentence.position)


def _parts(
    sentences: Sequence[Sentence], body: Sequence[Sentence], words: int
) -> list[tuple[str, Sequence[Sentence]]]:
    """The meeting's stretches, each with the heading that was said or else its own phrases."""
    body = [each for each in body if not has("agenda", each.text)] or body
    if not body:
        return []
    announced = announced_openings(sentences, set(body))
    places = [place for place, each in enumerate(body) if place and each in announced]
    if places and words <= SHORT_MEETING_WORDS:
        parts = [body[start:end] for start, end in pairwise([0, *places, len(body)])]
    else:
        count = max(_grown(words, least=1, most=12), min(len(places) + 1, 4))
        parts = stretches(body, count, announced)
    names = topic_names(parts)
    return [(announced.get(part[0]) or name, part) for name, part in zip(names, parts, strict=True)]


def _topics(
    parts: Sequence[tuple[str, Sequence[Sentence]]],
    listed: Collection[Sentence],
    salience: Salience,
) -> list[tuple[str, Sentence]]:
    lines = []
    for name, part in parts:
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
