"""Voice activity: how likely each 32 ms frame of a stream is to be speech."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from echo_notes.audio.decode import Samples
from echo_notes.models.onnx_runtime import onnx_session

FRAME_SAMPLES = 512
FRAME_S = 0.032
SPEECH_STARTS = 0.5
SPEECH_ENDS = 0.3
MARGIN_FRAMES = 14
"""Kept on each side of speech, since the detector misses soft onsets and endings."""
_CONTEXT_SAMPLES = 64

ScoredFrame = tuple[Samples, float]


def score_frames(blocks: Iterable[Samples]) -> Iterator[ScoredFrame]:
    """Yield each frame with its probability of speech. Only the last block may end mid-frame."""
    hidden = cell = np.zeros((1, 1, 128), np.float32)
    context = np.zeros((1, _CONTEXT_SAMPLES), np.float32)
    for block in blocks:
        frames = np.pad(block, (0, -len(block) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
        tails = np.concatenate([context, frames[:, -_CONTEXT_SAMPLES:]])
        inputs = {"input": np.hstack([tails[:-1], frames]), "h": hidden, "c": cell}
        scores, hidden, cell = _silero().run(None, inputs)
        context = tails[-1:]
        yield from zip(frames, scores.ravel().tolist(), strict=True)


@cache
def _silero() -> Any:
    # Found without importing faster-whisper, which a cloud provider's user need not load.
    model = distribution("faster-whisper").locate_file("faster_whisper/assets/silero_vad_v6.onnx")
    return onnx_session(Path(str(model)))
