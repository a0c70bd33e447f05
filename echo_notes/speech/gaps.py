"""Redoes speech that came back without words. Models drop whole sentences with no error."""

from collections.abc import Callable, Iterator

import numpy as np

from echo_notes.audio.chunks import Chunk, best_pause
from echo_notes.audio.faint_speech import FAINT_SCORE
from echo_notes.audio.voice import FRAME_S, SPEECH_STARTS
from echo_notes.core.strings import separator, simplified, tokens
from echo_notes.core.transcript import Word, mark
from echo_notes.speech.recogniser import ScoredWord

Span = tuple[int, int]
"""A range of frames."""

MIN_GAP_S = 0.8
_MARKED_GAP_S, _MARKED_FAINT_GAP_S = 1.0, 2.5
_WINDOW_S = 2.5
_SHORT_S = 3.0
_MAX_REDOS = 4
_PAUSE_SEARCH_S = 2.0


def fill_gaps(
    chunk: Chunk, words: list[ScoredWord], transcribe: Callable[[Chunk], list[ScoredWord]]
) -> list[ScoredWord]:
    """Transcribe each gap again by itself, from pause to pause. Times are within the chunk."""
    tried, redone = np.zeros(len(chunk.frames), bool), set[Span]()
    for _ in range(_MAX_REDOS):
        if not (gap := _largest_gap(chunk, words, tried)):
            break
        start, end = _widen_to_pauses(chunk, *gap)
        before = _token_count(words)
        for parts in _attempts(chunk, gap, start, end):
            for first, last in sorted(set(parts) - redone):
                again = transcribe(chunk.part(first, last))
                words = _replace(words, first * FRAME_S, last * FRAME_S, again)
            redone.update(parts)
            if _token_count(words) > before:
                break  # what this pass has dropped in turn is a gap again
        else:
            tried[start:end] = True
    return words


def with_gaps_marked(chunk: Chunk, words: list[Word], language: str) -> list[Word]:
    """Add a mark for each stretch of speech that lies between words. Times are within the chunk."""
    marked, heard_s = [], 0.0
    # Where nothing was understood, less plain speech is worth a mark, and faint sound is none.
    least_s, least_faint_s = (
        (_MARKED_GAP_S, _MARKED_FAINT_GAP_S) if words else (_MARKED_GAP_S / 2, np.inf)
    )
    for word in [*words, Word("", chunk.length_s, chunk.length_s)]:
        frames = np.arange(len(chunk.frames))[
            round(heard_s / FRAME_S) : round(word.start_s / FRAME_S)
        ]
        spoken_s = frames[chunk.scores[frames] >= SPEECH_STARTS] * FRAME_S
        plain_s = np.count_nonzero(chunk.scores[frames] > FAINT_SCORE) * FRAME_S
        if plain_s >= least_s or len(spoken_s) * FRAME_S >= least_faint_s:
            marked.append(Word(mark("unclear", language), spoken_s[0], spoken_s[-1] + FRAME_S))
        marked.append(word)
        heard_s = max(heard_s, word.end_s)
    return marked[:-1]


def has_gap(chunk: Chunk, words: list[ScoredWord]) -> bool:
    return _largest_gap(chunk, words, np.zeros(len(chunk.frames), bool)) is not None


