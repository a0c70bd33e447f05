"""Transcribes one chunk with Whisper: splits languages, redoes dropped speech, applies terms."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.voice import FRAME_S
from echo_notes.core.transcript import Change, Phrase, Word
from echo_notes.speech.chinese import in_script, punctuated
from echo_notes.speech.gaps import fill_gaps
from echo_notes.speech.glossary.matching import Glossary, replaced
from echo_notes.speech.glossary.rescoring import confirmed_matches
from echo_notes.speech.languages import choose_languages, pack, split_at_pauses
from echo_notes.speech.recogniser import Doubt, Recognised
from echo_notes.speech.whisper import (
    FULL_WINDOW_S,
    SHORT_WINDOW_S,
    AudioWindow,
    Hypothesis,
    Whisper,
)

DECODED_TOGETHER = 2
"""More would be a little faster, and with `small` each takes 110 MB more for each worker."""
_PAUSE_FRAMES = 6
_LEAST_FOR_A_GUESS_S = 3


def transcribe_chunk(
    whisper: Whisper,
    chunk: Chunk,
    language: str,
    glossary: Glossary | None = None,
    window_s: int = FULL_WINDOW_S,
) -> Recognised:
    """Transcribe a chunk whose parts each fit a window. Words are timed within the recording."""
    placed: list[tuple[str, Word]] = []
    replacements: list[Change] = []
    doubts: list[Doubt] = []
    windows = _windows(whisper, chunk, language, window_s)
    for window, hypothesis in _decode_in_batches(whisper, windows):
        _redo_dropped(whisper, window, hypothesis)
        words = [_placed(window.chunk, word) for word in hypothesis.words]
        if window.language == "zh":
            words = list(in_script(words, "simplified"))
        if glossary:
            matches = confirmed_matches(whisper, window, hypothesis, glossary.matches(words))
            words, changes = replaced(words, matches)
            replacements += changes
        placed += [(window.language, word) for word in words]
        if words and (hypothesis.is_looping or hypothesis.is_guesswork):
            span = words[0].start_s, words[-1].end_s
            doubts.append(Doubt("looped" if hypothesis.is_looping else "guessed", *span))
    placed.sort(key=lambda entry: entry[1].start_s)
    phrases = []
    for spoken, run in groupby(placed, lambda entry: entry[0]):
        own = tuple(word for _, word in run)
        phrases.append(Phrase(words=punctuated(own) if spoken == "zh" else own, language=spoken))
    return Recognised(
        phrases=tuple(phrases), replacements=tuple(replacements), doubts=tuple(doubts)
    )


def _placed(chunk: Chunk, word: Word) -> Word:
    """Time a word within the recording, after any pause that the aligner has counted into it."""
    first, end = round(word.start_s / FRAME_S), round(word.end_s / FRAME_S)
    spoken = chunk.speech_frames(first, end)
    onsets = spoken[1:][np.diff(spoken) > _PAUSE_FRAMES]
    start_s = onsets[-1] * FRAME_S if len(onsets) else word.start_s
    return Word(word.text, *chunk.place(start_s, word.end_s))


def _windows(whisper: Whisper, chunk: Chunk, language: str, window_s: int) -> list[AudioWindow]:
    if not whisper.is_multilingual:
        language = "en"
    windows = [
        AudioWindow(part, whisper.encode(part, window_s), language) for part in chunk.parts()
    ]
    if language != "auto":
        return windows
    pieces: list[list[Chunk]] = []
    odds = []
    for part, encoded, _ in windows:
        spans = split_at_pauses(part)
        pieces.append([part.part(*span) for span in spans])
        odds += whisper.language_odds(part, encoded, spans)
    chosen = iter(choose_languages([piece for own in pieces for piece in own], odds))
    pure, apart = [], dict[str, list[Chunk]]()
    for window, own in zip(windows, pieces, strict=True):
        spoken = [next(chosen) for _ in own]
        if len(set(spoken)) == 1:
            pure.append(window._replace(language=spoken[0]))
        else:
            for name, piece in zip(spoken, own, strict=True):
                apart.setdefault(name, []).append(piece)
    return pure + [
        AudioWindow(packed, whisper.encode(packed, window_s), name)
        for name, parts in apart.items()
        for packed in pack(parts)
    ]


def _decode_in_batches(
    whisper: Whisper, windows: list[AudioWindow]
) -> Iterator[tuple[AudioWindow, Hypothesis]]:
    for _, run in groupby(windows, lambda window: len(window.encoded)):
        alike = list(run)
        for start in range(0, len(alike), DECODED_TOGETHER):
            batch = alike[start : start + DECODED_TOGETHER]
            yield from zip(batch, whisper.decode(batch), strict=True)


def _redo_dropped(whisper: Whisper, window: AudioWindow, hypothesis: Hypothesis) -> None:
    def transcribe_again(part: Chunk) -> list[Word]:
        alone = AudioWindow(part, whisper.encode(part, SHORT_WINDOW_S), window.language)
        (again,) = whisper.decode([alone])
        is_unsure = again.is_guesswork and part.length_s < _LEAST_FOR_A_GUESS_S
        return [] if again.is_looping or is_unsure else again.words

    hypothesis.words = fill_gaps(window.chunk, hypothesis.words, transcribe_again)
