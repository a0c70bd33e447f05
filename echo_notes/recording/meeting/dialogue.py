"""What the assistant needs of a model, however that is reached."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

import orjson

Hear = Callable[[str], None]


class Reach(NamedTuple):
    """What a model may look at besides what it is sent. It can never change anything."""

    code: Path | None = None
    web: bool = False


class Dialogue(Protocol):
    """One that has raised is closed, not used again."""

    used_bytes: int

    def say(self, text: str, hear: Hear, image: bytes | None = None) -> str:
        """The whole reply. `hear` gets it piece by piece; `image` is a PNG file."""

    def close(self) -> None: ...


def as_material(**parts: object) -> str:
    """One line of JSON, out of whose strings no speech or screen text can break."""
    return orjson.dumps({name: part for name, part in parts.items() if part}).decode()


def clipped(text: str, most_bytes: int) -> str:
    """Its start and its end, which is where a context file has its latest news."""
    if len(encoded := text.encode()) <= most_bytes:
        return text
    half = max(1, most_bytes // 2)
    return "\n…\n".join(part.decode(errors="ignore") for part in (encoded[:half], encoded[-half:]))


def ignore(_: str) -> None:
    pass
