"""The evidence type: what was said, by whom and when. Only code makes one, never a model."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from pydantic import BaseModel

from echo_notes.core.strings import simplified
from echo_notes.core.transcript import Transcript, Utterance

MIN_QUOTE_BYTES = 9
"""Of letters and digits: two or three short words, or three Chinese characters."""
_MARKER = re.compile(r"\{[a-z]+\}")
_INSIDE_WORD = re.compile(r"(?ai)(?<=[a-z])[a-z]|(?<=n)['’]t|(?<=\d)[,.]?\d")
_SPEAKER = re.compile(r"^[^:：]{1,60}[:：]")

_Letters = tuple[str, str, Sequence[int]]
"""A text, its letters and digits folded, and the offset of each of those."""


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
            for number, start, end in _places(self._letters, wording):
                return cite(self._transcript, self._transcript.utterances[number], start, end)
        return None


def find_quote(texts: Sequence[str], quote: str) -> tuple[int, str] | None:
    """The number of the first text that holds a quote, and how the quote is spelled there."""
    places = _places(map(_letters, texts), quote)
    return next(((number, texts[number][start:end]) for number, start, end in places), None)


def holds_quote(utterance: Utterance, quote: str) -> bool:
    """Whether an utterance, which may have been edited, still holds a quote of any length."""
    return not _letters(quote)[1] or any(_places([_letters(utterance.text)], quote, least_bytes=1))


def _places(
    texts: Iterable[_Letters], quote: str, least_bytes: int = MIN_QUOTE_BYTES
) -> Iterator[tuple[int, int, int]]:
    """The number of each text that holds the quote, with the quote's start and end in it."""
    _, wanted, _ = _letters(quote)
    if len(wanted.encode()) < least_bytes:
        return
    for number, (text, letters, offsets) in enumerate(texts):
        for match in re.finditer(re.escape(wanted), letters):
            start, end = offsets[match.start()], offsets[match.end() - 1] + 1
            if not _divides_word(text, start, end):
                yield number, start, end


def _letters(text: str) -> _Letters:
    spoken = _MARKER.sub(lambda marker: " " * len(marker[0]), text)
    offsets = array("I", (place for place, letter in enumerate(spoken) if letter.isalnum()))
    return text, "".join(_folded(text[place]) for place in offsets), offsets


@cache
def _folded(letter: str) -> str:
    return simplified(letter.casefold())[0]


def _divides_word(text: str, *edges: int) -> bool:
    """Whether an edge is inside a word, as with "we can" in "we can't" or "12" in "120"."""
    return any(edge and _INSIDE_WORD.match(text, edge) for edge in edges)
