"""How much a sentence tells about the meeting, and how well it reads alone."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.lexicon import has
from echo_notes.analysis.builtin.sentences import Sentence
from echo_notes.analysis.builtin.terms import word_count

_COMFORTABLE_WORDS = 26
_REPEAT_DISCOUNT = 0.3


class Salience:
    """Weights of a meeting's terms. Those of sentences already on the page count for less."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        counts = Counter(term for sentence in sentences for term in sentence.terms)
        known = {term for sentence in sentences if sentence.english for term in sentence.terms}
        # Where we have no list of a language's function words, short words are taken for them.
        self._weights = {
            term: math.log(1 + count) * (1 if term in known or len(term) > 3 else 0.2)
            for term, count in counts.items()
        }
        self._readability: dict[Sentence, float] = {}

    def score(self, sentence: Sentence) -> float:
        return self._information(sentence) * self.readability(sentence)

    def readability(self, sentence: Sentence) -> float:
        if sentence not in self._readability:
            self._readability[sentence] = _readability(sentence)
        return self._readability[sentence]

    def best(self, sentences: Iterable[Sentence]) -> Sentence | None:
        return max(sentences, key=self.score, default=None)

    def mark_told(self, sentence: Sentence) -> None:
        for term in sentence.terms:
            self._weights[term] *= _REPEAT_DISCOUNT

    def _information(self, sentence: Sentence) -> float:
        total = math.fsum(self._weights[term] for term in sentence.terms)
        overlong = max(1.0, sentence.words / _COMFORTABLE_WORDS)
        return total / math.sqrt((sentence.words + 8) * overlong)


def _readability(sentence: Sentence) -> float:
    text = sentence.text
    spoken_words = sum(word_count(span.quote) for span in sentence.spans)
    factors = (
        (0.4, has("dangling", text[-20:])),
        (0.6, has("dependent", text[:40])),
        (0.4, acts.is_question(text)),
        (0.5, acts.is_chatter(text)),
        (0.7, has("hedge", text)),
        (0.6, sentence.words < 7),
        (0.8, text[-1] not in ".!?。！？"),
        (1.6, has("overview", text)),
    )
    fluency = min(1.0, sentence.words / max(1, spoken_words))
    return fluency * math.prod(factor for factor, applies in factors if applies)
