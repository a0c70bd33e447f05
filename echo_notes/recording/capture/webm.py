"""WebM/Opus that plays at every moment of its writing, and is made seekable afterwards."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from echo_notes.audio.decode import Samples, probe
from echo_notes.core.writer import replacing

RATE = 48_000
CLUSTER_S = 0.2
"""Audio reaches the file in pieces of this length, so a crash costs no more."""
_BITS_PER_CHANNEL = 40_000
_LIVE = {"live": "1", "cluster_time_limit": f"{CLUSTER_S * 1000:.0f}", "flush_packets": "1"}


class Spool:
    """A growing file that loses nothing to a full disk, or to a program that deletes it."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._file = path, path.open("x+b", buffering=0)
        self.inode = path.stat().st_ino
        """Finds the file again after a rename."""
        self.is_refused = False
        self._waiting = bytearray()
        """What the disk would not take yet: 18 MB an hour and channel."""

    def write(self, data: bytes) -> int:
        self._waiting += data
        with suppress(OSError):
            while self._waiting:
                del self._waiting[: self._file.write(self._waiting)]
        self.is_refused = bool(self._waiting)
        return len(data)

    def mend(self) -> None:
        """Write what is waiting, and put the file back if it was deleted."""
        self.write(b"")
        with suppress(OSError):
            if not os.fstat(self._file.fileno()).st_nlink:
                self._restore()

    def drain(self, wait: Callable[[], None]) -> None:
        """Wait until the disk has taken everything. To leave sooner would lose audio."""
        while self.is_refused:
            wait()
            self.mend()
        self.sync()

    def sync(self) -> None:
        """Make what was written outlast a power cut. It can be slow, so any thread may call it."""
        with suppress(OSError, ValueError):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _restore(self) -> None:
        try:
            self._file.seek(0)
            with replacing(self._path) as staged, staged.open("wb") as copy:
                shutil.copyfileobj(self._file, copy)
        finally:
            self._file.seek(0, os.SEEK_END)
        with self._file:
            self._file = self._path.open("a+b", buffering=0)
            self.inode = self._path.stat().st_ino


class WebmWriter:
    def __init__(self, spool: Spool, channels: int) -> None:
        self._layout = "mono" if channels == 1 else "stereo"
        self._container = av.open(spool, "w", "webm", options=_LIVE)
        self._stream = self._container.add_stream("libopus", RATE, layout=self._layout)
        self._stream.bit_rate = _BITS_PER_CHANNEL * channels
        self._written = 0

    @property
    def duration_s(self) -> float:
        return self._written / RATE

    def write(self, block: Samples) -> None:
        """Add samples at `RATE`, a column a channel."""
        frame = as_frame(block, RATE)
        frame.pts = self._written
        self._written += len(block)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()


class Resampler:
    """Changes the rate of a stream of blocks that have a column a channel."""

    def __init__(self, channels: int, before: int, after: int) -> None:
        self._resampler, self._rate = av.AudioResampler("flt", rate=after), before
        self._nothing = np.zeros((0, channels), np.float32)

    def __call__(self, block: Samples) -> Samples:
        frames = self._resampler.resample(as_frame(block, self._rate))
        pieces = [frame.to_ndarray().reshape(-1, block.shape[1]) for frame in frames]
        return np.concatenate([self._nothing, *pieces], dtype=np.float32)


def as_frame(block: Samples, rate: int) -> av.AudioFrame:
    layout = "mono" if block.shape[1] == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block).reshape(1, -1), "flt", layout)
    frame.sample_rate = rate
    return frame


def make_seekable(path: Path) -> float:
    """Rewrite the same packets with a length and an index, unless that is done. Returns seconds."""
    if probe(path).duration_s is None:
        with (
            replacing(path) as staged,
            av.open(path) as source,
            av.open(staged, "w", "webm") as target,
        ):
            stream = target.add_stream_from_template(source.streams.audio[0])
            for packet in source.demux(audio=0):
                if packet.size:
                    packet.stream = stream
                    target.mux(packet)
    return probe(path).duration_s or 0.0
