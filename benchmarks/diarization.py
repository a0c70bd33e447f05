"""Scores who spoke when against a reference, in steps of 10 ms and with no collar."""

from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from corpus import Turn

STEP_S = 0.01


class Score(NamedTuple):
    """In seconds."""

    labelled: float
    """Where one person speaks, and the transcript has a turn."""
    wrong: float
    """The part of that which is under another's label."""
    spoken: float
    """Overlapping speech counts once for each speaker."""
    errors: float
    """Missed, added and confused speech."""

    def __str__(self) -> str:
        wrong, der = self.wrong / (self.labelled or 1), self.errors / self.spoken
        return f"wrong voice {wrong:.1%} of {self.labelled:.0f} s, DER {der:.1%}"


def turns_of(exported: dict[str, Any]) -> list[Turn]:
    return [Turn(u["start_s"], u["end_s"], u["speaker"]) for u in exported["utterances"]]


def read_rttm(file: Path) -> list[Turn]:
    rows = (line.split() for line in file.read_text(encoding="utf-8").splitlines())
    return [Turn(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def score(reference: list[Turn], found: list[Turn]) -> Score:
    """Labels are matched one to one in the way that fits best."""
    steps = round(max(turn.end_s for turn in reference + found) / STEP_S)
    truth, guess = _activity(reference, steps), _activity(found, steps)
    alone = truth * (truth.sum(axis=0) == 1)
    labelled = (alone.any(axis=0) & guess.any(axis=0)).sum()
    errors = np.maximum(truth.sum(axis=0), guess.sum(axis=0)).sum() - _matched(truth, guess)
    counts = labelled, labelled - _matched(alone, guess), truth.sum(), errors
    return Score(*(float(count) * STEP_S for count in counts))


def _activity(turns: list[Turn], steps: int) -> np.ndarray:
    names = list(dict.fromkeys(turn.speaker for turn in turns))
    active = np.zeros((len(names), steps), int)
    for start_s, end_s, name in turns:
        active[names.index(name), round(start_s / STEP_S) : round(end_s / STEP_S)] = 1
    return active


def _matched(truth: np.ndarray, guess: np.ndarray) -> int:
    shared = truth @ guess.T if len(truth) <= len(guess) else guess @ truth.T
    rows = np.arange(len(shared))
    orders = permutations(range(shared.shape[1]), len(shared))
    return max(int(shared[rows, list(order)].sum()) for order in orders)
