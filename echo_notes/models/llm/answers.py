"""Finds the JSON in what a model wrote: bare, fenced, or after its reasoning."""

import json
import re
from contextlib import suppress
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from echo_notes.core.strings import one_line

Shape = TypeVar("Shape", bound=BaseModel)
OneLine = Annotated[
    str, BeforeValidator(lambda value: "" if value is None else one_line(str(value)))
]
"""A field of an answer, in which a model may also put null, a number or several lines."""

_OBJECT_START = re.compile(r'\{\s*"')
_MAX_FALSE_STARTS = 200
_DECODER = json.JSONDecoder(strict=False)  # models put line breaks in strings


def read_answer(text: str, shape: type[Shape]) -> Shape | None:
    """Parse the last JSON object of this shape. Earlier ones are drafts or examples."""
    found, position, false_starts = None, 0, 0
    while (start := _OBJECT_START.search(text, position)) and false_starts < _MAX_FALSE_STARTS:
        try:
            data, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            # If the answer itself is cut off, a draft before it must not stand in for it.
            found, position, false_starts = None, start.end(), false_starts + 1
            continue
        with suppress(ValidationError):
            found = shape.model_validate(data)
    return found
