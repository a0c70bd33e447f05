"""Times for a provider's text: its own where they make sense, else estimated from the speech."""

from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.voice import FRAME_S
from echo_notes.core.transcript import Phrase, Word, spread

_SNAP_S = 2.0
_MIN_PAUSE_FRAMES = 5


class Segment(NamedTuple):
    """A piece of a provider's text. Its times count from the start of the upload."""

    text: str
    start_s: float | None = None
    end_s: float | None = None
    speaker: str | None = None


def time_phrases(chunk: Chunk, segments: list[Segment], language: str | None) -> tuple[Phrase, ...]:
    """Turn a provider's segments into phrases that are timed within the recording."""
    return tuple(
        Phrase(
            words=_sentences(chunk, segment.text, *span), speaker=segment.speaker, language=language
        )
        for segment, span in zip(segments, _spans(segments, chunk.length_s), strict=True)
    )


def _spans(segments: list[Segment], length_s: float) -> Iterator[tuple[float, float]]:
    """Time each segment. Those with missing or absurd times share the gap between the others."""
    given = [
        (start_s, min(end_s, length_s))
        if start_s is not None and end_s is not None and 0 <= start_s < min(end_s, length_s)
        else None
        for _, start_s, end_s, _ in segments
    ]
    for span, run in groupby(range(len(given)), given.__getitem__):
        numbers = list(run)
        before = given[numbers[0] - 1] if numbers[0] else None
        after = given[numbers[-1] + 1] if numbers[-1] + 1 < len(given) else None
        start_s, end_s = span or sorted(
            (before[1] if before else 0, after[0] if after else length_s)
        )
        offsets = [0, *accumulate(len(segments[number].text) for number in numbers)]
        edges = np.interp(offsets, [0, offsets[-1]], [start_s, end_s]).tolist()
        yield from pairwise(edges)


def _sentences(chunk: Chunk, text: str, start_s: float, end_s: float) -> tuple[Word, ...]:
    """Time each sentence by its share of the speech that is left, up to a pause near its end."""
    pieces = [word.text for word in spread(text, start_s, end_s)]
    start, end = round(start_s / FRAME_S), round(end_s / FRAME_S)
    spoken = chunk.speech_frames(start, end)
    if len(spoken) < 2 * len(pieces):
        return tuple(Word(w.text, *chunk.place(*w[1:])) for w in spread(text, start_s, end_s))
    pauses = np.diff(spoken, prepend=spoken[0]) - 1
    words, first, left = [], 0, len(text.encode())
    for piece in pieces:
        share = len(piece.encode()) / max(1, left)
        left -= len(piece.encode())
        length = share * (len(spoken) - first)
        last = min(len(spoken), max(first + 1, round(first + length)))
        if left > 0 and (reach := round(min(_SNAP_S / FRAME_S, length / 2))):
            near = np.arange(max(first + 1, last - reach), min(len(spoken), last + reach))
            near = near[pauses[near] >= _MIN_PAUSE_FRAMES]
            if len(near):
                last = int(near[np.argmax(np.minimum(pauses[near], 30) - abs(near - last) / 4)])
        span = spoken[min(first, last - 1)] * FRAME_S, (spoken[last - 1] + 1) * FRAME_S
        words.append(Word(piece, *chunk.place(*span)))
        first = last
    return tuple(words)
