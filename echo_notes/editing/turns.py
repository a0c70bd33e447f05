"""Changes the words or the speaker of one turn, unless someone else has changed them first."""

from echo_notes.core.errors import ConflictError, EchoNotesError, UsageError
from echo_notes.core.files import fold
from echo_notes.core.strings import one_line, well_formed
from echo_notes.core.transcript import Transcript, Utterance
from echo_notes.core.writer import keep_revision
from echo_notes.editing.names import checked_name
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.turns import with_speaker, with_text

MAX_TURN_CHARACTERS = 100_000


def correct(
    file: TranscriptFile, turn_id: str, text: str, was: str | None = None, backs_up: bool = False
) -> None:
    text = one_line(well_formed(text).replace("\0", ""))
    if not 0 < len(text) <= MAX_TURN_CHARACTERS:
        raise UsageError(
            f"Give a text of 1 to {MAX_TURN_CHARACTERS:,} characters. To remove a turn, delete it "
            "in the note."
        )

    def change(body: str) -> str:
        position, turn = _find(file.read(), turn_id)
        if turn.text == text:
            return body
        if was not in (None, turn.text):
            raise ConflictError(turn.text)
        if backs_up:
            keep_revision(file.file)
        return with_text(body, position, text)

    file.edit_turns(change)


def reassign(file: TranscriptFile, turn_id: str, speaker: str, was: str | None = None) -> None:
    given = checked_name(speaker)

    def change(body: str) -> str:
        position, turn = _find(transcript := file.read(), turn_id)
        name = next((n for n in transcript.speakers.values() if fold(n) == fold(given)), given)
        if (present := transcript.speaker_name(turn.speaker_id) or "") == name:
            return body
        if was not in (None, present):
            raise ConflictError(present)
        return with_speaker(body, position, name)

    file.edit_turns(change)


def _find(transcript: Transcript, turn_id: str) -> tuple[int, Utterance]:
    for position, turn in enumerate(transcript.utterances):
        if turn.id == turn_id:
            return position, turn
    raise EchoNotesError("That turn is no longer in the transcript. Open it again.")
