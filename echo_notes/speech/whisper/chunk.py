"""Transcribes with Whisper: splits languages, redoes dropped speech and applies terms."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from echo_notes.audio.chunks import Chunk
from echo_notes.core.transcript import Change, Phrase
from echo_notes.speech.chinese import in_script
from echo_notes.speech.gaps import Span, fill_gaps, with_gaps_marked
from echo_notes.speech.glossary.matching import Glossary, replaced
from echo_notes.speech.languages import confirmed_languages, pack, split_at_pauses
from echo_notes.speech.recogniser import Doubt, Recognised, ScoredWord
from echo_notes.speech.whisper.model import (
    SHORT_WINDOW_S,
    AudioWindow,
    Encoded,
    Hypothesis,
    Whisper,
)
from echo_notes.speech.whisper.rescoring import confirmed_matches
from echo_notes.speech.windows import changes_in_recording, in_recording

DECODED_TOGETHER = 2
"""More would be a little faster, and with `small` each takes 110 MB more for each worker."""
_LEAST_FOR_A_GUESS_S = 3


class Heard(NamedTuple):
    """An encoded window, with the odds of each language in each of its stretches."""

    window: AudioWindow
    stretches: list[Chunk]
    odds: list[dict[str, float]]


def listen(whisper: Whisper, part: Chunk, language: str, window_s: int) -> Heard:
    language = language if whisper.is_multilingual else "en"
    window = AudioWindow(part, whisper.encode(part, window_s), language)
    return in_stretches(whisper, window, split_at_pauses(part) if language == "auto" else [])


def in_stretches(whisper: Whisper, window: AudioWindow, spans: Sequence[Span]) -> Heard:
    odds = whisper.language_odds(window.chunk, window.encoded, spans) if spans else []
    return Heard(window, [window.chunk.part(*span) for span in spans], odds)


def windows_by_language(
    whisper: Whisper, heard: Sequence[Heard], expected: str | None
) -> list[tuple[str, Chunk, Encoded | None]]:
    """Give each window its language. One that holds several is taken apart, so not encoded."""
    if not (stretches := [stretch for own in heard for stretch in own.stretches]):
        return [(window.language, window.chunk, window.encoded) for window, _, _ in heard]
    odds = [row for own in heard for row in own.odds]
    chosen = iter(confirmed_languages(stretches, odds, expected, whisper.odds_alone))
    pure: list[tuple[str, Chunk, Encoded | None]] = []
    apart: dict[str, list[Chunk]] = {}
    for window, own, _ in heard:
        spoken = [next(chosen) for _ in own]
        if len(set(spoken)) == 1:
            pure.append((spoken[0], window.chunk, window.encoded))
        else:
            for name, piece in zip(spoken, own, strict=True):
                apart.setdefault(name, []).append(piece)
    return pure + [(name, packed, None) for name, own in apart.items() for packed in pack(own)]


def transcribe_windows(
    whisper: Whisper, windows: Sequence[AudioWindow], glossary: Glossary | None
) -> Iterator[Recognised]:
    for window, hypothesis in _decode_in_batches(whisper, windows):
        _redo_dropped(whisper, window, hypothesis)
        words, changes, doubts = [word.plain for word in hypothesis.words], list[Change](), []
        if window.language == "zh":
            words = list(in_script(words, "simplified"))
        if glossary:
            matches = confirmed_matches(whisper, window, hypothesis, glossary.matches(words))
            words, changes = replaced(words, matches)
        words = in_recording(window.chunk, with_gaps_marked(window.chunk, words, window.language))
        if hypothesis.words and (hypothesis.is_looping or hypothesis.is_guesswork):
            span = words[0].start_s, words[-1].end_s
            doubts.append(Doubt("looped" if hypothesis.is_looping else "guessed", *span))
        phrase = Phrase(words=tuple(words), language=window.language)
        yield Recognised(
            phrases=(phrase,),
            replacements=changes_in_recording(window.chunk, changes),
            doubts=tuple(doubts),
        )


def _decode_in_batches(
    whisper: Whisper, windows: Sequence[AudioWindow]
) -> Iterator[tuple[AudioWindow, Hypothesis]]:
    for _, run in groupby(windows, lambda window: len(window.encoded)):
        alike = list(run)
        for start in range(0, len(alike), DECODED_TOGETHER):
            batch = alike[start : start + DECODED_TOGETHER]
            yield from zip(batch, whisper.decode(batch), strict=True)


def _redo_dropped(whisper: Whisper, window: AudioWindow, hypothesis: Hypothesis) -> None:
    def transcribe_again(part: Chunk) -> list[ScoredWord]:
        alone = AudioWindow(part, whisper.encode(part, SHORT_WINDOW_S), window.language)
        (again,) = whisper.decode([alone])
        is_unsure = again.is_guesswork and part.length_s < _LEAST_FOR_A_GUESS_S
        return [] if again.is_looping or is_unsure else again.words

    hypothesis.words = fill_gaps(window.chunk, hypothesis.words, transcribe_again)
