"""The call so far, read from the capture process's journal as that grows."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from threading import Lock
from typing import NamedTuple

from echo_notes.core.strings import join_lines, one_line
from echo_notes.core.transcript import Phrase
from echo_notes.recording.capture.live_transcript import SpeakerLabeller
from echo_notes.recording.capture.session import Segment, Session

_SPANS_OF_A_VOICE = 20


class Passage(NamedTuple):
    lines: list[str]
    """`Speaker: words`, a turn each."""
    is_whole: bool
    """False if its beginning had to be left out."""


class CallTranscript:
    """The call's phrases. Only `spans` of someone long silent costs more as the call grows."""

    def __init__(self, session: Session, language: str) -> None:
        self._session, self._labelling = session, SpeakerLabeller(session, language)
        self._read_bytes, self._reading = 0, Lock()
        self.phrases: list[Phrase] = []
        self.speakers: dict[str, None] = {}
        """Their labels, in order of appearance."""

    def catch_up(self) -> int:
        """Read the journal's new lines, and return the number of phrases so far."""
        with self._reading, suppress(FileNotFoundError), self._session.journal.open("rb") as file:
            file.seek(self._read_bytes)
            for line in file.read().split(b"\n")[:-1]:
                for phrase in self._labelling.phrases(Segment.model_validate_json(line)):
                    if text_of(phrase):
                        self.phrases.append(phrase)
                        if phrase.speaker:
                            self.speakers[phrase.speaker] = None
                self._read_bytes += len(line) + 1
        return len(self.phrases)

    def unconfirmed(self) -> dict[int, str]:
        """What is being said just now, by side. It comes again as a phrase."""
        status = self._session.status()
        return {side: text for side, text in status.guesses.items() if text} if status else {}

    def between(self, start: int, end: int, most_bytes: int, names: Mapping[str, str]) -> Passage:
        """The last of these phrases that fit."""
        turns: list[tuple[str | None, list[str]]] = []
        is_whole = True
        for phrase in self.backwards(start, end):
            text, speaker = text_of(phrase), phrase.speaker
            is_same = bool(turns) and turns[-1][0] == speaker
            most_bytes -= len(text.encode()) + (1 if is_same else len(speaker or "") + 6)
            if most_bytes < 0 and turns:
                is_whole = False
                break
            if not is_same:
                turns.append((speaker, []))
            turns[-1][1].append(text)
        lines = [
            (f"{names.get(speaker, speaker)}: " if speaker else "") + join_lines(texts[::-1])
            for speaker, texts in reversed(turns)
        ]
        return Passage(lines, is_whole)

    def backwards(self, start: int, end: int) -> Iterator[Phrase]:
        return (self.phrases[place] for place in range(end - 1, max(0, start) - 1, -1))

    def spans(self, speaker: str) -> tuple[tuple[float, float], ...]:
        own = (p for p in self.backwards(0, len(self.phrases)) if p.speaker == speaker)
        latest = islice(own, _SPANS_OF_A_VOICE)
        return tuple((phrase.words[0].start_s, phrase.words[-1].end_s) for phrase in latest)


def text_of(phrase: Phrase) -> str:
    return one_line("".join(word.text for word in phrase.words))
