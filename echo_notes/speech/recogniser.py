"""What the chunk pipeline needs from a recogniser, and what it gets back."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Protocol

from pydantic import BaseModel

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.decode import Samples
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.transcript import Change, Phrase, Word


class ScoredWord(NamedTuple):
    """A local model's word, timed within its window, with the model's probability of it."""

    text: str
    start_s: float
    end_s: float
    probability: float = 1.0

    @property
    def plain(self) -> Word:
        return Word(self.text, self.start_s, self.end_s)


class Doubt(NamedTuple):
    kind: Literal["looped", "wordless", "guessed"]
    start_s: float
    end_s: float


class Recognised(BaseModel, frozen=True):
    """One chunk's speech, timed within the recording."""

    phrases: tuple[Phrase, ...]
    trace_ids: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    replacements: tuple[Change, ...] = ()
    """Glossary terms that stand in `phrases`."""

    @property
    def words(self) -> list[Word]:
        return [word for phrase in self.phrases for word in phrase.words]


def in_request(phrase: Phrase, start_s: float) -> Phrase:
    """Add the request's start to the speaker's id, since a provider's ids hold only there."""
    return phrase.model_copy(
        update={"speaker": phrase.speaker and f"{start_s:.2f} {phrase.speaker}"}
    )


class Recogniser(Protocol):
    at_once: int

    def chunks(self, blocks: Iterable[Samples], checkpoints: Checkpoints) -> Iterator[Chunk]: ...

    def recognise(self, chunk: Chunk) -> Recognised: ...
