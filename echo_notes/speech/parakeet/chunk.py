"""Transcribes with Parakeet: redoes dropped speech, names languages and applies terms."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from echo_notes.audio.chunks import Chunk
from echo_notes.core.settings.languages import NOT_LATIN, PARAKEET_LANGUAGES
from echo_notes.core.transcript import Change, Phrase, Word
from echo_notes.speech.gaps import fill_gaps, with_gaps_marked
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
    words: list[ScoredWord]

    def unread(self) -> list[Chunk]:
        return [self.window.part(*span) for span in unread_spans(self.window, self.words)]

    @property
    def is_sure(self) -> bool:
        return bool(self.words) and not self.unread() and _sureness(self.words) >= _SURE

    @property
    def read_words(self) -> list[Word]:
        return _outside([word.plain for word in self.words], self.window, self.unread())


def read_window(parakeet: Parakeet, window: Chunk, expected: str, redo: bool = True) -> Reading:
    encoded, is_latin = parakeet.encode(window.samples), expected not in NOT_LATIN
    words = parakeet.decode(encoded, is_latin)

    def transcribe_again(part: Chunk) -> list[ScoredWord]:
        again = parakeet.decode(parakeet.encode(part.samples), is_latin)
        return again if again and _sureness(again) >= _WORTH_KEEPING else []

    return Reading(window, encoded, fill_gaps(window, words, transcribe_again) if redo else words)


def finish_reading(
    parakeet: Parakeet, reading: Reading, glossary: Glossary | None, left_out: Sequence[Chunk]
) -> Recognised:
    """Apply the terms, mark what was not made out, and time the words within the recording."""
    window, changes = reading.window, list[Change]()
    words = _outside([word.plain for word in reading.words], window, left_out)
    guessed = [
        part for part in reading.unread() if _seconds_within(words, window, part) >= _LONG_GUESS_S
    ]
    if glossary:
        matches = confirmed_matches(parakeet, reading.encoded, words, glossary.matches(words))
        words, changes = replaced(words, matches)
    words = _outside(with_gaps_marked(window, words, "en"), window, left_out)
    return Recognised(
        phrases=(Phrase(words=tuple(in_recording(window, words))),),
        replacements=changes_in_recording(window, changes),
        doubts=tuple(Doubt("guessed", part.start_s, part.end_s) for part in guessed),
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


def _outside(words: Sequence[Word], window: Chunk, parts: Sequence[Chunk]) -> list[Word]:
    spans = [window.locate(part.start_s, part.end_s) for part in parts]
    return [word for word in words if not any(a <= word.middle_s < b for a, b in spans)]


def _seconds_within(words: Sequence[Word], window: Chunk, part: Chunk) -> float:
    return sum(word.end_s - word.start_s for word in {*words} - {*_outside(words, window, [part])})


def _sureness(words: Sequence[ScoredWord]) -> float:
    return fmean(word.probability for word in words)
