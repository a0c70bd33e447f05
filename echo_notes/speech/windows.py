"""How a local model's windows become a chunk's result."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.voice import FRAME_S
from echo_notes.core.transcript import Change, Phrase, Word
from echo_notes.speech.chinese import punctuated
from echo_notes.speech.recogniser import Recognised

_PAUSE_FRAMES = 6


def in_recording(window: Chunk, words: Iterable[Word]) -> list[Word]:
    """Time words within the recording, after any pause that the model has counted into them."""
    placed = []
    for word in words:
        spoken = window.speech_frames(round(word.start_s / FRAME_S), round(word.end_s / FRAME_S))
        onsets = spoken[1:][np.diff(spoken) > _PAUSE_FRAMES]
        start_s = onsets[-1] * FRAME_S if len(onsets) and not word.is_mark else word.start_s
        placed.append(Word(word.text, *window.place(start_s, word.end_s)))
    return placed


def changes_in_recording(window: Chunk, changes: Iterable[Change]) -> tuple[Change, ...]:
    return tuple(
        change._replace(start_s=word.start_s, end_s=word.end_s)
        for change in changes
        for word in in_recording(window, [Word(change.text, change.start_s, change.end_s)])
    )


def combined(results: Sequence[Recognised]) -> Recognised:
    """Put the words in order of time, in one phrase for each run of a language and a speaker."""
    spoken = [
        ((phrase.language, phrase.speaker), word)
        for result in results
        for phrase in result.phrases
        for word in phrase.words
    ]
    spoken.sort(key=lambda entry: entry[1].start_s)
    phrases = []
    for (language, speaker), run in groupby(spoken, lambda entry: entry[0]):
        words = tuple(word for _, word in run)
        words = punctuated(words) if language == "zh" else words
        phrases.append(Phrase(words=words, language=language, speaker=speaker))
    return Recognised(
        phrases=tuple(phrases),
        replacements=tuple(sorted(change for own in results for change in own.replacements)),
        doubts=tuple(doubt for own in results for doubt in own.doubts),
    )


class TimedText:
    """Phrases and their glossary terms, from which any span of time can be cut."""

    def __init__(self, phrases: Iterable[Phrase], changes: Sequence[Change]) -> None:
        spoken = ((word, phrase) for phrase in phrases for word in phrase.words)
        self._spoken, self._changes = sorted(spoken, key=lambda entry: entry[0].middle_s), changes
        self._middles_s = [word.middle_s for word, _ in self._spoken]

    def between(self, start_s: float, end_s: float) -> Recognised:
        first, end = (bisect_left(self._middles_s, second) for second in (start_s, end_s))
        phrases = (p.model_copy(update={"words": (word,)}) for word, p in self._spoken[first:end])
        changes = (own for own in self._changes if start_s <= (own.start_s + own.end_s) / 2 < end_s)
        return combined([Recognised(phrases=tuple(phrases), replacements=tuple(changes))])
