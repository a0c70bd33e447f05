"""The transcript model, which every recogniser and every import produces."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from echo_notes.core.strings import sentence_spans, separator, tokens

_BREAK_S = 0.3
PARAGRAPH_PAUSE_S = 1.5
PARAGRAPH_AIM_S = 30
PARAGRAPH_LIMIT_S = 58  # under a minute even after a label has rounded both ends

_CHINESE_MARKS = {"unclear": "[听不清]", "crosstalk": "[同时说话]"}
_MARK = re.compile(r" ?\[(?:unclear|crosstalk|听不清|同时说话)]")


def mark(kind: Literal["unclear", "crosstalk"], language: str | None) -> str:
    """What stands in a transcript for speech that has no words."""
    return _CHINESE_MARKS[kind] if language == "zh" else f" [{kind}]"


def without_marks(text: str) -> str:
    return _MARK.sub("", text).strip()


def is_crosstalk(text: str) -> bool:
    return any(mark("crosstalk", language).strip() == text.strip() for language in ("en", "zh"))


class Word(NamedTuple):
    """The smallest timed piece of text: a word from a recogniser, a cue from subtitles.

    `text` includes the space before it, so that words join without a separator.
    """

    text: str
    start_s: float
    end_s: float

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2

    @property
    def letters(self) -> str:
        """For comparing words whatever their case and punctuation."""
        return "".join(filter(str.isalnum, self.text)).casefold()

    @property
    def is_mark(self) -> bool:
        return bool(_MARK.fullmatch(self.text))

    @property
    def ends_sentence(self) -> bool:
        return self.text.rstrip("\"'”’)」").endswith(tuple(".!?。！？"))

    def breaks_before(self, following: "Word") -> bool:
        """Whether a sentence ends or a pause lies between the two."""
        return self.ends_sentence or following.start_s - self.end_s >= _BREAK_S


class Change(NamedTuple):
    """Text in place of what was heard: a glossary term, or a user's correction."""

    start_s: float
    end_s: float
    heard: str
    text: str


class Phrase(BaseModel, frozen=True):
    """Words from one voice as a source delivers them, before they are laid out as paragraphs."""

    words: tuple[Word, ...]
    speaker: str | None = None
    language: str | None = None


class Utterance(BaseModel, frozen=True):
    """One timed paragraph by one speaker."""

    id: str
    start_s: float
    end_s: float
    speaker_id: str | None = None
    language: str | None = None
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words)

    def time_span(self, start: int, end: int) -> tuple[float, float]:
        """When the characters `text[start:end]` were spoken."""
        touched, offset = [], 0
        for word in self.words:
            if offset < end and offset + len(word.text) > start:
                touched.append(word)
            offset += len(word.text)
        return touched[0].start_s, touched[-1].end_s


class Transcript(BaseModel, frozen=True):
    recording_id: str
    """Derived from the recording's content, so it outlives moves and renames."""
    duration_s: float = 0.0
    recorded_at: str | None = None
    """ISO 8601: a date alone where the time of day is unknown."""
    speakers: dict[str, str] = {}
    """Display names by speaker id."""
    merged: dict[str, str] = Field({}, exclude=True)
    """For a speaker whose turns all went to another, that one's id. Evidence may hold either."""
    utterances: tuple[Utterance, ...] = ()

    @property
    def names(self) -> dict[str, str]:
        """By every id that evidence may hold."""
        return self.speakers | {old: self.speakers[new] for old, new in self.merged.items()}

    @property
    def spoken(self) -> list[tuple[object, ...]]:
        """All that minutes rest on, for a fingerprint."""
        return [(u.id, u.start_s, self.speaker_name(u.speaker_id), u.text) for u in self.utterances]

    def speaker_name(self, speaker_id: str | None) -> str | None:
        return self.speakers.get(self.merged.get(speaker_id or "", speaker_id or ""))


