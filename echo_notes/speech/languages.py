"""Finds the language of each stretch of speech, and packs windows of one language each.

Given two languages in one window, Whisper translates or drops one of them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from echo_notes.audio.chunks import Chunk, best_pause, joined
from echo_notes.audio.voice import FRAME_S, SPEECH_ENDS, SPEECH_STARTS
from echo_notes.speech.smoothing import best_labels

WINDOW_S = 29.9
USUAL = ("en", "zh")
_MIN_PAUSE_FRAMES = 3
_CLEAR_PAUSE_S = 0.5
_MIN_SPEECH_S, _MAX_STRETCH_S = 0.3, 5.0
# These are in units of log probability, times seconds where a stretch is weighed.
_PRICE_AT_PAUSE, _PRICE_IN_FLOW = 1.5, 4.0
_UNUSUAL_PRICE = 2.0
_FULL_WEIGHT_S = 3.0
_PLENTY_S, _LEAST_EVIDENCE_S, _RULED_OUT = 8.0, 0.8, 0.2


def split_at_pauses(
    window: Chunk, pause_frames: int = _MIN_PAUSE_FRAMES, longest_s: float = _MAX_STRETCH_S
) -> list[tuple[int, int]]:
    """Divide a window into frame ranges, cut in the middle of each pause."""
    quiet = np.diff(window.scores < SPEECH_ENDS, prepend=False, append=False)
    cuts = [0]
    for start, end in np.flatnonzero(quiet).reshape(-1, 2).tolist():
        middle = (start + end) // 2
        sides = window.part(cuts[-1], middle), window.part(middle, len(window.frames))
        if end - start >= pause_frames and min(s.speech_s for s in sides) >= _MIN_SPEECH_S:
            cuts.append(middle)
    spans = pairwise([*cuts, len(window.frames)])
    return [short for span in spans for short in _shortened(window, *span, longest_s)]


def _shortened(window: Chunk, start: int, end: int, longest_s: float) -> Iterator[tuple[int, int]]:
    if window.part(start, end).speech_s <= longest_s:
        yield start, end
    else:
        third = (end - start) // 3
        cut = best_pause(window.scores, start + third, end - third)
        yield from _shortened(window, start, cut, longest_s)
        yield from _shortened(window, cut, end, longest_s)


def spoken_frames(window: Chunk, start: int, end: int) -> np.typing.NDArray[np.int64]:
    spoken = start + np.flatnonzero(window.scores[start:end] >= SPEECH_STARTS)
    return spoken if len(spoken) else np.arange(start, end)


def with_one_other(
    odds: Sequence[dict[str, float]], whole: Mapping[str, float]
) -> list[dict[str, float]]:
    """Give the probability of all unusual languages to the one that the whole window is in."""
    other = max(whole, key=whole.__getitem__)
    if other in USUAL:
        return list(odds)
    usual = [{language: row[language] for language in USUAL} for row in odds]
    return [dict.fromkeys(whole, 0.0) | row | {other: 1 - sum(row.values())} for row in usual]


def confirmed_languages(
    parts: Sequence[Chunk],
    odds: Sequence[Mapping[str, float]],
    expected: str | None,
    odds_alone: Callable[[Chunk], Mapping[str, float]],
) -> list[str]:
    """Choose a language for each stretch.

    One that is heard only briefly is heard again by itself, which must rule out the main one.
    `expected` is the language that was spoken just before, if that is known.
    """
    chosen = choose_languages(parts, odds)
    heard: dict[str, list[Chunk]] = {}
    for language, part in zip(chosen, parts, strict=True):
        heard.setdefault(language, []).append(part)
    speech_s = {language: sum(part.speech_s for part in own) for language, own in heard.items()}
    main = expected or max(heard.keys() & USUAL, key=speech_s.__getitem__, default=None)

    def confirmed(language: str) -> str:
        if language == main or speech_s[language] >= _PLENTY_S:
            return language
        alone = next(pack(heard[language]))
        if main and alone.speech_s < _LEAST_EVIDENCE_S:
            return main
        again = odds_alone(alone)
        rivals = [main] if main and language in USUAL else sorted({*USUAL, main or USUAL[0]})
        is_evident = (
            alone.speech_s >= _LEAST_EVIDENCE_S and sum(again[own] for own in rivals) < _RULED_OUT
        )
        return language if is_evident else max(rivals, key=again.__getitem__)

    final = {language: confirmed(language) for language in heard}
    return [final[language] for language in chosen]


def choose_languages(parts: Sequence[Chunk], odds: Sequence[Mapping[str, float]]) -> list[str]:
    """Choose a language for each stretch. An accent or a short word is not enough to change."""
    languages = sorted(odds[0])
    fits = np.log([[max(row[language], 1e-4) for language in languages] for row in odds])
    weights = np.minimum([max(part.speech_s, FRAME_S) for part in parts], _FULL_WEIGHT_S)
    prices = np.where(np.isin(languages, USUAL), 0, _UNUSUAL_PRICE)
    # Another language pays in full only while there is little of it.
    heard_s = weights @ np.exp(fits)
    prices = prices * np.clip(1.5 - heard_s / min(8, weights.sum()), 0.2, 1)
    pauses_s = [0, *(_quiet_s(a.scores[::-1]) + _quiet_s(b.scores) for a, b in pairwise(parts))]
    changes = np.interp(pauses_s, [0, _CLEAR_PAUSE_S], [_PRICE_IN_FLOW, _PRICE_AT_PAUSE])
    labels = best_labels((fits - prices) * weights[:, None], changes)
    return [languages[label] for label in labels]


def _quiet_s(scores: np.typing.NDArray[np.float64]) -> float:
    return float(np.argmax(scores >= SPEECH_ENDS)) * FRAME_S


def pack(parts: Sequence[Chunk]) -> Iterator[Chunk]:
    """Join stretches into windows that are as full as they can be."""
    held: list[Chunk] = []
    for part in parts:
        if held and sum(chunk.length_s for chunk in [*held, part]) > WINDOW_S:
            yield joined(held)
            held = []
        held.append(part)
    if held:
        yield joined(held)
