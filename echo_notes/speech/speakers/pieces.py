"""Cuts audio into pieces of one voice each, and takes a sample of each piece."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from echo_notes.audio.chunks import Chunk, cut_at_pauses
from echo_notes.audio.segmentation import WINDOW_FRAMES, Segmenter
from echo_notes.audio.voice import FRAME_S, FRAME_SAMPLES
from echo_notes.speech.speakers.encoder import MIN_PIECE_S, VoiceEncoder, VoiceSample

Frames = NDArray[np.int64]

_SECOND_VOICE = 0.25
"""Below one half, because the model is shy of a second voice."""
# Lengths are in frames of 32 ms.
_PAUSE = 8
_SHORT_PIECE, _USUAL_PIECE = 30, 90
_SAMPLED = 70
"""Of a piece. More takes longer, and tells voices apart no better."""
_LONG_SILENCE = 60


class Piece(NamedTuple):
    frames: Frames
    """Those of the recording in which the voice speaks, alone or not."""
    sample: VoiceSample
    is_clean: bool
    """Whether the sample holds this voice alone."""


def windows_of(chunk: Chunk) -> Iterator[Chunk]:
    """The model would take the two sides of a silence that was left out for one turn."""
    silences = np.flatnonzero(np.diff(chunk.frames) > _LONG_SILENCE) + 1
    for span in pairwise([0, *silences, len(chunk.frames)]):
        yield from cut_at_pauses(chunk.part(*span), WINDOW_FRAMES * FRAME_S)


def pieces_of(window: Chunk, segment: Segmenter | None, encoder: VoiceEncoder) -> list[Piece]:
    """Without the segmentation model, all speech counts as one voice that is cut at pauses."""
    odds = segment(window.samples) if segment else window.scores[:, None]
    is_plain = odds > 0.5
    is_active = (odds > _SECOND_VOICE) & is_plain.any(axis=1, keepdims=True)
    is_alone = is_plain & (is_plain.sum(axis=1, keepdims=True) == 1)
    audio, pieces = window.samples.reshape(-1, FRAME_SAMPLES), []
    for voice in range(odds.shape[1]):
        active, alone = np.flatnonzero(is_active[:, voice]), np.flatnonzero(is_alone[:, voice])
        if len(active) * FRAME_S < MIN_PIECE_S:
            continue
        is_clean = len(alone) * FRAME_S >= MIN_PIECE_S
        parts = list(_divided(alone if is_clean else active))
        shares = np.split(active, np.searchsorted(active, [part[0] for part in parts[1:]]))
        for part, share in zip(parts, shares, strict=True):
            whole = window.part(part[0], part[-1] + 1)
            middle = part[max(0, len(part) - _SAMPLED) // 2 :][:_SAMPLED]
            vector, source = encoder.embed(audio[middle].ravel()), (int(window.frames[0]), voice)
            sample = VoiceSample(whole.start_s, whole.end_s, len(middle) * FRAME_S, vector, source)
            pieces.append(Piece(window.frames[share], sample, is_clean))
    return pieces


def _divided(frames: Frames) -> Iterator[Frames]:
    """Cut at pauses too, in case the model has taken two people for one."""
    pauses = np.diff(frames, prepend=frames[0])
    pauses[:_SHORT_PIECE] = pauses[len(frames) - _SHORT_PIECE + 1 :] = 0
    if pauses.max() > _PAUSE:
        for side in np.split(frames, [pauses.argmax()]):
            yield from _divided(side)
    else:
        yield from np.array_split(frames, max(1, round(len(frames) / _USUAL_PIECE)))
