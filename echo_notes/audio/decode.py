"""Any audio or video file as a stream of 16 kHz mono samples, in constant memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from echo_notes.audio.downmix import Downmix
from echo_notes.audio.formats import require_duration
from echo_notes.audio.silk import is_silk, is_silk_cut_off, silk_as_wav
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import clock

Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000
BLOCK_SAMPLES = 512 * 256
# Playlists and concatenation scripts would make FFmpeg open other files and addresses.
_OPTIONS = {"protocol_whitelist": "none"}
_IN_BROWSERS = {
    "mp3": ["mp3"],
    "mov": ["aac"],
    "flac": ["flac"],
    "ogg": ["opus", "vorbis"],
    "matroska": ["opus", "vorbis"],
    "wav": ["pcm_s16le", "pcm_s24le", "pcm_f32le"],
}
_TOLERANCE_S = 1.0
_MAX_HEADER_BYTES = 1000  # between two packets
_MAX_OGG_PAGE_BYTES = 65_307
_EXPORT_AGAIN = "Copy or export it again from where it was recorded."


@dataclass(frozen=True)
class Media:
    path: Path
    duration_s: float | None
    """What the header states: sometimes an estimate, and for a streamed file nothing."""
    tags: dict[str, str]
    tracks: tuple[int, ...]
    is_cut_off: bool


@dataclass
class Decoding:
    """Iterates over blocks of all tracks mixed. `duration_s` and `damage` are known afterwards."""

    media: Media
    channel: int | None = None
    """0 or 1 takes the left or right channel alone."""
    duration_s: float = 0.0
    _lost_s: float = 0.0
    _broke_off: bool = False
    _stated_ends_s: list[float] = field(default_factory=list)

    def __iter__(self) -> Iterator[Samples]:
        # Each track has a reader of its own, so poor interleaving cannot pile samples up.
        tracks = [in_blocks(self._track(index)) for index in self.media.tracks]
        for blocks in zip_longest(*tracks, fillvalue=np.zeros(0, np.float32)):
            mixed = np.zeros(max(map(len, blocks)), np.float32)
            for block in blocks:
                mixed[: len(block)] += block
            self.duration_s += len(mixed) / SAMPLE_RATE
            require_duration(self.duration_s)
            yield np.clip(np.nan_to_num(mixed), -1, 1)
        if not self.duration_s:
            raise EchoNotesError(f"It holds no readable audio: empty or damaged. {_EXPORT_AGAIN}")

    @property
    def damage(self) -> str | None:
        missing_s = max(self._stated_ends_s, default=0) - self.duration_s
        if self.media.is_cut_off or self._broke_off or missing_s > _TOLERANCE_S:
            return f"The file is cut off or damaged after {clock(self.duration_s)}."
        if self._lost_s > _TOLERANCE_S:
            return f"The file is damaged: about {self._lost_s:.0f} s of it could not be read."
        return None

    def _track(self, index: int) -> Iterator[Samples]:
        with _open(self.media.path) as container:
            origin_s = (container.start_time or 0) / av.time_base
            position, shape = 0, None
            resampler, mix = av.AudioResampler("flt", None, SAMPLE_RATE), Downmix(1)
            for frame in self._frames(container, index):
                # Joined files change their rate or layout midway.
                if shape != (shape := (frame.format.name, frame.layout.name, frame.rate)):
                    # FFmpeg takes a recorder's microphones for surround sound, and drops some.
                    count = frame.layout.nb_channels
                    usual = "mono" if count == 1 and self.channel is None else "stereo"
                    resampler = av.AudioResampler("flt", usual if count <= 2 else None, SAMPLE_RATE)
                    mix = Downmix(count)
                # Silence fills late starts and gaps, so that times agree with a player's.
                start_s = 0 if frame.time is None else frame.time - origin_s
                if (gap := round(start_s * SAMPLE_RATE) - position) > SAMPLE_RATE / 10:
                    require_duration(start_s)
                    if position and container.format.name in ("flac", "ogg"):
                        self._lost_s += gap / SAMPLE_RATE
                    position += gap
                    for filled in range(0, gap, BLOCK_SAMPLES):
                        yield np.zeros(min(BLOCK_SAMPLES, gap - filled), np.float32)
                frame.pts = None
                for samples in self._resampled(resampler, mix, frame):
                    position += len(samples)
                    yield samples
            yield from self._resampled(resampler, mix, None)

    def _resampled(
        self, resampler: av.AudioResampler, mix: Downmix, frame: av.AudioFrame | None
    ) -> Iterator[Samples]:
        try:
            frames = resampler.resample(frame)
        except av.FFmpegError:
            raise EchoNotesError(
                f"Its rate or its channels cannot be read: damaged. {_EXPORT_AGAIN}"
            ) from None
        for resampled in frames:
            count = resampled.layout.nb_channels
            columns = np.asarray(resampled.to_ndarray(), np.float32).reshape(-1, count)
            is_mixed = self.channel is None and count > 1
            yield mix(columns) if is_mixed else columns[:, self.channel or 0]

    def _frames(self, container: InputContainer, index: int) -> Iterator[av.AudioFrame]:
        stream = container.streams.audio[index]
        if (stated_s := _exact_duration_s(container, index)) is not None:
            self._stated_ends_s.append(stated_s)
        # A recorder may pause, so in WebM a gap in time is damage only if bytes were passed over.
        is_lone_webm = container.format.name.startswith("matroska") and len(container.streams) == 1
        before = None
        try:
            for packet in container.demux(stream):
                if is_lone_webm and before:
                    self._lost_s += _skipped_s(before, packet)
                before = packet
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._lost_s += float((packet.duration or 0) * (packet.time_base or 0))
        except av.FFmpegError:
            self._broke_off = True


def probe(path: Path) -> Media:
    """Read the header, and refuse what cannot be a recording."""
    if not path.stat().st_size:
        raise EchoNotesError("The file is empty. If it is still syncing, wait and try again.")
    with _open(path) as container:
        streams = container.streams.audio
        tracks = tuple(index for index, stream in enumerate(streams) if stream.codec_context)
        if not tracks:
            raise EchoNotesError("It has no audio track. Choose a file with sound.")
        duration_s = container.duration / av.time_base if container.duration else None
        require_duration(duration_s or 0)
        tags = {
            key.lower(): value for key, value in (streams[0].metadata | container.metadata).items()
        }
        return Media(path, duration_s, tags, tracks, _is_cut_off(path))


def suits_browsers(path: Path) -> bool:
    """Whether a browser plays all of its sound, and seeks in it to the second."""
    with _open(path) as container:
        streams, name = container.streams.audio, container.format.name.partition(",")[0]
        codec = streams[0].codec_context if len(streams) == 1 else None
        is_playable = codec and codec.codec.canonical_name in _IN_BROWSERS.get(name, ())
        if not (is_playable and container.duration) or is_silk(path):
            return False
        if name == "mp3":  # with a varying bit rate, a seek is only an estimate
            sizes = [packet.size for packet in islice(container.demux(streams[0]), 2000)][:-1]
            return max(sizes, default=0) - min(sizes, default=0) <= 1
        return abs(container.start_time or 0) < av.time_base / 4


@contextmanager
def _open(path: Path) -> Iterator[InputContainer]:
    with path.open("rb") as file:
        try:
            source = silk_as_wav(path) if is_silk(path) else file
            container = av.open(source, "r", options=_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError, ValueError):
            raise EchoNotesError(
                f"Not audio or video, or cut off or damaged beyond reading. {_EXPORT_AGAIN}"
            ) from None
        with container:
            yield container


def _exact_duration_s(container: InputContainer, index: int) -> float | None:
    """The track's length, for containers that state it rather than estimate it."""
    stream, name = container.streams.audio[index], container.format.name
    if name.startswith(("mov", "flac", "aiff")) and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if name.startswith("matroska") and len(container.streams) == 1 and container.duration:
        return (container.duration - (container.start_time or 0)) / av.time_base
    return None


