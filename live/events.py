"""What a recogniser tells. Definite speech is a `Step`."""

from collections.abc import Callable
from typing import NamedTuple

from echo_notes.recording.capture.session import Step


class Listening(NamedTuple):
    trace_id: str | None = None


class Guess(NamedTuple):
    """Provisional text, which replaces the one before it."""

    side: int
    text: str


class Failed(NamedTuple):
    reason: str


Event = Step | Guess | Listening | Failed
Tell = Callable[[Event], None]
