"""Short scripted meetings, and what the builtin minutes find in them."""

from echo_notes.core.transcript import Phrase, assemble, spread
from echo_notes.minutes.builtin import select_lines

FINDINGS = ("decisions", "actions", "risks", "questions")


def meeting(*turns):
    """Each turn is "Speaker> words", or the words alone."""
    phrases = []
    for place, turn in enumerate(turns):
        speaker, _, text = turn.rpartition("> ")
        words = spread(text, place * 10, place * 10 + 6)
        phrases.append(Phrase(words=words, speaker=speaker or None))
    return assemble("recording", phrases, len(turns) * 10)


def minutes(*turns):
    return select_lines(meeting(*turns))


def texts(kind, *turns):
    return [line.text for line in minutes(*turns)[kind]]


def kinds_found(*turns):
    found = minutes(*turns)
    return [kind for kind in FINDINGS if found[kind]]
