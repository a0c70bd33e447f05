"""The chunk pipeline: decode, cut at pauses, recognise side by side, and grow a draft."""

import time
from contextlib import suppress

from echo_notes.audio.chunks import Chunk, speech_chunks
from echo_notes.audio.decode import Decoding, probe
from echo_notes.checkpoints import CachedTask, Checkpoints, Piecework
from echo_notes.errors import EchoNotesError, explain
from echo_notes.labels import LABELS
from echo_notes.outbound import Gate
from echo_notes.progress import report
from echo_notes.providers.endpoint import open_endpoint
from echo_notes.settings import TranscriptionSettings
from echo_notes.speech.recogniser import LocalRecogniser, Recognised, Recogniser
from echo_notes.speech.remote import RemoteRecogniser
from echo_notes.text import clock
from echo_notes.transcript import Phrase, assemble
from echo_notes.vault.dates import recorded_at
from echo_notes.vault.privacy import is_any_private
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import Heard, TranscriptFile


def recognise_into(
    transcript: TranscriptFile,
    recording: Recording,
    settings: TranscriptionSettings,
    task: CachedTask,
    gate: Gate,
) -> Heard:
    decoding = Decoding(probe(recording.file))
    recogniser = choose_recogniser(transcript, recording, settings, gate)
    checkpoints = Checkpoints(recording.id, "transcription")
    inputs = settings.provider, settings.base_url, settings.model, settings.language
    work = Piecework("recognise-chunk", task, checkpoints, inputs, Recognised, recogniser.recognise)
    draft = _Draft(transcript, recording, settings, decoding)
    try:
        chunks = speech_chunks(decoding, recogniser.max_chunk_s)
        for chunk, recognised in work.results(chunks, recogniser.at_once):
            draft.add(chunk, recognised)
        recording.require_unchanged()
        if draft.is_wordless:
            checkpoints.clear()
            raise EchoNotesError(
                f"{settings.provider} gave no words for its speech. Try again, or another model."
            )
    except Exception as error:
        draft.fail(explain(error))
        raise
    heard = draft.finish()
    checkpoints.clear()
    return heard


def choose_recogniser(
    transcript: TranscriptFile, recording: Recording, settings: TranscriptionSettings, gate: Gate
) -> Recogniser:
    if settings.row.is_embedded:
        return LocalRecogniser(settings)
    endpoint = open_endpoint("transcription", settings)
    gate.admit(
        endpoint,
        f"{recording.path} ({recording.size / 10**6:.1f} MB)",
        lambda: is_any_private(recording.vault, recording.path, transcript.path),
    )
    return RemoteRecogniser(settings, endpoint)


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
        self._phrases: list[Phrase] = []
        self._trace_ids: list[str] = []
        self._warnings: list[str] = []
        self._voices = 0
        self._done_s = self._next_write = 0.0
        self._report(decoding.media.duration_s)

    @property
    def is_wordless(self) -> bool:
        return bool(self._warnings) and not self._phrases

    def add(self, chunk: Chunk, recognised: Recognised) -> None:
        self._phrases += self._with_own_speakers(recognised.phrases)
        self._trace_ids += recognised.trace_ids
        if recognised.doubt:
            times = f"{clock(chunk.start_s)}-{clock(chunk.end_s)}"
            self._warnings.append(self._labels[recognised.doubt].format(range=times))
            report(f"{self._recording.path}: {self._warnings[-1]}")
        self._done_s = chunk.end_s
        self._report(self._decoding.media.duration_s)
        if self._visible and (started := time.monotonic()) >= self._next_write:
            notice = self._labels["transcribing"].format(done=clock(self._done_s))
            self._transcript.save_draft(self._recording, self._heard(), notice)
            # Each write is of the whole draft, so a long one is written less often.
            self._next_write = started + 30 * (time.monotonic() - started)

    def fail(self, error: EchoNotesError) -> None:
        if self._visible and self._phrases:
            notice = self._labels["interrupted"].format(done=clock(self._done_s))
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                self._transcript.save_draft(self._recording, self._heard(), notice, str(error))

    def finish(self) -> Heard:
        heard = self._heard().model_copy(update={"damage": self._decoding.damage})
        self._transcript.save(self._recording, heard)
        self._done_s = self._decoding.duration_s
        self._report(self._done_s)
        return heard

    def _with_own_speakers(self, phrases: tuple[Phrase, ...]) -> list[Phrase]:
        """A provider's speaker ids hold within one request, so each chunk's get new numbers."""
        voices = dict.fromkeys(phrase.speaker for phrase in phrases if phrase.speaker)
        names: dict[str | None, str] = {
            voice: self._labels["speaker"].format(number=number)
            for number, voice in enumerate(voices, self._voices + 1)
        }
        self._voices += len(names)
        return [p.model_copy(update={"speaker": names.get(p.speaker)}) for p in phrases]

    def _report(self, total_s: float | None) -> None:
        report(f"Transcribing {self._recording.name}", self._done_s, total_s)

    def _heard(self) -> Heard:
        return Heard(
            audio_sha256=self._recording.sha256,
            provider=self._settings.provider,
            model=self._settings.model_name,
            language=self._settings.language,
            trace_ids=tuple(self._trace_ids),
            warnings=tuple(self._warnings),
            transcript=assemble(
                self._recording.id, self._phrases, self._decoding.duration_s, self._recorded_at
            ),
        )
