"""What helps a transcript along, besides the recogniser."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from echo_notes.settings import SpeakerSettings


class Aids(NamedTuple):
    speakers: SpeakerSettings
    terms: Callable[[], Iterable[str]] = tuple
    """Called only if there is something to recognise, since it reads the whole vault."""


NO_AIDS = Aids(SpeakerSettings(enabled=False))