def _attempts(chunk: Chunk, gap: Span, start: int, end: int) -> Iterator[list[Span]]:
    """Yield ways to cut the audio around a gap between the pauses at `start` and `end`."""
    if end - start == len(chunk.frames):
        # The same audio would give the same words, so each half is transcribed by itself.
        middle = best_pause(chunk.scores, end // 3, 2 * end // 3)
        yield [(0, middle), (middle, end)]
        return
    yield [(start, end)]
    # A model often stops where the voice changes, so the former voice's last words are left out.
    second = round(1 / FRAME_S)
    if start < gap[0] and gap[1] - gap[0] > 2 * second:
        yield [(best_pause(chunk.scores, gap[0], gap[0] + second, lateness=0), end)]


def _largest_gap(
    chunk: Chunk, words: list[ScoredWord], tried: np.typing.NDArray[np.bool_]
) -> Span | None:
    """Find the frames of the longest stretch of speech that has too few words."""
    speech = (chunk.scores >= SPEECH_STARTS) & ~tried
    uncovered = speech.copy()
    for word in words:
        # The aligner stretches a word over dropped speech, so only its plausible length counts.
        plausible_s = 0.25 + 0.04 * len(word.text.encode()) + 0.3 * sum(map(str.isdigit, word.text))
        start = max(word.start_s, word.end_s - plausible_s)
        uncovered[round(start / FRAME_S) : round(word.end_s / FRAME_S)] = False
    width = min(len(speech), round(_WINDOW_S / FRAME_S))
    per_window = np.convolve(uncovered, np.ones(width), mode="valid")
    dense = np.convolve(per_window * FRAME_S >= MIN_GAP_S, np.ones(width)) > 0
    edges = np.flatnonzero(np.diff(dense, prepend=False, append=False)).reshape(-1, 2)
    gaps = [start + np.flatnonzero(uncovered[start:end]) for start, end in edges]
    largest = max(gaps, key=len, default=None)
    return None if largest is None else (int(largest[0]), int(largest[-1]) + 1)


def _widen_to_pauses(chunk: Chunk, start: int, end: int) -> Span:
    reach, length = round(_PAUSE_SEARCH_S / FRAME_S), len(chunk.frames)
    return (
        0 if start <= reach else best_pause(chunk.scores, start - reach, start),
        length if end + reach >= length else best_pause(chunk.scores, end, end + reach),
    )


def _replace(
    words: list[ScoredWord], start_s: float, end_s: float, redone: list[ScoredWord]
) -> list[ScoredWord]:
    """Put the words of the second pass in place of the first, if it found more."""
    before = [word for word in words if word.end_s <= start_s + 0.1]
    # A word on the edge stays, unless the second pass has reached it.
    reached_s = min(end_s + 0.1, start_s + redone[-1].end_s + 0.4) if redone else end_s
    after = [word for word in words[len(before) :] if word.end_s > reached_s]
    former = words[len(before) : len(words) - len(after)]
    # Given a moment that it cannot make out, Whisper invents a subtitler's line.
    is_invented = (
        former
        and end_s - start_s < _SHORT_S
        and _vocabulary(former).isdisjoint(_vocabulary(redone))
    )
    if is_invented or _token_count(redone) <= _token_count(former):
        return words
    moved = [
        word._replace(start_s=word.start_s + start_s, end_s=word.end_s + start_s) for word in redone
    ]
    after = [word._replace(start_s=max(word.start_s, min(end_s, reached_s))) for word in after]
    return _join(_join(before, moved), after)


def _token_count(words: list[ScoredWord]) -> int:
    """Count tokens, and digits too, or "twenty nine" would be more than "29"."""
    text = "".join(word.text for word in words)
    return len(tokens(text)) + sum(map(str.isdigit, text))


def _vocabulary(words: list[ScoredWord]) -> set[str]:
    text = simplified("".join(word.text for word in words)).casefold()
    return {"".join(filter(str.isalnum, token)) for token in tokens(text)} - {""}


def _join(left: list[ScoredWord], right: list[ScoredWord]) -> list[ScoredWord]:
    """Join two passes, without the words at the seam that both have caught."""
    for overlap in 3, 2, 1:
        is_repeated = _letters(left[-overlap:]) == _letters(right[:overlap])
        if is_repeated and min(len(left), len(right)) >= overlap:
            right = right[overlap:]
            break
    if not (left and right):
        return left + right
    first = right[0].text.lstrip()
    return [*left, right[0]._replace(text=separator(left[-1].text, first) + first), *right[1:]]


def _letters(words: list[ScoredWord]) -> str:
    return "".join(filter(str.isalnum, "".join(word.text for word in words))).casefold()
