"""The evidence type: what was said, by whom and when. Only code makes one, never a model."""

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import cache

from pydantic import BaseModel

from echo_notes.core.strings import simplified
from echo_notes.core.transcript import Transcript, Utterance

MIN_QUOTE_BYTES = 9
"""Of letters and digits: two or three short words, or three Chinese characters."""
_MARKER = re.compile(r"\{[a-z]+\}")
_INSIDE_WORD = re.compile(r"(?ai)(?<=[a-z])[a-z]|(?<=n)['’]t|(?<=\d)[,.]?\d")
_SPEAKER = re.compile(r"^[^:：]{1,60}[:：]")


class Evidence(BaseModel, frozen=True):
    """A verbatim quote. It holds ids, so that a renamed speaker or moved file leaves it true."""

    recording_id: str
    utterance_id: str
    speaker_id: str | None
    quote: str
    start_s: float
    end_s: float


def cite(transcript: Transcript, utterance: Utterance, start: int, end: int) -> Evidence:
    """Evidence for the characters `utterance.text[start:end]`."""
    start_s, end_s = utterance.time_span(start, end)
    return Evidence(
        recording_id=transcript.recording_id,
        utterance_id=utterance.id,
        speaker_id=utterance.speaker_id,
        quote=utterance.text[start:end],
        start_s=start_s,
        end_s=end_s,
    )


class Quotes:
    """Finds quotes in a transcript, whatever their case, spacing, punctuation or Chinese script."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._letters = [_letters(utterance.text) for utterance in transcript.utterances]

    def locate(self, quote: str) -> Evidence | None:
        """The first place where it was said, in the transcript's own spelling."""
        for wording in quote, _SPEAKER.sub("", quote):  # a model may copy the label too
            wanted, _ = _letters(wording)
            if len(wanted.encode()) < MIN_QUOTE_BYTES:
                continue
            for utterance, letters in zip(self._transcript.utterances, self._letters, strict=True):
                for span in _spans(utterance.text, letters, wanted):
                    return cite(self._transcript, utterance, *span)
        return None


def find_quote(texts: Sequence[str], quote: str) -> tuple[int, str] | None:
    """Which of these written passages first holds it, and how it is spelled there."""
    wanted, _ = _letters(quote)
    for number, text in enumerate(texts if len(wanted.encode()) >= MIN_QUOTE_BYTES else ()):
        for start, end in _spans(text, _letters(text), wanted):
            return number, text[start:end]
    return None


def stands_in(utterance: Utterance, quote: str) -> bool:
    """Whether a quote of any length is still there, after an edit."""
    wanted, _ = _letters(quote)
    return not wanted or any(_spans(utterance.text, _letters(utterance.text), wanted))


def _spans(text: str, letters: tuple[str, "array[int]"], wanted: str) -> Iterator[tuple[int, int]]:
    said, offsets = letters
    for match in re.finditer(re.escape(wanted), said):
        start, end = offsets[match.start()], offsets[match.end() - 1] + 1
        if not _divides_word(text, start, end):
            yield start, end


def _letters(text: str) -> tuple[str, "array[int]"]:
    """The letters and digits of `text`, folded, and where each stands in it."""
    spoken = _MARKER.sub(lambda marker: " " * len(marker[0]), text)
    offsets = array("I", (place for place, letter in enumerate(spoken) if letter.isalnum()))
    return "".join(_folded(text[place]) for place in offsets), offsets


@cache
def _folded(letter: str) -> str:
    return simplified(letter.casefold())[0]


def _divides_word(text: str, *edges: int) -> bool:
    """ "Costs 12" is no quote from "costs 120", nor "we can" from "we can't"."""
    return any(edge and _INSIDE_WORD.match(text, edge) for edge in edges)
