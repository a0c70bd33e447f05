"""Sorts voice samples into speakers, in time and memory that grow with their number."""

from collections.abc import Sequence
from functools import reduce
from itertools import compress, pairwise, permutations
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from echo_notes.speech.speakers.encoder import VoiceSample
from echo_notes.speech.speakers.vectors import Vectors, unit

SAME_VOICE = 0.6
"""The likeness from which two groups are one voice. One voice with itself gives about 1."""
_OTHER_VOICE, _SURELY_SAME = 0.3, 0.8
_HALF_NOISE_S = 1.1
"""A sample of this length is half voice and half chance, by the square of its vector."""
_LEAST_S, _ENOUGH_S, _LEAST_SHARE = 2.0, 10.0, 0.01
_TOLD_APART, _TOLD_SAME = 0.5, 0.2
_BLOCK, _MAX_GROUPS = 300, 200


class Cluster(NamedTuple):
    total: Vectors
    """The sum of its vectors, each times its seconds."""
    signal: float
    """The length that `total` would have without chance, were it all one voice."""
    speech_s: float
    members: tuple[int, ...]
    sources: frozenset[tuple[int, int]]
    """Those of its samples."""

    @property
    def centre(self) -> Vectors:
        return unit(self.total)

    @property
    def point(self) -> Vectors:
        """The product of two of these is their likeness, however short their samples are."""
        return self.total / self.signal

    def joined(self, other: "Cluster") -> "Cluster":
        return Cluster(
            self.total + other.total,
            self.signal + other.signal,
            self.speech_s + other.speech_s,
            self.members + other.members,
            self.sources | other.sources,
        )


def cluster_of(samples: Sequence[VoiceSample], member: int) -> Cluster:
    seconds = np.array([sample.speech_s for sample in samples], np.float32)
    signal = seconds @ np.sqrt(seconds / (seconds + _HALF_NOISE_S))
    total = seconds @ np.array([sample.vector for sample in samples])
    sources = frozenset(sample.source for sample in samples if sample.source)
    return Cluster(total, float(signal), float(seconds.sum()), (member,), sources)


def find_voices(samples: Sequence[VoiceSample], count: int = 0) -> list[Cluster]:
    """Cluster samples into speakers, `count` of them if the sound allows. Strays are left out."""
    singles, groups = _calibrated(samples), list[Cluster]()
    for start in range(0, len(singles), _BLOCK):
        groups = merged([*groups, *singles[start : start + _BLOCK]], SAME_VOICE)
        groups = _longest_first(groups)[:_MAX_GROUPS]
    least_s = np.clip(_LEAST_SHARE * sum(group.speech_s for group in groups), _LEAST_S, _ENOUGH_S)
    voices = groups[:1]
    for group in groups[1:]:
        # The more a group is like a longer one, the more speech it takes to be a voice of its own.
        likeness = max(voice.point @ group.point for voice in voices)
        if group.speech_s >= least_s * np.interp(likeness, [_OTHER_VOICE, SAME_VOICE], [0.5, 2]):
            voices.append(group)
    while len(voices) < count and (parts := _best_split(voices, groups, singles)):
        voices = parts
    return merged(voices, -np.inf, count) if count else voices


def merged(
    groups: Sequence[Cluster], above: float, fewest: int = 1, trusts_sources: bool = False
) -> list[Cluster]:
    """Merge the two most similar clusters again and again, while their likeness is `above`.

    Two that their sources tell apart count as less alike, and are never merged if `trusts_sources`.
    """
    left = dict(enumerate(groups))
    points = np.array([group.point for group in groups])
    same, apart = _verdicts(groups)
    is_left = np.ones(len(groups), bool)

    def likeness_to(row: int) -> Vectors:
        lift = (_TOLD_SAME * same[row] - _TOLD_APART * apart[row]) / (same[row] + apart[row] + 1)
        is_allowed = is_left & (apart[row] == 0) if trusts_sources else is_left.copy()
        is_allowed[row] = False
        return np.where(is_allowed, points @ points[row] + lift, -np.inf)

    likeness = np.array([likeness_to(row) for row in left])
    while len(left) > fewest and likeness.max() > above:
        kept, gone = divmod(int(likeness.argmax()), len(groups))
        left[kept] = left[kept].joined(left.pop(gone))
        points[kept], is_left[gone] = left[kept].point, False
        for counts in same, apart:
            counts[kept] = counts[:, kept] = counts[kept] + counts[gone]
        likeness[gone] = likeness[:, gone] = -np.inf
        likeness[kept] = likeness[:, kept] = likeness_to(kept)
    return list(left.values())


def _verdicts(groups: Sequence[Cluster]) -> tuple[Vectors, Vectors]:
    """For each two groups, count how often a source took them for one voice, and for two."""
    heard: dict[int, list[tuple[int, int]]] = {}
    for place, group in enumerate(groups):
        for source, voice in group.sources:
            heard.setdefault(source, []).append((place, voice))
    same, apart = np.zeros((2, len(groups), len(groups)), np.float32)
    for together in heard.values():
        for (one, voice), (other, other_voice) in permutations(together, 2):
            (same if voice == other_voice else apart)[one, other] += 1
    return same, apart


def _calibrated(samples: Sequence[VoiceSample]) -> list[Cluster]:
    """Make a cluster of each sample, scaled by how alike noise and echo leave its neighbours."""
    singles = [cluster_of([sample], place) for place, sample in enumerate(samples)]
    in_a_row = [
        singles[place].point @ singles[place + 1].point
        for place, (sample, following) in enumerate(pairwise(samples))
        if sample.end_s == following.start_s
    ]
    scale = np.sqrt(np.clip(np.median([*in_a_row, 1, 1, 1]), 0.5, 1.2))
    return [single._replace(signal=float(single.signal * scale)) for single in singles]


def _best_split(
    voices: list[Cluster], groups: list[Cluster], singles: Sequence[Cluster]
) -> list[Cluster] | None:
    """Find one voice more: a cluster that seemed too small, or the halves of one that is two."""
    taken = {member for voice in voices for member in voice.members}
    choices = [
        (_distinction(group, voices), [*voices, group])
        for group in groups
        if taken.isdisjoint(group.members)
    ]
    for place, voice in enumerate(voices):
        if halves := _halves(voice, singles):
            choice = [*voices[:place], *halves, *voices[place + 1 :]]
            choices.append((_distinction(halves[1], halves[:1]), choice))
    worth, best = max(choices, key=itemgetter(0), default=(0, None))
    return best if worth > 0 else None


def _distinction(group: Cluster, others: Sequence[Cluster]) -> float:
    """Score above zero a cluster that differs from the others by more than one voice varies."""
    likeness = max(float(other.point @ group.point) for other in others)
    return (_SURELY_SAME - likeness) * group.speech_s if group.speech_s >= _LEAST_S / 3 else 0


def _halves(voice: Cluster, singles: Sequence[Cluster]) -> list[Cluster]:
    """Split a cluster along the direction in which its samples differ most, longer half first."""
    own = [singles[member] for member in voice.members]
    spread = np.array([group.total - group.signal * voice.point for group in own])
    sides = spread @ np.linalg.eigh(spread.T @ spread).eigenvectors[:, -1] > 0
    if sides.all() or not sides.any():
        return []
    return _longest_first([reduce(Cluster.joined, compress(own, side)) for side in (sides, ~sides)])


def _longest_first(groups: Sequence[Cluster]) -> list[Cluster]:
    return sorted(groups, key=lambda group: -group.speech_s)
