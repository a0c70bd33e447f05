"""The evidence type: what was said, by whom and when. Only code makes one, never a model."""

from pydantic import BaseModel

from echo_notes.transcript import Transcript, Utterance


class Evidence(BaseModel, frozen=True):
    """A verbatim quote. It holds ids, so that a renamed speaker or moved file leaves it true."""

    recording_id: str
    utterance_id: str
    speaker_id: str | None
    quote: str
    start_s: float
    end_s: float


def cite(transcript: Transcript, utterance: Utterance, start: int, end: int) -> Evidence:
    """Evidence for the characters `utterance.text[start:end]`."""
    start_s, end_s = utterance.time_span(start, end)
    return Evidence(
        recording_id=transcript.recording_id,
        utterance_id=utterance.id,
        speaker_id=utterance.speaker_id,
        quote=utterance.text[start:end],
        start_s=start_s,
        end_s=end_s,
    )