def assemble(
    recording_id: str, phrases: Iterable[Phrase], duration_s: float, recorded_at: str | None = None
) -> Transcript:
    """Lay phrases out as paragraphs, and give speakers and paragraphs their ids."""
    speaker_ids: dict[str, str] = {}
    starts: Counter[int] = Counter()
    utterances = []
    for opening, words in _paragraphs(phrases):
        if opening.speaker:
            speaker_ids.setdefault(opening.speaker, f"s{len(speaker_ids) + 1}")
        start_ms = round(words[0].start_s * 1000)
        starts[start_ms] += 1
        utterances.append(
            Utterance(
                id=f"t{start_ms}" + (f"-{starts[start_ms]}" if starts[start_ms] > 1 else ""),
                start_s=words[0].start_s,
                end_s=max(word.end_s for word in words),
                speaker_id=speaker_ids.get(opening.speaker or ""),
                language=opening.language,
                words=tuple(words),
            )
        )
    return Transcript(
        recording_id=recording_id,
        duration_s=round(duration_s, 3),
        recorded_at=recorded_at,
        speakers={speaker_id: name for name, speaker_id in speaker_ids.items()},
        utterances=tuple(utterances),
    )


def _paragraphs(phrases: Iterable[Phrase]) -> Iterator[tuple[Phrase, list[Word]]]:
    opening, words = Phrase(words=()), list[Word]()
    for phrase in phrases:
        for position, word in enumerate(word for word in phrase.words if word.text.strip()):
            same_voice = (phrase.speaker, phrase.language) == (opening.speaker, opening.language)
            if words and (not same_voice or _starts_paragraph(words, word)):
                yield opening, words
                words = []
            if not words:
                opening = phrase
            if position == 0 or not words:
                text = word.text.lstrip()
                word = word._replace(text=separator(words[-1].text if words else "", text) + text)
            words.append(word)
    if words:
        yield opening, words


def _starts_paragraph(paragraph: Sequence[Word], word: Word) -> bool:
    pause_s = word.start_s - paragraph[-1].end_s
    length_s = word.end_s - paragraph[0].start_s
    # A live recording's words come out of order when two people talk, or a gap is filled later.
    if length_s > PARAGRAPH_LIMIT_S or word.start_s < paragraph[0].start_s:
        return True
    if paragraph[-1].ends_sentence:
        return pause_s >= PARAGRAPH_PAUSE_S or length_s > PARAGRAPH_AIM_S
    # In mid-sentence it takes a longer pause, unless the paragraph is nearly full.
    nearly_full = length_s > PARAGRAPH_LIMIT_S - 10
    return pause_s >= (0.3 if nearly_full else 2 * PARAGRAPH_PAUSE_S)


def spread(text: str, start_s: float, end_s: float) -> tuple[Word, ...]:
    """Estimate times for text that has only a start and an end, sentence by sentence."""
    pace_s = (end_s - start_s) / max(1, len(text))
    pieces: list[str] = []
    offset = 0
    for _, end in sentence_spans(text):
        sentence, offset = text[offset:end], end
        pieces += tokens(sentence) if len(sentence) * pace_s > PARAGRAPH_AIM_S else [sentence]
    words, offset = [], 0
    for piece in pieces:
        begin_s, offset = start_s + offset * pace_s, offset + len(piece)
        words.append(Word(piece, round(begin_s, 3), round(start_s + offset * pace_s, 3)))
    return tuple(words)


def retime(text: str, heard: Sequence[Word]) -> tuple[Word, ...]:
    """Give corrected text the times of the words that it replaced."""
    if text == "".join(word.text for word in heard):
        return tuple(heard)
    owners = [word for word in heard for _ in tokens(word.text)]
    before = [token.strip() for word in heard for token in tokens(word.text)]
    after = tokens(text)
    matcher = SequenceMatcher(a=before, b=[token.strip() for token in after])
    words: list[Word] = []
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for step, token in enumerate(after[new_start:new_end]):
            position = old_start + step * (old_end - old_start) // (new_end - new_start)
            owner = owners[min(position, len(owners) - 1)]
            if words and words[-1][1:] == owner[1:]:
                token = words.pop().text + token
            words.append(owner._replace(text=token))
    return tuple(words)
