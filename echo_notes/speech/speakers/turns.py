"""Gives each piece and each word to one of the voices, and marks where they talk at once."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise

import numpy as np

from echo_notes.audio.voice import FRAME_S
from echo_notes.core.transcript import Phrase, Word, mark
from echo_notes.speech.smoothing import best_labels
from echo_notes.speech.speakers.clusters import Cluster
from echo_notes.speech.speakers.pieces import Frames, Piece

Turn = tuple[int | None, Phrase]
"""None stands for a voice that was never heard alone."""

_PRICE_AT_BREAK, _PRICE_IN_FLOW = 0.02, 0.35
"""Of a change of speaker, in seconds of speech that are given to the wrong one."""
_PRICE_OF_SHARING = 0.2
"""In cosine, for one speaker to have two voices of a window."""
_MARKED_CROSSTALK_S = 1.0
_BRIDGED_FRAMES = 10
_REACH_S = 0.4


def turns_of(
    phrases: Sequence[Phrase], pieces: Sequence[Piece], voices: Sequence[Cluster]
) -> list[Turn]:
    """`pieces` are in the order of their windows. A voice's number is its first member."""
    owned: dict[int | None, list[Frames]] = {}
    for piece, owner in _with_owners(pieces, voices):
        owned.setdefault(None if owner is None else voices[owner].members[0], []).append(
            piece.frames
        )
    activity = {owner: np.unique(np.concatenate(own)) for owner, own in owned.items()}
    known = [owner for owner in activity if owner is not None]
    words = [word for phrase in phrases for word in phrase.words]
    edges = np.array([word[1:] for word in words]) / FRAME_S
    seconds = np.hstack([np.diff(np.searchsorted(activity[own], edges)) * FRAME_S for own in known])
    prices = [
        0,
        *(_PRICE_AT_BREAK if Word.breaks_before(*p) else _PRICE_IN_FLOW for p in pairwise(words)),
    ]
    labels = iter(best_labels(seconds, prices))
    turns: list[Turn] = []
    for phrase in phrases:
        labelled = [(known[next(labels)], word) for word in phrase.words]
        for voice, run in groupby(labelled, lambda entry: entry[0]):
            own = _to_whole_turn([word for _, word in run], activity[voice])
            turns.append((voice, _saying(phrase, own)))
    return [turn for turn in _with_crosstalk(turns, activity) if turn[1].words]


def _with_owners(
    pieces: Sequence[Piece], voices: Sequence[Cluster]
) -> Iterator[tuple[Piece, int | None]]:
    """Choose each piece's speaker. Two who speak at once cannot be the same."""
    centres = np.array([voice.centre for voice in voices])
    for _, run in groupby(pieces, lambda piece: piece.sample.source and piece.sample.source[0]):
        chosen: list[tuple[Piece, int | None]] = []
        for piece in sorted(run, key=lambda p: (p.is_clean, p.sample.speech_s), reverse=True):
            fits = centres @ piece.sample.vector
            rivals = [(p, own) for p, own in chosen if p.sample.source != piece.sample.source]
            fits[list({own for _, own in rivals if own is not None})] -= _PRICE_OF_SHARING
            for rival, own in rivals:
                if own is not None and np.isin(piece.frames, rival.frames).mean() > 0.5:
                    fits[own] = -np.inf
            chosen.append((piece, int(fits.argmax()) if fits.max() > -np.inf else None))
        yield from chosen


def _to_whole_turn(words: list[Word], frames: Frames) -> list[Word]:
    """Stretch a turn's outer words to where the voice starts and stops, if that is near."""
    words[0] = words[0]._replace(start_s=_edge_of_voice(frames, words[0].start_s, -1))
    words[-1] = words[-1]._replace(end_s=_edge_of_voice(frames, words[-1].end_s, 1))
    return words


def _edge_of_voice(frames: Frames, second: float, way: int) -> float:
    """Follow a voice from a moment on, backwards if `way` is -1 and forwards if it is 1."""
    first = round(second / FRAME_S) - (way < 0)
    beyond = first + way * np.arange(round(_REACH_S / FRAME_S))
    is_active = np.searchsorted(frames, beyond, "right") > np.searchsorted(frames, beyond)
    return round(second + way * FRAME_S * int(np.cumprod(is_active).sum()), 3)


def _with_crosstalk(turns: Sequence[Turn], activity: Mapping[int | None, Frames]) -> Iterator[Turn]:
    """Add a mark, after the sentence, for a voice that speaks under another and got no words."""
    every, counts = np.unique(np.concatenate([*activity.values()]), return_counts=True)
    shared = every[counts > 1]
    found = [
        (span, voice)
        for voice, frames in activity.items()
        for span in _wordless(
            np.intersect1d(frames, shared), [w for own, p in turns if own == voice for w in p.words]
        )
    ]
    waiting = deque(sorted(found, key=lambda entry: entry[0]))

    def marks_before(second: float, phrase: Phrase) -> Iterator[Turn]:
        while waiting and waiting[0][0][0] <= second:
            span, voice = waiting.popleft()
            yield voice, _saying(phrase, [Word(mark("crosstalk", phrase.language), *span)])

    for voice, phrase in turns:
        words, first = phrase.words, 0
        for place, word in enumerate(words):
            may_cut = place == 0 or words[place - 1].ends_sentence
            if may_cut and (marks := list(marks_before(word.start_s, phrase))):
                yield from [(voice, _saying(phrase, words[first:place])), *marks]
                first = place
        yield voice, _saying(phrase, words[first:])
    yield from marks_before(np.inf, turns[-1][1])


def _wordless(frames: Frames, words: Sequence[Word]) -> Iterator[tuple[float, float]]:
    """Find the spans in which a voice is heard, and none of its words is near."""
    if words:
        starts, ends = (np.array([word[1:] for word in words]) / FRAME_S + [-6, 6]).T
        is_covered = np.searchsorted(np.sort(starts), frames) > np.searchsorted(
            np.sort(ends), frames
        )
        frames = frames[~is_covered]
    for run in np.split(frames, np.flatnonzero(np.diff(frames) > _BRIDGED_FRAMES) + 1):
        if len(run) * FRAME_S >= _MARKED_CROSSTALK_S:
            yield round(float(run[0]) * FRAME_S, 3), round(float(run[-1] + 1) * FRAME_S, 3)


def _saying(phrase: Phrase, words: Sequence[Word]) -> Phrase:
    return phrase.model_copy(update={"words": tuple(words)})
