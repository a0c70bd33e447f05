"""Gives each word a speaker who holds across the whole recording."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from echo_notes.audio.chunks import Chunk
from echo_notes.core.system import core_count
from echo_notes.core.transcript import Phrase, Word
from echo_notes.speech.smoothing import best_labels
from echo_notes.speech.speakers.clusters import SAME_VOICE, Cluster, cluster_of, find_voices, merged
from echo_notes.speech.speakers.encoder import PAUSE_S, VoiceEncoder, VoiceSample, sample_spans
from echo_notes.speech.speakers.prints import Voice

PRICE_AT_BREAK, PRICE_IN_FLOW = 0.05, 0.15
"""Of a change of speaker, in cosine times seconds."""


class LabelledPhrases(NamedTuple):
    phrases: list[Phrase]
    voices: dict[str, Voice]


class SpeakerLabeller:
    """Collects a recording's phrases, with samples of their voices if there is an encoder."""

    def __init__(self, encoder: VoiceEncoder | None, label: str) -> None:
        self._encoder, self._label = encoder, label
        self.phrases: list[Phrase] = []
        """A provider's speaker ids hold within one request, so each chunk's have new labels."""
        self._samples: list[VoiceSample] = []
        self._given: dict[str, tuple[int, list[VoiceSample]]] = {}

    def add(self, chunk: Chunk, phrases: Sequence[Phrase]) -> None:
        own = dict.fromkeys(phrase.speaker for phrase in phrases if phrase.speaker)
        labels: dict[str | None, str] = {
            voice: self._label.format(number=number)
            for number, voice in enumerate(own, len(self._given) + 1)
        }
        self._given |= {label: (len(self.phrases), []) for label in labels.values()}
        phrases = [p.model_copy(update={"speaker": labels.get(p.speaker)}) for p in phrases]
        self.phrases += phrases
        if encoder := self._encoder:
            spans = [
                (phrase.speaker, span) for phrase in phrases for span in sample_spans(phrase.words)
            ]
            with ThreadPoolExecutor(core_count()) as pool:
                taken = pool.map(lambda job: encoder.sample(chunk, job[1]), spans)
            for (label, _), sample in zip(spans, taken, strict=True):
                if sample:
                    (self._given[label][1] if label else self._samples).append(sample)

    def labelled(self, count: int = 0) -> LabelledPhrases:
        """Give each phrase its speaker. `count` is the number of speakers, or 0 to find it."""
        if self._given:
            return self._numbered(*self._linked(count))
        if not self._samples:
            return LabelledPhrases(self.phrases, {})
        self._samples.sort(key=lambda sample: sample.start_s)
        voices = find_voices(self._samples, count)
        turns = list(_turns(self.phrases, self._samples, voices))
        return self._numbered(turns, dict(enumerate(voices)))

    def _linked(self, count: int) -> tuple[list[tuple[int | None, Phrase]], dict[int, Cluster]]:
        """Keep the provider's turns, and join its speakers of different requests by voice."""
        groups = [
            cluster_of(samples, number)._replace(sources=frozenset([request]))
            for number, (request, samples) in enumerate(self._given.values())
            if samples
        ]
        groups = groups and merged(groups, -np.inf if count else SAME_VOICE, count or 1)
        joined = {member: group.members[0] for group in groups for member in group.members}
        numbers = {label: joined.get(number, number) for number, label in enumerate(self._given)}
        turns = [(numbers.get(phrase.speaker or ""), phrase) for phrase in self.phrases]
        return turns, {group.members[0]: group for group in groups}

    def _numbered(
        self, turns: Sequence[tuple[int | None, Phrase]], groups: dict[int, Cluster]
    ) -> LabelledPhrases:
        order = dict.fromkeys(voice for voice, _ in turns if voice is not None)
        labels: dict[int | None, str] = {
            voice: self._label.format(number=number) for number, voice in enumerate(order, 1)
        }
        return LabelledPhrases(
            [phrase.model_copy(update={"speaker": labels.get(voice)}) for voice, phrase in turns],
            {labels[v]: Voice(g.centre, g.speech_s) for v, g in groups.items() if v in labels},
        )


def _turns(
    phrases: Sequence[Phrase], samples: Sequence[VoiceSample], voices: Sequence[Cluster]
) -> Iterator[tuple[int, Phrase]]:
    words = [word for phrase in phrases for word in phrase.words]
    fits = np.array([s.vector for s in samples]) @ np.array([voice.centre for voice in voices]).T
    prices = [
        0,
        *(PRICE_AT_BREAK if _is_break(*pair) else PRICE_IN_FLOW for pair in pairwise(words)),
    ]
    labels = iter(best_labels(_by_word(words, samples, fits), prices))
    for phrase in phrases:
        labelled = [(next(labels), word) for word in phrase.words]
        for voice, run in groupby(labelled, lambda entry: entry[0]):
            yield voice, phrase.model_copy(update={"words": tuple(word for _, word in run)})


def _by_word(
    words: Sequence[Word], samples: Sequence[VoiceSample], fits: np.typing.NDArray[np.float32]
) -> np.typing.NDArray[np.float64]:
    """Share each sample's fit to each voice among the words that it overlaps."""
    edges = np.maximum.accumulate(np.ravel([sample[:2] for sample in samples]))
    weighed = fits * np.array([sample.speech_s for sample in samples])[:, None]
    after = np.cumsum(weighed, axis=0, dtype=float)
    running = np.stack([after - weighed, after], axis=1).reshape(len(edges), -1)
    times = np.array([word[1:] for word in words])
    return np.hstack([np.diff(np.interp(times, edges, column)) for column in running.T])


def _is_break(word: Word, following: Word) -> bool:
    return word.ends_sentence or following.start_s - word.end_s >= PAUSE_S
