"""Keeps a reply within a size that an agent's context can take."""

from collections.abc import Sequence
from typing import Any

import orjson
from pydantic import BaseModel

MOST_CHARACTERS = 20_000
_LONGEST_FIELD = 4_000


class Page(BaseModel):
    items: list[dict[str, Any]]
    next_offset: int | None
    """Pass it as `offset` for more. Null on the last page."""


def page(items: Sequence[dict[str, Any]], offset: int, limit: int) -> Page:
    taken, room = list[dict[str, Any]](), MOST_CHARACTERS
    for item in items[offset : offset + limit]:
        short = {key: _shortened(value) for key, value in item.items()}
        room -= len(orjson.dumps(short).decode())
        if taken and room < 0:
            break
        taken.append(short)
    end = offset + len(taken)
    return Page(items=taken, next_offset=end if end < len(items) else None)


def _shortened(value: object) -> object:
    is_long = isinstance(value, str) and len(value) > _LONGEST_FIELD
    return f"{str(value)[:_LONGEST_FIELD]}…" if is_long else value
