"""Transcribes with Parakeet: redoes dropped speech, names languages and applies terms."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.voice import FRAME_S
from echo_notes.core.settings.languages import NOT_LATIN, PARAKEET_LANGUAGES
from echo_notes.core.transcript import Change, Phrase, Word
from echo_notes.speech.gaps import Span, fill_gaps, with_gaps_marked
from echo_notes.speech.glossary.matching import Glossary, replaced
from echo_notes.speech.parakeet.languages import languages_of, unread_spans
from echo_notes.speech.parakeet.model import Floats, Parakeet
from echo_notes.speech.parakeet.rescoring import confirmed_matches
from echo_notes.speech.recogniser import Doubt, Recognised, ScoredWord
from echo_notes.speech.windows import changes_in_recording, in_recording

READ_WINDOW_S = 17
"""In longer windows it skips more, and in shorter ones it has too little context."""
_WORTH_KEEPING, _SURE = 0.65, 0.85
_LONG_GUESS_S = 3


class Reading(NamedTuple):
    """Parakeet's words for one window, before it is settled whether it knows the language."""

    window: Chunk
    encoded: Floats
    words: list[Word]
    unread: list[Span]
    is_sure: bool

    @property
    def unread_parts(self) -> list[Chunk]:
        return [self.window.part(*span) for span in self.unread]

    @property
    def read_words(self) -> list[Word]:
        return [word for word in self.words if not _is_within(word, self.unread)]


def read_window(parakeet: Parakeet, window: Chunk, expected: str, redo: bool = True) -> Reading:
    encoded, is_latin = parakeet.encode(window.samples), expected not in NOT_LATIN
    words = parakeet.decode(encoded, is_latin)

    def transcribe_again(part: Chunk) -> list[ScoredWord]:
        again = parakeet.decode(parakeet.encode(part.samples), is_latin)
        return again if again and fmean(w.probability for w in again) >= _WORTH_KEEPING else []

    if redo:
        words = fill_gaps(window, words, transcribe_again)
    unread = unread_spans(window, words)
    is_sure = bool(words) and not unread and fmean(word.probability for word in words) >= _SURE
    return Reading(window, encoded, [word.plain for word in words], unread, is_sure)


def finish_reading(parakeet: Parakeet, reading: Reading, glossary: Glossary | None) -> Recognised:
    """Apply the terms, mark what was not made out, and time the words within the recording."""
    window, words, changes = reading.window, reading.words, list[Change]()
    if glossary:
        matches = glossary.matches(words)
        words, changes = replaced(
            words, confirmed_matches(parakeet, reading.encoded, words, matches)
        )
    words = with_gaps_marked(window, words, "en")
    guesses = [
        Doubt("guessed", part.start_s, part.end_s)
        for span, part in zip(reading.unread, reading.unread_parts, strict=True)
        if _seconds_within(reading.words, span) >= _LONG_GUESS_S
    ]
    return Recognised(
        phrases=(Phrase(words=tuple(in_recording(window, words))),),
        replacements=changes_in_recording(window, changes),
        doubts=tuple(guesses),
    )


def with_languages(result: Recognised, language: str, expected: str) -> Recognised:
    """Give each sentence its language, which is `language` unless that is auto."""
    sentences = list(_sentences(result.words))
    found = [language] * len(sentences)
    if language == "auto" and sentences:
        found = languages_of(sentences, expected if expected in PARAKEET_LANGUAGES else "en")
    phrases = (
        Phrase(words=tuple(word for _, sentence in run for word in sentence), language=spoken)
        for spoken, run in groupby(zip(found, sentences, strict=True), lambda entry: entry[0])
    )
    return result.model_copy(update={"phrases": tuple(phrases)})


def _sentences(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    first = 0
    for end, word in enumerate(words, 1):
        if word.ends_sentence or end == len(words):
            yield words[first:end]
            first = end


def _is_within(word: Word, spans: Sequence[Span]) -> bool:
    return any(start <= word.middle_s / FRAME_S < end for start, end in spans)


def _seconds_within(words: Sequence[Word], span: Span) -> float:
    return sum(word.end_s - word.start_s for word in words if _is_within(word, [span]))