def _skipped_s(before: "av.Packet[av.AudioStream]", after: "av.Packet[av.AudioStream]") -> float:
    if before.pos is None or after.pos is None or before.pts is None or after.pts is None:
        return 0
    is_skipped = after.pos - before.pos - before.size > _MAX_HEADER_BYTES
    return float((after.pts - before.pts) * (after.time_base or 0)) if is_skipped else 0


def _is_cut_off(path: Path) -> bool:
    """Tell whether a WAV, MP3, Ogg or SILK file is shorter than it should be."""
    if is_silk(path):
        return is_silk_cut_off(path)
    with path.open("rb") as file:
        if file.read(4) != b"OggS":
            return _declared_bytes(path) > path.stat().st_size * 1.02
        file.seek(max(0, path.stat().st_size - _MAX_OGG_PAGE_BYTES))
        _, found, page = file.read().rpartition(b"OggS\0")
    segments = page[21] if len(page) > 21 else 0
    return not found or len(page) < 22 + segments + sum(page[22 : 22 + segments])


def _declared_bytes(path: Path) -> int:
    """The size in a WAV or MP3 header."""
    with path.open("rb") as file:
        head = file.read(10)
        if head.startswith(b"RIFF"):
            size = int.from_bytes(head[4:8], "little")
            return size if size < 0x7FFF0000 else 0  # larger values stand for "unknown"
        start = 0
        if head.startswith(b"ID3"):
            start = 10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))
        file.seek(start)
        xing = re.match(
            rb"(?s)\xff.{12,39}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", file.read(64)
        )
        return start + int.from_bytes(xing[1], "big") if xing else 0


def in_blocks(pieces: Iterable[Samples], size: int = BLOCK_SAMPLES) -> Iterator[Samples]:
    """Regroup samples into blocks of one size, but for the last. Time is the first axis."""
    held: list[Samples] = []
    length = 0
    for piece in pieces:
        held.append(piece)
        length += len(piece)
        if length >= size:
            joined, whole = np.concatenate(held), length - length % size
            held, length = [joined[whole:]], length - whole
            yield from np.split(joined[:whole], whole // size)
    if length:
        yield np.concatenate(held)


def excerpts(audio: Path, spans: Sequence[tuple[float, float]]) -> Iterator[tuple[int, Samples]]:
    """Yield each span's index and samples, from one pass through the file."""
    edges = np.maximum(0, np.reshape(spans, (-1, 2)) * SAMPLE_RATE).astype(int)
    parts: dict[int, list[Samples]] = {place: [] for place in range(len(edges))}
    position = 0
    for block in Decoding(probe(audio)):
        for place in list(parts):
            start, end = np.maximum(0, edges[place] - position)
            if start < len(block):
                parts[place].append(block[start:end])
            if end <= len(block):
                yield place, np.concatenate([block[:0], *parts.pop(place)])
        position += len(block)
        if not parts:
            return
    yield from ((place, np.concatenate([block[:0], *held])) for place, held in parts.items())
