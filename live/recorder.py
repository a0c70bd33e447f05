"""Disk first: a thread that does nothing but write a source's audio and pass it on."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Thread
from typing import Protocol

import numpy as np

from echo_notes.audio.decode import SAMPLE_RATE, Samples
from echo_notes.audio.formats import MAX_DURATION_S
from echo_notes.core.errors import explain
from echo_notes.recording.capture.webm import RATE, Resampler, Spool, WebmWriter

BLOCK_S = 0.1
SILENCE_DB = -80.0


class Source(Protocol):
    def blocks(self) -> Iterator[Samples]:
        """Samples at `RATE` as they come, a column a side, until it ends or is closed."""

    def lost(self) -> list[int]:
        """The sides whose device gives nothing."""

    def close(self) -> None: ...


class Recorder(Thread):
    def __init__(
        self, source: Source, path: Path, sides: int, pass_on: Callable[[Samples | None], None]
    ) -> None:
        """`pass_on` gets 16 kHz blocks, and None at a pause. It must never wait."""
        super().__init__(daemon=True)
        self.source, self.spool, self._pass_on = source, Spool(path), pass_on
        self._writer = WebmWriter(self.spool, sides)
        self.paused = self.stopping = False
        self.tail_blocks = 3
        """The last word before the hotkey is still on its way through the sound system."""
        self.levels_db = [-100.0] * sides
        self.sounded_at_s = [0.0] * sides
        self.problem: str | None = None

    @property
    def duration_s(self) -> float:
        return self._writer.duration_s

    def run(self) -> None:
        resample = Resampler(len(self.levels_db), RATE, SAMPLE_RATE)
        was_paused, blocks_after_stop = False, 0
        try:
            for block in self.source.blocks():
                is_paused = self.paused
                if not is_paused:
                    self._write(block)
                    self._pass_on(resample(block))
                elif not was_paused:
                    self._pass_on(None)
                was_paused = is_paused
                if self.duration_s > MAX_DURATION_S - 60:
                    self.problem = f"Stopped at the limit of {MAX_DURATION_S // 3600} hours."
                    break
                if (blocks_after_stop := blocks_after_stop + self.stopping) > self.tail_blocks:
                    break
        except Exception as error:
            self.problem = f"The input broke off: {explain(error)}"
        finally:
            self.source.close()
            self._writer.close()

    def _write(self, block: Samples) -> None:
        block = np.clip(np.nan_to_num(block), -1, 1)
        self.spool.mend()
        self._writer.write(block)
        for side, power in enumerate((block**2).mean(axis=0)):
            self.levels_db[side] = round(10 * math.log10(power + 1e-10), 1)
            if self.levels_db[side] > SILENCE_DB:
                self.sounded_at_s[side] = self.duration_s
