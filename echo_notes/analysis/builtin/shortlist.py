"""Drops the findings that repeat another, or that are only the musing of a long meeting."""

import re
from collections import defaultdict
from collections.abc import Sequence

from echo_notes.analysis.builtin.findings import Finding
from echo_notes.analysis.builtin.lexicon import find, has
from echo_notes.analysis.builtin.salience import Salience, fluency

_FIGURE = re.compile(r"\d+|[零一二两三四五六七八九十百千万亿]+")
_MOST_DOUBTFUL = 2
_CRISP_WORDS = 16
_CRISP_FLUENCY = 0.85


def shortlist(
    found: Sequence[Finding], salience: Salience, *, short: bool, binding: bool
) -> list[Finding]:
    """In the order they were said. What was said outright is never left out for want of room.

    Of a `binding` kind, a decision or an action, a loose cue stays too if its sentence is crisp.
    """

    def rank(finding: Finding) -> tuple[bool, bool, float]:
        return finding.explicit, bool(finding.due), salience.score(finding.said[0])

    kept: list[Finding] = []
    by_term: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(found, key=rank, reverse=True):
        if not (short or ((binding or finding.explicit) and _is_crisp(finding))):
            has_room = finding.explicit or len(kept) < _MOST_DOUBTFUL
            if not (has_room and _stands_alone(finding, salience)):
                continue
        alike = min((by_term[term] for term in finding.terms), key=len, default=kept)
        if not any(_repeats(finding, other) for other in alike):
            kept.append(finding)
            for term in finding.terms:
                by_term[term].append(finding)
    return sorted(kept, key=lambda finding: finding.position)


def _is_crisp(finding: Finding) -> bool:
    """Brief, fluent and specific, as "We'll use Stripe for payments" is."""
    sentence = finding.said[0]
    text = sentence.text
    if sentence.words > _CRISP_WORDS or has("hedge", text) or has("condition", text):
        return False
    if len(sentence.terms) < (1 if finding.explicit else 2) or has("pointer", text):
        return False
    if finding.owner_id and not (finding.due or has("firm_task", text)):
        return False
    # A promise cannot do without its "I", nor a request without its "you".
    loose = [word for word in find("loose_talk", text) if not has("party", word[0])]
    return not loose and fluency(sentence) >= _CRISP_FLUENCY and not has("dangling", text[-20:])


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
    return set(_FIGURE.findall(finding.said[0].text))
