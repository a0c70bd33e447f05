"""Transcription: a cached task a chunk, then the link in the source note."""

from typing import TYPE_CHECKING

from echo_notes.speech.transcription import Transcribed, transcribe
from echo_notes.text import clock
from echo_notes.vault.placement import link_from_note
from echo_notes.vault.recording import Recording
from tasks.checkpointed import run_checkpointed
from tasks.job import Job

if TYPE_CHECKING:
    from echo_notes.audio.chunks import Chunk
    from echo_notes.speech.recogniser import Recognised, Recogniser


def transcribe_and_link(job: Job, source: str, note: str | None) -> Transcribed:
    recording = Recording.read(job.vault, source, note)
    transcribed = transcribe(recording, job.settings.transcription, job.force, recognise_chunk)
    job.outcome.transcript = transcribed.transcript.path
    job.outcome.transcription = transcribed.work
    link_from_note(transcribed.transcript, recording)
    return transcribed


def recognise_chunk(recogniser: "Recogniser", chunk: "Chunk", key: str) -> "Recognised":
    from echo_notes.speech.recogniser import Recognised

    name = f"chunk {clock(chunk.start_s)}-{clock(chunk.end_s)}"
    return run_checkpointed(
        "recognise-chunk", name, key, Recognised, lambda: recogniser.recognise(chunk)
    )
