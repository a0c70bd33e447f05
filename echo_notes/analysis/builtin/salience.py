"""How much a sentence tells about the meeting, and how well it reads alone."""

import math
from collections import Counter
from collections.abc import Sequence

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.lexicon import find, has
from echo_notes.analysis.builtin.sentences import Sentence
from echo_notes.analysis.builtin.terms import word_count

_COMFORTABLE_WORDS = 24
_PASSAGE_SENTENCES = 30
_REPEAT_DISCOUNT = 0.3


class Salience:
    """Weights of a meeting's terms. Those of sentences already on the page count for less."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        counts = Counter(term for sentence in sentences for term in sentence.terms)
        as_noun = Counter(term for sentence in sentences for term in sentence.nouns)
        known = {term for sentence in sentences if sentence.english for term in sentence.terms}
        reach = Counter(
            term
            for term, _ in {
                (t, s.position // _PASSAGE_SENTENCES) for s in sentences for t in s.terms
            }
        )
        self._weights: dict[str, float] = {}
        for term, count in counts.items():
            # Without a list of a language's function words, short words are taken for them.
            trust = 1 if term in known or len(term) > 3 else 0.2
            frequency = math.log(0.6 + (count + as_noun[term]) / 2)
            # A term that keeps coming back matters more than one of a single digression.
            self._weights[term] = trust * frequency * reach[term] ** 0.25
        self._readability: dict[Sentence, float] = {}

    def score(self, sentence: Sentence) -> float:
        total = math.fsum(self._weights[term] for term in sentence.terms)
        overlong = max(1.0, sentence.words / _COMFORTABLE_WORDS)
        return total / math.sqrt((sentence.words + 4) * overlong) * self.readability(sentence)

    def readability(self, sentence: Sentence) -> float:
        """About 1 for a fluent statement that needs no context."""
        if sentence not in self._readability:
            self._readability[sentence] = _readability(sentence)
        return self._readability[sentence]

    def mark_told(self, sentence: Sentence) -> None:
        for term in sentence.terms:
            self._weights[term] *= _REPEAT_DISCOUNT


def fluency(sentence: Sentence) -> float:
    """The share of the spoken words that were no fillers or stutters."""
    spoken_words = sum(word_count(span.quote) for span in sentence.spans)
    return min(1.0, sentence.words / max(1, spoken_words))


def _readability(sentence: Sentence) -> float:
    text = sentence.text
    factors = (
        (0.4, has("dangling", text[-20:])),
        (0.65, has("dependent", text[:40])),
        (0.4, acts.is_question(text)),
        (0.5, acts.is_chatter(text)),
        (0.8, has("hedge", text) or acts.is_proposal(text)),
        (0.6, sentence.words < 7),
        (0.6, sentence.words < 5),
        (0.8, text[-1] not in ".!?。！？"),
        (1.6, has("overview", text)),
        (1.25, has("position", text)),
    )
    looseness = 0.87 ** sum(1 for _ in find("loose_talk", text))
    weight = math.prod(factor for factor, applies in factors if applies)
    return fluency(sentence) * looseness * weight
