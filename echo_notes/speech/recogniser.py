"""What the chunk pipeline needs from a recogniser, and what it gets back."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Protocol

from pydantic import BaseModel

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.decode import Samples
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.transcript import Change, Phrase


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


class Recogniser(Protocol):
    at_once: int

    def chunks(self, blocks: Iterable[Samples], checkpoints: Checkpoints) -> Iterator[Chunk]: ...

    def recognise(self, chunk: Chunk) -> Recognised: ...
