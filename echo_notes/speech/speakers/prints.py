"""Voice prints: `voices/<recording>/prints.json` in the home folder, for named voices only."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, field_validator

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.files import fold
from echo_notes.core.progress import warn
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.speech.speakers.paths import print_files
from echo_notes.speech.speakers.vectors import Vectors, unit, unpacked

SAME_PERSON = 0.62
"""The cosine between a voice and a print from which the name is given."""
_CLEAR_LEAD = 0.1
MIN_SPEECH_S = 3.0


class VoicePrint(BaseModel, frozen=True):
    name: str
    model: str
    speech_s: float
    vector: str

    @field_validator("vector")
    @classmethod
    def _require_readable(cls, vector: str) -> str:
        if not (len(values := unpacked(vector)) and np.isfinite(values).all()):
            raise ValueError("not a vector")
        return vector


class RecordingPrints(Stored):
    """The voice prints that were taken from one recording."""

    transcript: str
    prints: list[VoicePrint]
    made_from: dict[str, str]
    """For each name, a fingerprint of the times that it stood for."""


class Voice(NamedTuple):
    centre: Vectors
    speech_s: float


def read_prints(file: Path) -> RecordingPrints | None:
    return read_stored(
        file, RecordingPrints, "Delete it, and name that recording's speakers again."
    )


def prints_by_file() -> Iterator[tuple[Path, RecordingPrints]]:
    return ((file, stored) for file in print_files() if (stored := read_prints(file)))


def delete_prints(name: str | None) -> int:
    """Delete the prints of one person, or with None all prints. Returns their number."""
    count = 0
    for file, stored in prints_by_file():
        kept = [own for own in stored.prints if name and fold(own.name) != fold(name)]
        count += len(stored.prints) - len(kept)
        # The file stays, or the name in its transcript would teach the voice again.
        write_stored(file, stored.model_copy(update={"prints": kept}))
        shutil.rmtree(file.with_name("clips"), ignore_errors=True)
    return count


def readable_prints() -> list[VoicePrint]:
    """Read all voice prints. A damaged file is reported, and the others still count."""
    prints = []
    for file in print_files():
        try:
            prints += stored.prints if (stored := read_prints(file)) else []
        except EchoNotesError as error:
            warn(error)
    return prints


def known_voices(voices: Mapping[str, Voice], model: str) -> dict[str, str]:
    return match_voices(voices, [own for own in readable_prints() if own.model == model])


def match_voices(voices: Mapping[str, Voice], prints: list[VoicePrint]) -> dict[str, str]:
    """Name voices by the prints that they match. One like two people, or nobody, is left out."""
    likeness: dict[tuple[str, str], float] = {}
    for label, voice in voices.items():
        for own in prints if voice.speech_s >= MIN_SPEECH_S else ():
            if (vector := unpacked(own.vector)).shape == voice.centre.shape:
                cosine = float(unit(vector) @ voice.centre)
                likeness[label, own.name] = max(cosine, likeness.get((label, own.name), -1))
    return {
        label: name
        for (label, name), cosine in likeness.items()
        if cosine >= SAME_PERSON
        and all(
            cosine - rival >= _CLEAR_LEAD
            for (other_label, other_name), rival in likeness.items()
            if (other_label == label) != (other_name == name)
        )
    }
