"""The geometry of the two timelines: who spoke when, and what was known when."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple

from echo_notes.core.transcript import Transcript, Utterance
from echo_notes.memory.store.entry import Entry

COLOURS = 8
_MOST_LANES, _TICKS = 12, 4


class SpeakerTrack(NamedTuple):
    id: str
    name: str
    colour: int
    share: float
    speech_s: float
    path: str
    """An SVG path, in seconds."""


class Mark(NamedTuple):
    entry: Entry
    start: float
    end: float
    """In percent. It held from `start` to here."""


class Chart(NamedTuple):
    lanes: dict[str, list[Mark]]
    ticks: list[str]
    """Days, evenly spaced from the left edge to the right."""


def speaker_tracks(transcript: Transcript) -> dict[str, SpeakerTrack]:
    turns: dict[str, list[Utterance]] = {}
    for turn in transcript.utterances:
        if turn.speaker_id:
            turns.setdefault(turn.speaker_id, []).append(turn)
    spoken_s = {id: sum(turn.end_s - turn.start_s for turn in own) for id, own in turns.items()}
    return {
        id: SpeakerTrack(
            id=id,
            name=transcript.speaker_name(id) or "",
            colour=place % COLOURS,
            share=spoken_s[id] / (sum(spoken_s.values()) or 1),
            speech_s=spoken_s[id],
            path="".join(f"M{t.start_s:.1f} 1H{t.end_s:.1f}" for t in own),
        )
        for place, (id, own) in enumerate(turns.items())
    }


def word_times(turn: Utterance) -> str:
    """Encode each word's length in characters and its start, for `static/transcript.js`."""
    return " ".join([f"{len(text)}:{start_s}" for text, start_s, _ in turn.words])


def chart(entries: Sequence[Entry], until: str | None) -> Chart | None:
    """Lay out the memory timeline, with a lane for each of the subjects spoken of last."""
    dated = [(day, entry) for entry in entries if (day := _ordinal(entry.first_said.day))]
    if not dated:
        return None
    first, last = dated[0][0], max(_ordinal(until or "") or 0, dated[-1][0])
    missing = max(0, _TICKS - (last - first))
    first, last = first - missing // 2, last + missing - missing // 2

    def percent(day: int | None) -> float:
        return round(100 * ((day or last) - first) / (last - first), 2)

    subjects = list(dict.fromkeys(entry.subject for _, entry in reversed(dated)))[:_MOST_LANES]
    marks = (
        Mark(entry, percent(day), percent(max(day, _ordinal(entry.superseded_on or "") or last)))
        for day, entry in dated
        if entry.subject in subjects
    )
    in_lanes = sorted(marks, key=lambda mark: subjects.index(mark.entry.subject))
    steps = (first + round((last - first) * tick / _TICKS) for tick in range(_TICKS + 1))
    return Chart(
        {name: list(own) for name, own in groupby(in_lanes, lambda mark: mark.entry.subject)},
        [date.fromordinal(step).isoformat() for step in steps],
    )


def _ordinal(day: str) -> int | None:
    try:
        return date.fromisoformat(day).toordinal()
    except ValueError:
        return None
