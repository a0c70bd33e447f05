"""Sorts voice samples into speakers, in time and memory that grow with their number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from echo_notes.speech.speakers.encoder import VoiceSample
from echo_notes.speech.speakers.vectors import Vectors, unit

SAME_VOICE = 0.4
"""The mean cosine between two groups of samples, above which they are one voice."""
SAME_CENTRE = 0.6
MIN_VOICE_S = 3.0
_BLOCK = 300
_MAX_GROUPS = 200


class Group(NamedTuple):
    total: Vectors
    """The sum of its vectors, each times its seconds."""
    speech_s: float
    members: tuple[int, ...]
    sources: frozenset[int] = frozenset()
    """Requests in which a provider told it apart from other groups."""

    @property
    def centre(self) -> Vectors:
        return unit(self.total)


def group_of(samples: Sequence[VoiceSample], *members: int) -> Group:
    total = np.sum([sample.vector * sample.speech_s for sample in samples], axis=0)
    return Group(total, sum(sample.speech_s for sample in samples), members)


def find_voices(samples: Sequence[VoiceSample], count: int = 0) -> list[Group]:
    """The groups that are speakers. Stray samples are in none."""
    groups: list[Group] = []
    for start in range(0, len(samples), _BLOCK):
        block = enumerate(samples[start : start + _BLOCK], start)
        groups = merged([*groups, *(group_of([own], at) for at, own in block)], SAME_VOICE)
        groups = _longest_first(groups)[:_MAX_GROUPS]
    return groups


def merged(groups: Sequence[Group], above: float, fewest: int = 1, centres: bool = False) -> list[Group]:
    """Join the likest two again and again: by the mean cosine of their samples, or of centres."""

    def point(group: Group) -> Vectors:
        return group.centre if centres else group.total / group.speech_s

    left = dict(enumerate(groups))
    points = np.array([point(group) for group in groups])
    allowed = np.array([[a.sources.isdisjoint(b.sources) for b in groups] for a in groups])
    np.fill_diagonal(allowed, False)
    likeness = np.where(allowed, points @ points.T, -np.inf)
    while len(left) > fewest and likeness.max() > above:
        kept, gone = divmod(int(likeness.argmax()), len(groups))
        one, other = left[kept], left.pop(gone)
        left[kept] = Group(
            one.total + other.total,
            one.speech_s + other.speech_s,
            one.members + other.members,
            one.sources | other.sources,
        )
        points[kept] = point(left[kept])
        allowed[kept] = allowed[:, kept] = allowed[kept] & allowed[gone]
        allowed[gone] = allowed[:, gone] = False
        likeness[gone] = likeness[:, gone] = -np.inf
        likeness[kept] = likeness[:, kept] = np.where(allowed[kept], points @ points[kept], -np.inf)
    return list(left.values())


def _longest_first(groups: Sequence[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: -group.speech_s)
