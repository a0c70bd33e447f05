"""The chunk pipeline: decode, cut at pauses, recognise side by side, and grow a draft."""

import time
from collections.abc import Callable
from contextlib import suppress

from echo_notes.audio.chunks import Chunk, speech_chunks
from echo_notes.audio.decode import Decoding, probe
from echo_notes.checkpoints import Checkpoints
from echo_notes.errors import EchoNotesError, explain
from echo_notes.labels import LABELS
from echo_notes.parallel import map_in_order
from echo_notes.progress import report
from echo_notes.settings import TranscriptionSettings
from echo_notes.speech.recogniser import LocalRecogniser, Recognised, Recogniser
from echo_notes.text import clock
from echo_notes.transcript import assemble
from echo_notes.vault.dates import recorded_at
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import Heard, TranscriptFile

ChunkTask = Callable[[Recogniser, Chunk, str], Recognised]
"""Recognises a chunk, or returns what is saved under the given checkpoint key."""


def recognise_into(
    transcript: TranscriptFile,
    recording: Recording,
    settings: TranscriptionSettings,
    chunk_task: ChunkTask,
) -> Heard:
    recogniser = LocalRecogniser(settings)
    checkpoints = Checkpoints(recording.id, "transcription")
    decoding = Decoding(probe(recording.file))
    draft = _Draft(transcript, recording, settings, decoding)

    def hear(chunk: Chunk) -> tuple[Recognised, float]:
        inputs = settings.provider, settings.base_url, settings.model, settings.language
        return chunk_task(recogniser, chunk, checkpoints.key(*inputs, chunk.digest())), chunk.end_s

    try:
        chunks = speech_chunks(decoding, recogniser.max_chunk_s)
        for recognised, end_s in map_in_order(hear, chunks, recogniser.at_once):
            draft.add(recognised, end_s)
        recording.require_unchanged()
    except Exception as error:
        draft.fail(explain(error))
        raise
    heard = draft.finish()
    checkpoints.clear()
    return heard


class _Draft:
    """The transcript so far. It shows in the vault unless a finished one stands there."""

    def __init__(
        self,
        transcript: TranscriptFile,
        recording: Recording,
        settings: TranscriptionSettings,
        decoding: Decoding,
    ) -> None:
        self._transcript, self._recording = transcript, recording
        self._settings, self._decoding = settings, decoding
        self._recorded_at = recorded_at(recording.file, decoding.media.tags, recording.note_file)
        self._labels = LABELS[recording.vault.notes.label_language]
        self._visible = transcript.properties().get("status") != "done"
        self._chunks: list[Recognised] = []
        self._done_s = self._next_write = 0.0
        self._report(decoding.media.duration_s)

    def add(self, recognised: Recognised, end_s: float) -> None:
        self._chunks.append(recognised)
        self._done_s = end_s
        self._report(self._decoding.media.duration_s)
        if self._visible and (started := time.monotonic()) >= self._next_write:
            notice = self._labels["transcribing"].format(done=clock(end_s))
            self._transcript.save_draft(self._recording, self._heard(), notice)
            # Each write is of the whole draft, so a long one is written less often.
            self._next_write = started + 30 * (time.monotonic() - started)

    def fail(self, error: EchoNotesError) -> None:
        if self._visible and self._chunks:
            notice = self._labels["interrupted"].format(done=clock(self._done_s))
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                self._transcript.save_draft(self._recording, self._heard(), notice, str(error))

    def finish(self) -> Heard:
        heard = self._heard().model_copy(update={"damage": self._decoding.damage})
        self._transcript.save(self._recording, heard)
        self._done_s = self._decoding.duration_s
        self._report(self._done_s)
        return heard

    def _report(self, total_s: float | None) -> None:
        report(f"Transcribing {self._recording.name}", self._done_s, total_s)

    def _heard(self) -> Heard:
        phrases = (phrase for chunk in self._chunks for phrase in chunk.phrases)
        return Heard(
            audio_sha256=self._recording.sha256,
            provider=self._settings.provider,
            model=self._settings.model,
            language=self._settings.language,
            trace_ids=tuple(trace_id for chunk in self._chunks for trace_id in chunk.trace_ids),
            transcript=assemble(
                self._recording.id, phrases, self._decoding.duration_s, self._recorded_at
            ),
        )
