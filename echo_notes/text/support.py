"""Finds the speech behind a line that a model wrote, and says what that speech does not bear out.

A real quote does not prove the line beside it, so the model is not asked where to look.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from echo_notes.core.evidence import Evidence
from echo_notes.core.lines import Doubt
from echo_notes.core.transcript import Transcript
from echo_notes.text.figures import figures
from echo_notes.text.lexicon import has, word_list
from echo_notes.text.sentences import Sentence, read_sentences
from echo_notes.text.speech_acts import is_affirmed, is_question
from echo_notes.text.terms import find_terms, terms

LEAST_COVERAGE = 0.5
_ANCHORS, _MOST_CITED = 8, 3
_DISCUSSION_REACH, _FEWEST_TELLING_WORDS = 5, 6
_LEAST_GAIN, _CUE_BONUS, _COST_OF_A_SENTENCE = 0.1, 0.25, 0.08
# A figure weighs as much as the rarest word. A word that nobody said may be the model's synonym.
_MOST_WEIGHT, _UNSAID_WEIGHT = 3.0, 1.5
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]{2,}|\b[A-Z](?=\w\w)[a-z]*[A-Z]+[a-z]*")
_LACK = re.compile(
    r"(?i)\b(?:un|non-|dis|cancel|drop|reject|remov|avoid|lack|without|stop|instead|rather|only)"
    r"|[无未缺]|取消|放弃|拒绝"
)


class SupportingSentences(NamedTuple):
    cited: tuple[Sentence, ...]
    """The one that says most comes first."""
    coverage: float
    """The share of the line's terms, weighted by rarity, that they hold. A figure that they
    lack is a doubt instead."""
    doubts: tuple[Doubt, ...]


class SupportFinder:
    """Searches one transcript for the sentences that bear out a line."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript, self.sentences = transcript, read_sentences(transcript)
        self._terms = cache(lambda said: said.terms | _with_parts(said.text))
        self._figures = cache(lambda said: figures(said.text, generous=True))
        self._frequency = Counter(term for said in self.sentences for term in self._terms(said))
        # Nobody needs to have said a speaker's label, nor the words in which minutes report.
        labels = list(transcript.speakers.values())
        initials = ["".join(word[0] for word in own.split()[:n]) for own in labels for n in (2, 3)]
        self._unsaid = terms(" ".join([*labels, *initials, *word_list("reporting")]))
        self.key_terms = cache(self._key_terms)

    def passage(
        self,
        text: str,
        among: Sequence[Sentence],
        reach: float = math.inf,
        has_cue: Callable[[Sentence], bool] = lambda _: False,
    ) -> SupportingSentences | None:
        """The best few sentences within `reach` of one another, and with a cue if possible."""
        wanted, numbers = self.key_terms(text), figures(text)
        total, names = self._weight(wanted) + _MOST_WEIGHT * len(numbers), self._names(text)

        def gain(said: Sentence, cited: Sequence[Sentence] = ()) -> float:
            new = (wanted & self._terms(said)).difference(*map(self._terms, cited))
            counted = (numbers & self._figures(said)).difference(*map(self._figures, cited))
            return self._weight(new) + _MOST_WEIGHT * len(counted)

        def lacking(cited: Sequence[Sentence]) -> list[Sentence]:
            """The sentences with a figure or a name that the cited ones do not hold."""
            unsaid = numbers.difference(*map(self._figures, cited))
            unnamed = names.difference(*map(self._terms, cited))
            return [
                own for own in among if unsaid & self._figures(own) or unnamed & self._terms(own)
            ]

        def grown(anchor: Sentence) -> tuple[float, SupportingSentences]:
            cited, gained = [anchor], gain(anchor)
            near = [own for own in among if abs(own.position - anchor.position) <= reach]
            while len(cited) <= _MOST_CITED:
                needed = [own for own in lacking(cited) if own in near]
                best = max(
                    needed or near,
                    key=lambda own: (gain(own, cited), -abs(own.position - anchor.position)),
                )
                more = gain(best, cited)
                if not needed and (more < _LEAST_GAIN * total or len(cited) == _MOST_CITED):
                    break
                cited, gained = [*cited, best], gained + more
            unsaid = _MOST_WEIGHT * len(numbers.difference(*map(self._figures, cited)))
            passage = SupportingSentences(
                tuple(cited), gained / (total - unsaid), self._doubts(text, cited)
            )
            cost = _COST_OF_A_SENTENCE * (len(cited) + len(passage.doubts))
            return gained / total + _CUE_BONUS * has_cue(anchor) - cost, passage

        # Of two alike the later wins: it is the last word on the matter.
        ranked = sorted(
            filter(gain, among), key=lambda s: (-gain(s) * (1 + has_cue(s)), -s.position)
        )
        tried = [grown(anchor) for anchor in ranked[:_ANCHORS]]
        return max(tried, key=lambda each: each[0])[1] if tried else None

    def discussion(self, text: str) -> list[Sentence]:
        """The sentence or two that say most about a note, where the meeting dwells on it most."""
        wanted = self.key_terms(text)
        mentions = [said for said in self.sentences if wanted & self._terms(said)]
        places = [said.position for said in mentions]

        def around(said: Sentence) -> list[Sentence]:
            first = bisect_left(places, said.position - _DISCUSSION_REACH)
            return mentions[first : bisect_right(places, said.position + _DISCUSSION_REACH)]

        def held(*some: Sentence) -> float:
            return self._weight(wanted & frozenset().union(*map(self._terms, some)))

        def worth(said: Sentence) -> float:
            is_statement = said.words >= _FEWEST_TELLING_WORDS and not is_question(said.text)
            return held(said) + is_statement + 0.5 * bool(self._figures(said))

        best = max(
            mentions, key=lambda s: worth(s) + held(*around(s)) + len(around(s)) / 4, default=None
        )
        if not best or held(*around(best)) <= LEAST_COVERAGE * self._weight(wanted):
            return []
        other = max(around(best), key=lambda said: held(best, said))
        chosen = [best, other] if held(best, other) > held(best) else [best]
        return sorted(chosen, key=lambda said: said.position)

    def evidence(self, cited: Iterable[Sentence]) -> tuple[Evidence, ...]:
        """Quote the sentences. The main one stays first, as some pages show only one quote."""
        main, *others = dict.fromkeys(cited)
        in_order = [main, *sorted(others, key=lambda said: said.position)]
        return sum((said.evidence(self._transcript) for said in in_order), ())

    def _key_terms(self, text: str) -> frozenset[str]:
        """The terms of a line that must have been said."""
        found = list(find_terms(text.replace("-", " ")))
        spoken = [term for term in found if term.stem not in self._unsaid] or found
        return frozenset(term.stem for term in spoken if not figures(term.word))

    def _names(self, text: str) -> frozenset[str]:
        return terms(" ".join(names_in(text))) & self.key_terms(text)

    def _weight(self, found: Iterable[str]) -> float:
        return sum(
            min(_MOST_WEIGHT, math.log(1 + len(self.sentences) / count))
            if (count := self._frequency[term])
            else _UNSAID_WEIGHT
            for term in found
        )

    def _doubts(self, text: str, cited: Sequence[Sentence]) -> tuple[Doubt, ...]:
        turns = " ".join(span.utterance.text for own in cited for span in own.spans)
        said = cited[0].text, " ".join(own.text for own in cited)
        failed: dict[Doubt, object] = {
            "figure": figures(text).difference(*map(self._figures, cited)),
            "name": self._names(text) - terms(turns.replace("-", " ")),
            "denial": all(_denies(text, own) or _denies(own, text) for own in said),
        }
        return tuple(doubt for doubt, found in failed.items() if found)


def names_in(text: str) -> list[str]:
    """The words that are written as names."""
    return _NAME.findall(text)


def _with_parts(text: str) -> frozenset[str]:
    """The terms with hyphens as spaces, so that "user-friendly" matches "user friendly"."""
    return terms(text.replace("-", " ")) if "-" in text else frozenset()


def _denies(text: str, other: str) -> bool:
    """Whether it denies a term that they share, while the other denies nothing."""
    if has("denial", other) or _LACK.search(other):
        return False
    shared = terms(other)
    return any(
        term.stem in shared and not is_affirmed(text, term.start) for term in find_terms(text)
    )
