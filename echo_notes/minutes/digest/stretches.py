"""Cleans a transcript for a model, and cuts it into stretches where the subject changes."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise

from echo_notes.core.strings import clock, fingerprint, join_lines
from echo_notes.minutes.digest.queries import spoken_language
from echo_notes.text.disfluencies import without_opener
from echo_notes.text.lexicon import has
from echo_notes.text.sentences import SENTENCE_END, Sentence
from echo_notes.text.terms import overlap

Start = tuple[float, str]
"""The second and a fingerprint of a sentence. Those of one subtitle share a second."""

SHORT_WORDS = 520
"""As much as a small model can hold in mind."""
_MIN_DIVISIBLE_WORDS = 200
_COMPARED_SENTENCES = 8
_QUESTION = re.compile(r"[?？]\W*$")


@dataclass(frozen=True)
class Stretch:
    """A few minutes of talk. The model sees no times or line numbers, which it gets wrong."""

    sentences: tuple[Sentence, ...]
    names: Mapping[str, str]

    @property
    def text(self) -> str:
        """A line for each turn, as `Name: words`."""
        lines = []
        for speaker_id, said in groupby(self.sentences, key=lambda sentence: sentence.speaker_id):
            words = join_lines([without_opener(sentence.text) for sentence in said])
            name = self.names.get(speaker_id or "")
            lines.append(f"{name}: {words}" if name else words)
        return "\n".join(lines)

    @property
    def start(self) -> Start:
        return _start(self.sentences[0])

    @property
    def size(self) -> int:
        """Its length in words."""
        return sum(sentence.words for sentence in self.sentences)

    @cached_property
    def language(self) -> str:
        return spoken_language(self.sentences)

    @property
    def label(self) -> str:
        return f"{clock(self.start[0])}-{clock(self.sentences[-1].spans[-1].utterance.end_s)}"

    def digest(self) -> str:
        """A fingerprint of the speech. It omits names, so naming a speaker needs no new reading."""
        return fingerprint([(sentence.speaker_id, sentence.text) for sentence in self.sentences])

    def halves(self) -> list["Stretch"]:
        if self.size < _MIN_DIVISIBLE_WORDS or len(self.sentences) < 2:
            return []
        middle = len(self.sentences) // 2
        parts = self.sentences[:middle], self.sentences[middle:]
        return [Stretch(part, self.names) for part in parts]


def plan_stretches(
    sentences: Sequence[Sentence], names: Mapping[str, str], words: int, starts: Sequence[Start]
) -> list[Stretch]:
    """Stretches of about `words` words.

    `starts` are those of an earlier reading. Keeping them lets a correction change only the
    stretch that holds it.
    """
    kept = list(_without_backchannels(sentences))
    former = sorted({0, *_places(kept, starts[1:]), len(kept)})
    cuts = set(former)
    for start, end in pairwise(former):
        if not starts or sum(said.words for said in kept[start:end]) > 2 * words:
            cuts.update(start + cut for cut in _cuts(kept[start:end], words))
    return [Stretch(tuple(kept[start:end]), names) for start, end in pairwise(sorted(cuts))]


def _places(sentences: Sequence[Sentence], starts: Sequence[Start]) -> Iterator[int]:
    """The position of each start's sentence, found by its time if it was corrected."""
    exact = {_start(said): place for place, said in enumerate(sentences)}
    latest_s = list(accumulate(map(_start_s, sentences), max))
    return (exact.get(start, bisect_left(latest_s, start[0])) for start in starts)


def _start(sentence: Sentence) -> Start:
    return _start_s(sentence), fingerprint(sentence.text)


def _without_backchannels(sentences: Sequence[Sentence]) -> Iterator[Sentence]:
    """Drop each listener's "yeah" and broken-off start, but keep answers and refusals."""
    for before, sentence in zip([None, *sentences], sentences, strict=False):
        is_finished = bool(SENTENCE_END.search(sentence.text))
        is_answer = before and _QUESTION.search(before.text) and is_finished
        is_answer = is_answer and before and before.speaker_id != sentence.speaker_id
        has_content = sentence.terms or any(map(str.isdigit, sentence.text))
        is_refusal = is_finished and has("negation", sentence.text)
        if has_content or is_answer or is_refusal or sentence.words >= (4 if is_finished else 8):
            yield sentence


def _cuts(sentences: Sequence[Sentence], words: int) -> Iterator[int]:
    before = [0, *accumulate(sentence.words for sentence in sentences)]
    start = 0
    while (left := before[-1] - before[start]) > words * 1.3:
        share = left / max(2, round(left / words))
        first, last = (bisect_left(before, before[start] + share * part) for part in (0.8, 1.2))
        places = range(max(first, start + 1), min(last + 1, len(sentences)))
        if not places:
            return
        yield (start := min(places, key=lambda place: _cohesion(sentences, place)))


def _cohesion(sentences: Sequence[Sentence], place: int) -> float:
    """How much the speech before a place has in common with the speech after it."""
    before, after = (
        frozenset().union(*(sentence.terms for sentence in side))
        for side in (
            sentences[max(0, place - _COMPARED_SENTENCES) : place],
            sentences[place : place + _COMPARED_SENTENCES],
        )
    )
    awaits_answer = bool(_QUESTION.search(sentences[place - 1].text))
    return overlap(before, after) + (0.1 if awaits_answer else 0)


def _start_s(sentence: Sentence) -> float:
    utterance, start, end = sentence.spans[0]
    return utterance.time_span(start, end)[0]
