"""Who the numbered speakers are. The user's word is final, and a guess must rest on the call."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel

from echo_notes.core.files import fold
from echo_notes.core.stored import write_stored
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.editing.names import MAX_NAME_CHARACTERS, merge, rename
from echo_notes.recording.meeting.pages import WORDS
from echo_notes.recording.meeting.record import SpeakerName
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.turns import is_numbered

YOU = {labels["you"] for labels in LABELS.values()}
_INTRODUCTIONS = [re.compile(own["introduction"]) for own in WORDS.values()]
_NO_NAMES = {word for own in WORDS.values() for word in own["no_names"].split()}


class Guess(BaseModel):
    speaker: str = ""
    name: str = ""


class Guesses(BaseModel):
    names: list[Guess]


def introduced(turns: Iterable[tuple[str | None, str]]) -> list[Guess]:
    """Find the speakers who say their own name, given each turn's speaker and text."""
    return [
        Guess(speaker=speaker, name=found["name"])
        for speaker, text in turns
        for pattern in _INTRODUCTIONS
        if speaker and (found := pattern.search(text.replace("’", "'")))
        if found["name"].split()[0] not in _NO_NAMES
    ]


def plausible(
    guesses: Iterable[Guess], unnamed: Iterable[str], said: str, invited: Sequence[str]
) -> dict[str, str]:
    """Keep the guessed names that were said, by label. An invitation may complete one."""
    labels, found = {fold(label): label for label in unnamed}, dict[str, str]()
    for guess in guesses:
        name, label = one_line(guess.name), labels.get(fold(one_line(guess.speaker)))
        is_name = 1 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()
        if not (label and is_name) or is_numbered(name) or name in YOU:
            continue
        if spoken := " ".join(part for part in name.split() if _holds(said, part)):
            fuller = [own for own in invited if "@" not in own and _holds(own, spoken)]
            found.setdefault(label, fuller[0][:MAX_NAME_CHARACTERS] if len(fuller) == 1 else spoken)
    return found


def locked_names(names: Mapping[str, SpeakerName], transcript: Transcript) -> dict[str, str]:
    """The names that the user gave, by each voice's label in the finished transcript."""
    found = {}
    for label, given in names.items():
        shared: dict[str, float] = {}
        for turn in transcript.utterances:
            speaker = transcript.speaker_name(turn.speaker_id)
            if speaker and (speaker in YOU) == (label in YOU):
                overlaps = (min(b, turn.end_s) - max(a, turn.start_s) for a, b in given.spans)
                shared[speaker] = shared.get(speaker, 0) + sum(max(0, own) for own in overlaps)
        voice = max(shared, key=shared.__getitem__) if any(shared.values()) else label
        if given.is_locked and voice in shared:
            found[voice] = given.name
    return found


def give_locked(file: TranscriptFile, names: Mapping[str, str]) -> None:
    for label, name in names.items():
        present = {fold(own): own for own in file.read().speakers.values()}
        if fold(name) not in present:
            rename(file, label, name)
        elif present[fold(name)] != label:
            merge(file, [name, label])


def give_guessed(file: TranscriptFile, names: Mapping[str, str]) -> None:
    """Rename speakers as if the recogniser had, so that no voice print is learned from a guess."""
    for label, name in names.items():
        present = file.read().speakers.values()
        if label not in present or fold(name) in map(fold, present):
            continue
        rename(file, label, name)
        if heard := file.raw():
            speakers = heard.transcript.speakers.items()
            named = {"speakers": {key: name if own == label else own for key, own in speakers}}
            transcript = heard.transcript.model_copy(update=named)
            write_stored(file.raw_file, heard.model_copy(update={"transcript": transcript}))


def _holds(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![a-z]){re.escape(fold(name))}(?![a-z])", fold(text)))
