"""Checks a model's claim against its source: the quote, the figures and the words."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from echo_notes.core.evidence import Evidence, find_quote
from echo_notes.core.lines import Doubt
from echo_notes.core.transcript import Transcript, Utterance, Word
from echo_notes.text.figures import figures
from echo_notes.text.lexicon import has, is_chinese
from echo_notes.text.number_words import MONTH, month_number
from echo_notes.text.support import SupportFinder
from echo_notes.text.terms import terms

_MOST_BEHIND_AN_ANSWER = 3
_LEAST_COVERAGE, _LEAST_HEADING_SHARE = 0.55, 0.75


class Grounding(NamedTuple):
    """The words that a claim rests on, and what of it they do not bear out."""

    evidence: tuple[Evidence, ...]
    doubts: tuple[Doubt, ...]


class Excerpt:
    """Written passages, and the text in which a model was `shown` them under their `labels`."""

    def __init__(self, passages: Sequence[str], labels: Iterable[str], shown: str) -> None:
        self._passages, self._labels = passages, [f"{label}: " for label in labels if label]
        self._figures, self._terms = figures(shown, generous=True), terms(shown)

    def ground(self, claim: str, quote: str) -> tuple[int, str] | None:
        """Find the quote's passage and spelling, unless the claim has a figure of its own."""
        copied = next((label for label in self._labels if quote.startswith(label)), "")
        found = find_quote(self._passages, quote.removeprefix(copied))
        return found if figures(claim) <= self._figures else None

    def term_share(self, claim: str) -> float:
        """The share of a claim's terms that the model was shown, or 0 if it has none."""
        own = terms(claim)
        return len(own & self._terms) / max(1, len(own))


def ground(claim: str, sources: Iterable[Transcript]) -> Grounding | None:
    """Find the sentences of one source that cover the claim and leave the fewest doubts."""
    found = []
    for support in map(SupportFinder, sources):
        passage = support.passage(claim, support.sentences)
        if passage and passage.coverage >= _LEAST_COVERAGE:
            found.append(Grounding(support.evidence(passage.cited), passage.doubts))
    return min(found, key=lambda grounding: len(grounding.doubts), default=None)


def ground_in_passages(claim: str, passages: Iterable[str]) -> Grounding | None:
    """Ground a claim in one of some written passages."""
    turns = (Utterance(id="1", start_s=0, end_s=0, words=(Word(text, 0, 0),)) for text in passages)
    return ground(claim, (Transcript(recording_id="", utterances=(turn,)) for turn in turns))


def is_heading_of(heading: str, text: str) -> bool:
    """Whether a heading has its text's language, no figure of its own, and few other terms."""
    own = terms(heading)
    is_near = len(own & terms(text)) >= _LEAST_HEADING_SHARE * len(own) > 0
    is_same_language = is_chinese(heading) == is_chinese(text)
    return is_near and is_same_language and figures(heading) <= figures(text, generous=True)


def ground_answer(answer: str, question: str, source: Transcript) -> Grounding | None:
    """Find the sentences behind an answer, whose question need not be in the speakers' words."""
    support = SupportFinder(source)
    passage = support.passage(answer, support.sentences)
    # An answer that needs more sentences was pieced together from different matters.
    if not passage or len(passage.cited) > _MOST_BEHIND_AN_ANSWER:
        return None
    added = support.key_terms(answer) - support.key_terms(question)
    heard = terms(" ".join(said.text for said in passage.cited).replace("-", " "))
    if added:
        is_borne_out = len(added & heard) >= _LEAST_COVERAGE * len(added)
    else:  # a yes, a figure or a speaker's name
        is_borne_out = passage.coverage >= _LEAST_COVERAGE
    # "Why not X?" is answered by repeating the "not".
    doubts = tuple(own for own in passage.doubts if own != "denial" or not has("denial", question))
    new = added | (figures(answer) - figures(question))
    telling = [
        own for own in passage.cited if new & {*own.terms, *figures(own.text, generous=True)}
    ]
    # A sentence elsewhere that only has the question's words shows nothing.
    near = [
        own for own in passage.cited if any(abs(own.position - it.position) <= 1 for it in telling)
    ]
    cited = [*telling, *near] or passage.cited
    return Grounding(support.evidence(cited), doubts) if is_borne_out else None


def translation_doubts(claim: str, source: str) -> tuple[Doubt, ...]:
    """Check a claim in another language than its source. Only numbers can be compared."""
    numbers = {figure for figure in figures(claim) if not isinstance(figure, str)}
    # Chinese has a number where English has a month's name.
    months = {month_number(match["month"]) for match in re.finditer(MONTH, source.lower())}
    return ("figure",) if numbers - figures(source, generous=True) - months else ()
