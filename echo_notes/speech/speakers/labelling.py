"""Gives each word a speaker who holds across the whole recording."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from heapq import merge
from typing import NamedTuple

import numpy as np

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.segmentation import load_segmenter
from echo_notes.core.system import core_count
from echo_notes.core.transcript import Phrase
from echo_notes.speech.speakers.clusters import SAME_VOICE, Cluster, cluster_of, find_voices, merged
from echo_notes.speech.speakers.encoder import VoiceEncoder, VoiceSample, sample_spans
from echo_notes.speech.speakers.pieces import Piece, pieces_of, windows_of
from echo_notes.speech.speakers.prints import Voice
from echo_notes.speech.speakers.turns import Turn, turns_of

_TELLING_S = 0.8
"""Shorter samples, such as each "mm-hm", sound like each other and would make a speaker."""


class LabelledPhrases(NamedTuple):
    phrases: list[Phrase]
    voices: dict[str, Voice]


class _Given(NamedTuple):
    """A speaker whom a provider told apart within one request or connection."""

    number: int
    request: int
    samples: list[VoiceSample]


class SpeakerLabeller:
    """Collects a recording's phrases, with samples of their voices if there is an encoder."""

    def __init__(self, encoder: VoiceEncoder | None, label: str) -> None:
        self._encoder, self._label = encoder, label
        self._phrases: list[Phrase] = []
        self._pieces: list[Piece] = []
        self._given: dict[str, _Given] = {}
        self._requests: dict[str, int] = {}

    @property
    def phrases(self) -> list[Phrase]:
        """As they are so far, with a new label for each speaker of each request."""
        turns = [(self._number_of(phrase), phrase) for phrase in self._phrases]
        return self._numbered(turns, {}).phrases

    def add(self, chunk: Chunk | None, phrases: Sequence[Phrase]) -> None:
        """A provider's speaker is named as by `in_request`."""
        self._phrases += phrases
        for name in filter(None, (phrase.speaker for phrase in phrases)):
            request = self._requests.setdefault(name.partition(" ")[0], len(self._requests))
            self._given.setdefault(name, _Given(len(self._given), request, []))
        has_words = any(not word.is_mark for phrase in phrases for word in phrase.words)
        if not (chunk and has_words and (encoder := self._encoder)):
            return
        spans = [(p.speaker, span) for p in phrases if p.speaker for span in sample_spans(p.words)]
        starts_s = np.array([word.start_s for p in phrases if not p.speaker for word in p.words])
        windows = [
            w for w in windows_of(chunk) if any((w.start_s <= starts_s) & (starts_s < w.end_s))
        ]
        with ThreadPoolExecutor(core_count()) as pool:
            taken = pool.map(partial(encoder.sample, chunk), [span for _, span in spans])
            cut = partial(pieces_of, segment=load_segmenter(), encoder=encoder)
            self._pieces += [piece for own in pool.map(cut, windows) for piece in own]
        for (name, _), sample in zip(spans, taken, strict=True):
            if sample:
                given = self._given[name]
                given.samples.append(sample._replace(source=(given.request, given.number)))

    def labelled(self, count: int = 0) -> LabelledPhrases:
        """Give each phrase its speaker. `count` is the number of speakers, or 0 to find it."""
        voices = self._voices(count)
        joined = {member: voice.members[0] for voice in voices for member in voice.members}
        numbers = [self._number_of(phrase) for phrase in self._phrases]
        turns: list[Turn] = [
            (None if number is None else joined.get(number, number), phrase)
            for number, phrase in zip(numbers, self._phrases, strict=True)
        ]
        if self._pieces:
            found = turns_of([p for number, p in turns if number is None], self._pieces, voices)
            given = (turn for turn in turns if turn[0] is not None and turn[1].words)
            turns = list(merge(given, found, key=lambda turn: turn[1].words[0].start_s))
        return self._numbered(turns, {voice.members[0]: voice for voice in voices})

    def _voices(self, count: int) -> list[Cluster]:
        """Join the provider's speakers and those found here. Its first member numbers a voice."""
        groups = [
            cluster_of(own.samples, own.number) for own in self._given.values() if own.samples
        ]
        samples = [p.sample for p in self._pieces if p.is_clean and p.sample.speech_s >= _TELLING_S]
        if samples := sorted(samples or [p.sample for p in self._pieces], key=lambda s: s.start_s):
            groups += [
                voice._replace(members=(number,), sources=frozenset([(-1, number)]))
                for number, voice in enumerate(find_voices(samples, count), len(self._given))
            ]
        above = -np.inf if count else SAME_VOICE
        return groups and merged(groups, above, count or 1, trusts_sources=True)

    def _number_of(self, phrase: Phrase) -> int | None:
        return self._given[phrase.speaker].number if phrase.speaker else None

    def _numbered(self, turns: Sequence[Turn], groups: dict[int, Cluster]) -> LabelledPhrases:
        order = dict.fromkeys(voice for voice, _ in turns if voice is not None)
        labels: dict[int | None, str] = {
            voice: self._label.format(number=number) for number, voice in enumerate(order, 1)
        }
        return LabelledPhrases(
            [phrase.model_copy(update={"speaker": labels.get(voice)}) for voice, phrase in turns],
            {labels[v]: Voice(g.centre, g.speech_s) for v, g in groups.items() if v in labels},
        )
