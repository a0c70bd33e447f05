"""Finds the quiet and distant speech that the voice detector takes for a pause."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from echo_notes.audio.decode import Samples
from echo_notes.audio.segmentation import WINDOW_FRAMES, load_segmenter
from echo_notes.audio.voice import MARGIN_FRAMES, SPEECH_ENDS, SPEECH_STARTS, ScoredFrame

FAINT_SCORE = SPEECH_STARTS
"""Just enough to count as speech. It is noise more often than what the voice detector finds."""
_CONTEXT_FRAMES = 62
_SHORTEST_FRAMES, _BREATH_FRAMES = 8, 22
_SILENT_LEVEL, _RISE = 3e-5, 1.6


def with_faint_speech(scored: Iterable[ScoredFrame]) -> Iterator[ScoredFrame]:
    """Have the segmentation model listen to each pause, and raise the scores of what it hears.

    Speech and its margin pass at once, so only a pause waits for its end.
    """
    before: deque[Samples] = deque(maxlen=_CONTEXT_FRAMES)
    pause: list[ScoredFrame] = []
    speaking, margin = False, 0
    for frame, score in scored:
        speaking = score >= (SPEECH_ENDS if speaking else SPEECH_STARTS)
        margin = MARGIN_FRAMES if speaking else margin - 1
        if pause and (speaking or len(pause) + _CONTEXT_FRAMES >= WINDOW_FRAMES):
            yield from _rescored(pause, before)
            before.extend(samples for samples, _ in pause)
            pause = []
        if margin >= 0:
            before.append(frame)
            yield frame, score
        else:
            pause.append((frame, score))
    yield from _rescored(pause, before)


def _rescored(pause: Sequence[ScoredFrame], before: Iterable[Samples]) -> Iterable[ScoredFrame]:
    if len(pause) <= MARGIN_FRAMES:
        return pause
    frames = [frame for frame, _ in pause]
    levels = np.std(frames, axis=1)
    if levels.max() < _SILENT_LEVEL or not (segment := load_segmenter()):
        return pause
    is_speech = segment(np.concatenate([*before, *frames])).sum(axis=1)[-len(frames) :] > 0.5
    scores = np.array([score for _, score in pause])
    least_level = _RISE * np.quantile(levels[levels > 0], 0.1)
    for start, end in np.flatnonzero(np.diff(is_speech, prepend=0, append=0)).reshape(-1, 2):
        is_breath = end > len(pause) - MARGIN_FRAMES and end - start < _BREATH_FRAMES
        # The model can take steady noise for a voice, but a voice rises above the background.
        rises = np.quantile(levels[start:end], 0.9) > least_level
        if end - start >= _SHORTEST_FRAMES and rises and not is_breath:
            scores[start:end] = FAINT_SCORE
    return zip(frames, scores.tolist(), strict=True)
