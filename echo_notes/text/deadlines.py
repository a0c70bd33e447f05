"""A task's deadline, in the words that were said."""

from echo_notes.text.lexicon import find
from echo_notes.text.speech_acts import is_affirmed


def due(text: str) -> str | None:
    """The deadline: "by Friday" wins over a day that is only mentioned."""
    for cue in ("deadline", "time"):
        for match in find(cue, text):
            if is_affirmed(text, match.start()):
                return text[match.start() : match.end()]
    return None
