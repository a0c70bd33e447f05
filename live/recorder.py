"""The thread that writes a source's audio to disk, and only then passes it on."""

import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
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
# A microphone in a quiet room still hisses. The other side of a call can be wholly silent.
_SILENT_AFTER_S = (10, 120)
_INPUTS = ("microphone", "system audio")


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
        was_paused, blocks_after_stop = False, count(1)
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
                if self.stopping and next(blocks_after_stop) > self.tail_blocks:
                    break
        except Exception as error:
            self.problem = f"The input broke off: {explain(error)}"
        finally:
            self.source.close()
            self._writer.close()

    def warnings(self, folder: Path, min_free_mb: int) -> Iterator[str]:
        """What is wrong with the recording just now, and could go unnoticed."""
        lost = self.source.lost()
        for side, sounded_at_s in enumerate(self.sounded_at_s):
            if side in lost:
                yield (
                    f"The {_INPUTS[side]} has vanished. Reconnect it: the recording goes on, and "
                    "takes it up again by itself."
                )
            elif self.duration_s - sounded_at_s > _SILENT_AFTER_S[side] and not self.paused:
                advice = "Check that it is the right input, and not muted."
                yield f"The {_INPUTS[side]} is silent. {advice}"
        if self.spool.is_refused:
            yield "The disk takes no more. The audio is held in memory: free some space now."
        else:
            with suppress(OSError):
                if shutil.disk_usage(folder).free < min_free_mb * 10**6:
                    yield f"The disk has less than {min_free_mb} MB left. Free some space."
        if self.problem:
            yield self.problem

    def _write(self, block: Samples) -> None:
        block = np.clip(np.nan_to_num(block), -1, 1)
        self.spool.mend()
        self._writer.write(block)
        for side, power in enumerate((block**2).mean(axis=0)):
            self.levels_db[side] = round(10 * math.log10(power + 1e-10), 1)
            if self.levels_db[side] > SILENCE_DB:
                self.sounded_at_s[side] = self.duration_s
