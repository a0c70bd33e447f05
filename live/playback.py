"""A file as the microphone. In a call, its left channel is that and its right the system audio."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from echo_notes.audio.decode import SAMPLE_RATE, Decoding, Samples, in_blocks, probe
from echo_notes.core.errors import about
from echo_notes.recording.capture.webm import RATE, Resampler
from live.recorder import BLOCK_S


class Playback:
    def __init__(self, file: str, sides: int) -> None:
        with about(file):
            media = probe(Path(file))
        self._sides = [Decoding(media, side if sides == 2 else None) for side in range(sides)]

    def blocks(self) -> Iterator[Samples]:
        resample, due = Resampler(len(self._sides), SAMPLE_RATE, RATE), time.monotonic()
        decoded = map(np.column_stack, zip(*self._sides, strict=True))
        for block in in_blocks(decoded, int(BLOCK_S * SAMPLE_RATE)):
            due += len(block) / SAMPLE_RATE
            time.sleep(max(0, due - time.monotonic()))
            yield resample(block)

    def lost(self) -> list[int]:
        return []

    def close(self) -> None:
        pass
