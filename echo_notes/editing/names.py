"""Lists, renames and merges the speakers of a transcript."""

from collections.abc import Sequence
from itertools import count

from pydantic import BaseModel

from echo_notes.core.errors import UsageError
from echo_notes.core.files import fold
from echo_notes.core.strings import one_line, well_formed
from echo_notes.core.transcript import Transcript, Utterance
from echo_notes.core.wording import LABELS
from echo_notes.speech.corrections import given_names
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.turns import is_numbered, with_names

MAX_NAME_CHARACTERS = 60


class Speaker(BaseModel):
    name: str
    named_by: str | None
    """`you`, `voice` or `source`; None for a label such as "Speaker 2"."""
    turns: int
    speech_s: float
    start_s: float
    end_s: float
    text: str
    """What is said in the clip, between those two times."""
    clip: str | None


def list_speakers(file: TranscriptFile) -> list[Speaker]:
    from echo_notes.speech.speakers.enrolment import sample_of, write_clips

    transcript, turns = file.read(), dict[str, list[Utterance]]()
    for utterance in transcript.utterances:
        if name := transcript.speaker_name(utterance.speaker_id):
            turns.setdefault(name, []).append(utterance)
    samples = [sample_of(own) for own in turns.values()]
    clips = write_clips(file, transcript, samples) if samples else []
    given, otherwise = given_names(file.raw(), transcript), "voice" if clips else "source"
    return [
        Speaker(
            name=name,
            named_by=None if is_numbered(name) else "you" if name in given else otherwise,
            turns=len(own),
            speech_s=round(sum(turn.end_s - turn.start_s for turn in own), 1),
            start_s=sample.start_s,
            end_s=sample.end_s,
            text=sample.text,
            clip=str(clips[place]) if clips else None,
        )
        for place, ((name, own), sample) in enumerate(zip(turns.items(), samples, strict=True))
    ]


def rename(file: TranscriptFile, speaker: str, name: str) -> None:
    transcript = file.read()
    old, name = _find(transcript, speaker), checked_name(name)
    if any(fold(other) == fold(name) for other in transcript.speakers.values() if other != old):
        raise UsageError(
            f"Another speaker is called {name}. If they are one person, use `speakers merge`."
        )
    _relabel(file, [old], name)


def checked_name(name: str) -> str:
    name = one_line(well_formed(name))
    if not 0 < len(name) <= MAX_NAME_CHARACTERS or not name.isprintable():
        raise UsageError(f"Give a name of 1 to {MAX_NAME_CHARACTERS} printable characters.")
    return name


def merge(file: TranscriptFile, speakers: Sequence[str]) -> None:
    """Merge speakers into the first that has a name, or else into the first."""
    transcript = file.read()
    names = list(dict.fromkeys(_find(transcript, speaker) for speaker in speakers))
    if len(names) < 2:
        raise UsageError("Give at least two different speakers to merge.")
    _relabel(file, names, min(names, key=is_numbered))


def reset(file: TranscriptFile, speaker: str) -> None:
    """Undo names and merges: each of the speaker's turns gets back the label that it had."""
    transcript, raw = file.read(), file.raw()
    name, first = _find(transcript, speaker), raw.transcript if raw else transcript
    originals = {u.id: first.speaker_name(u.speaker_id) for u in first.utterances}
    taken = {*transcript.speakers.values(), *first.speakers.values()}
    label = LABELS[file.vault.notes.label_language]["speaker"]
    spare = next(free for n in count(1) if (free := label.format(number=n)) not in taken)

    def name_of(turn_id: str | None, present: str) -> str:
        if present != name:
            return present
        original = originals.get(turn_id or "") or name
        return spare if original == name and not is_numbered(name) else original

    file.edit_turns(lambda body: with_names(body, name_of))


def _relabel(file: TranscriptFile, old: Sequence[str], new: str) -> None:
    file.edit_turns(lambda body: with_names(body, lambda _, name: new if name in old else name))


def _find(transcript: Transcript, given: str) -> str:
    """Find a speaker by name in any case, or by the number in their label."""
    names, wanted = list(transcript.speakers.values()), one_line(given)
    if not names:
        raise UsageError(
            "This transcript has no speakers. `echo-notes doctor` tells whether they are on; then "
            "run `echo-notes process --force` on its recording."
        )
    alike = (
        name
        for name in names
        if fold(name) == fold(wanted) or (is_numbered(name) and name.split()[-1] == wanted)
    )
    if not (found := wanted if wanted in names else next(alike, None)):
        raise UsageError(f"There is no speaker {given!r}. Choose from {', '.join(names)}.")
    return found
