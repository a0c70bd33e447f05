"""What a streaming provider's protocol has to say, apart from the socket that carries it."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from echo_notes.core.strings import simplified
from echo_notes.core.transcript import Phrase, Word

Message = bytes | str


class Heard(NamedTuple):
    """One message's news. Times count from the connection's first audio."""

    phrases: tuple[Phrase, ...] = ()
    until_s: float = 0
    """Nothing before this will change."""
    guess: str = ""
    is_last: bool = False


class Dialect(Protocol):
    """One connection's conversation. `read` raises ValueError for a malformed message."""

    url: str
    headers: dict[str, str]
    trace_header: str

    def opening(self) -> Message | None:
        """The provider must answer it before any audio is sent."""

    def audio(self, pcm: bytes) -> Message: ...

    def closing(self, pcm: bytes) -> Iterable[Message]:
        """With the samples that did not fill a packet."""

    def read(self, message: Message) -> Heard | None: ...


def timed_word(text: str, start_s: float, end_s: float) -> Word:
    return Word(simplified(text), max(0, start_s), max(0, start_s, end_s))
