"""What the assistant needs of a model, however that is reached."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

import orjson

OnText = Callable[[str], None]


class Access(NamedTuple):
    """What a model may look at besides what it is sent. It can never change anything."""

    code: Path | None = None
    web: bool = False


class Dialogue(Protocol):
    """A conversation with a model. After an error it is closed, not used again."""

    used_bytes: int

    def say(self, text: str, on_text: OnText, image: bytes | None = None) -> str:
        """Send a text and a PNG `image`, stream the reply to `on_text`, and return it whole."""

    def close(self) -> None: ...


def as_material(**parts: object) -> str:
    """Join the non-empty parts as one line of JSON, which no speech or screen text can escape."""
    return orjson.dumps({name: part for name, part in parts.items() if part}).decode()


def clipped(text: str, most_bytes: int) -> str:
    """Shorten a text to its start and its end, where a context file has its latest news."""
    if len(encoded := text.encode()) <= most_bytes:
        return text
    half = max(1, most_bytes // 2)
    return "\n…\n".join(part.decode(errors="ignore") for part in (encoded[:half], encoded[-half:]))


def ignore(_: str) -> None:
    pass
