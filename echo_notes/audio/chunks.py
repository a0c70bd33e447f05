"""Packs the speech of a stream into full chunks, cut at pauses, with long silences left out."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from echo_notes.audio.decode import Samples
from echo_notes.audio.faint_speech import with_faint_speech
from echo_notes.audio.voice import (
    FRAME_S,
    FRAME_SAMPLES,
    MARGIN_FRAMES,
    SPEECH_ENDS,
    SPEECH_STARTS,
    ScoredFrame,
    score_frames,
)
from echo_notes.core.strings import clock

_MIN_SPEECH_FRAMES = 4
_PAUSE_FRAMES = 13
_MIN_DIVISIBLE_S = 30
_WORTH_OF_FULL_CHUNK = 2.5
"""Against a pause's quiet, which goes from 0 in silence to 7 in speech."""


@dataclass(frozen=True)
class Chunk:
    samples: Samples
    frames: NDArray[np.int64]
    """For each frame of `samples`, its number in the recording."""
    scores: NDArray[np.float64]
    """For each frame, the probability of speech."""
    seams: tuple[int, ...] = ()
    """In a chunk that was joined from several, the frames at which one follows another."""

    @property
    def length_s(self) -> float:
        return len(self.frames) * FRAME_S

    @property
    def start_s(self) -> float:
        return round(float(self.frames[0]) * FRAME_S, 3)

    @property
    def end_s(self) -> float:
        return round(float(self.frames[-1] + 1) * FRAME_S, 3)

    @property
    def speech_s(self) -> float:
        return int(np.count_nonzero(self.scores >= SPEECH_STARTS)) * FRAME_S

    @property
    def label(self) -> str:
        return f"chunk {clock(self.start_s)}-{clock(self.end_s)}"

    def digest(self) -> str:
        digest = hashlib.sha256(self.frames.data)
        digest.update(self.samples.data)
        return digest.hexdigest()[:16]

    def halves(self) -> list["Chunk"]:
        if self.length_s < _MIN_DIVISIBLE_S:
            return []
        end = len(self.frames)
        middle = best_pause(self.scores, end * 2 // 5, end * 3 // 5)
        return [self.part(0, middle), self.part(middle, end)]

    def part(self, start: int, end: int) -> "Chunk":
        """Cut out the frames from `start` up to `end`."""
        samples = self.samples[start * FRAME_SAMPLES : end * FRAME_SAMPLES]
        return Chunk(samples, self.frames[start:end], self.scores[start:end])

    def between(self, start_s: float, end_s: float) -> "Chunk":
        """Cut out what lies between two times of the recording."""
        return self.part(*(round(second / FRAME_S) for second in self.locate(start_s, end_s)))

    def parts(self) -> list["Chunk"]:
        """Divide it into the chunks that it was joined from."""
        return [self.part(*span) for span in pairwise((0, *self.seams, len(self.frames)))]

    def speech_frames(self, start: int, end: int) -> NDArray[np.intp]:
        """The frames from `start` up to `end` that are not a pause."""
        return start + np.flatnonzero(self.scores[start:end] >= SPEECH_ENDS)

    def speech_around(self) -> NDArray[np.float64]:
        """For each frame, from 0 well inside a pause to 1 well inside speech."""
        return _around(self.scores) / _around(np.ones(1))

    def locate(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Turn times within the recording into times within the chunk."""
        first, end = np.searchsorted(self.frames, [round(s / FRAME_S) for s in (start_s, end_s)])
        return int(first) * FRAME_S, int(end) * FRAME_S

    def place(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Turn times within the chunk into times within the recording.

        The span is narrowed to the speech inside it: aligners give a pause to the next word,
        and here a pause may stand for minutes that were left out.
        """
        last = len(self.frames) - 1
        first = min(max(0, round(start_s / FRAME_S)), last)
        final = min(max(first, round(end_s / FRAME_S) - 1), last)
        spoken = self.speech_frames(first, final + 1)
        if len(spoken):
            first, final = int(spoken[0]), int(spoken[-1])
        else:  # it must not reach across a silence that was left out
            final = (
                int(np.searchsorted(self.frames, self.frames[first] + final - first, "right")) - 1
            )
        return self.part(first, final + 1).start_s, self.part(first, final + 1).end_s


class _Frame(NamedTuple):
    number: int
    samples: Samples
    score: float
    ends_speech: bool


def speech_chunks(
    blocks: Iterable[Samples],
    max_length_s: float,
    at_pause: Callable[[Chunk], None] | None = None,
    has_echo: bool = False,
) -> Iterator[Chunk]:
    """Cut a stream into chunks of speech.

    At each pause, `at_pause` gets the chunk that would be the last if nothing more were said.
    If the stream `has_echo`, faint speech is not looked for, since it would be the echo's remains.
    """
    limit = int(max_length_s / FRAME_S)
    held: list[_Frame] = []
    scored = score_frames(blocks)
    for frame in _near_speech(scored if has_echo else with_faint_speech(scored)):
        held.append(frame)
        if len(held) > limit:
            scores = np.array([frame.score for frame in held])
            cut = best_pause(scores, limit * 2 // 3, limit, _WORTH_OF_FULL_CHUNK)
            yield from _chunk(held[:cut])
            held = held[cut:]
        if at_pause and frame.ends_speech:
            for chunk in _chunk(held):
                at_pause(chunk)
    yield from _chunk(held)


def cut_at_pauses(chunk: Chunk, max_length_s: float) -> Iterator[Chunk]:
    """Divide a chunk into parts that fit the length, and none of which is very short."""
    limit = int(max_length_s / FRAME_S)
    while (length := len(chunk.frames)) > limit:
        cut = best_pause(chunk.scores, limit // 3, min(limit, length - limit // 3))
        yield chunk.part(0, cut)
        chunk = chunk.part(cut, length)
    yield chunk


def joined(chunks: Sequence[Chunk]) -> Chunk:
    return Chunk(
        np.concatenate([chunk.samples for chunk in chunks]),
        np.concatenate([chunk.frames for chunk in chunks]),
        np.concatenate([chunk.scores for chunk in chunks]),
        tuple(accumulate(len(chunk.frames) for chunk in chunks[:-1])),
    )


def bundled(chunks: Iterator[Chunk], size: int, workers: int) -> Iterator[Chunk]:
    """Join up to `size` chunks in a row, and share the last ones out so that no worker idles."""
    while held := list(islice(chunks, size * workers)):
        count = min(workers, len(held))
        edges = [-(-len(held) * share // count) for share in range(count + 1)]
        yield from (joined(held[start:end]) for start, end in pairwise(edges))


def best_pause(
    scores: NDArray[np.float64], earliest: int, latest: int, lateness: float = 0.5
) -> int:
    """Find the quietest frame in a range. Of equally good ones, a late one wins."""
    candidates = _around(scores)[earliest : latest + 1]
    return earliest + int(np.argmin(candidates + np.linspace(lateness, 0, len(candidates))))


def _around(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    padded = np.pad(scores, _PAUSE_FRAMES // 2, constant_values=1)
    return np.convolve(padded, np.hanning(_PAUSE_FRAMES + 2)[1:-1], mode="valid")


def _near_speech(scored: Iterable[ScoredFrame]) -> Iterator[_Frame]:
    waiting: deque[_Frame] = deque(maxlen=MARGIN_FRAMES)
    keep_until, speaking = -1, False
    for number, (samples, score) in enumerate(scored):
        speaking = score >= (SPEECH_ENDS if speaking else SPEECH_STARTS)
        if speaking:
            keep_until = number + MARGIN_FRAMES
            yield from waiting
            waiting.clear()
        # A copy, or one kept frame would hold its whole block in memory.
        frame = _Frame(number, samples.copy(), score, number == keep_until)
        if number <= keep_until:
            yield frame
        else:
            waiting.append(frame)


def _chunk(frames: list[_Frame]) -> Iterator[Chunk]:
    if sum(frame.score >= SPEECH_STARTS for frame in frames) >= _MIN_SPEECH_FRAMES:
        numbers, samples, scores, _ = zip(*frames, strict=True)
        yield Chunk(np.concatenate(samples), np.array(numbers), np.array(scores))
