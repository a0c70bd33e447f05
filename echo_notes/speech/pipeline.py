"""The chunk pipeline: decode, cut at pauses, recognise side by side, and grow a draft."""

import time
from contextlib import suppress

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.decode import Decoding, probe
from echo_notes.checkpoints import CachedTask, Checkpoints, Piecework
from echo_notes.errors import EchoNotesError, explain
from echo_notes.labels import LABELS
from echo_notes.outbound import Gate
from echo_notes.progress import report
from echo_notes.providers.endpoint import open_endpoint
from echo_notes.settings import SpeakerSettings, TranscriptionSettings
from echo_notes.speech.aids import NO_AIDS, Aids
from echo_notes.speech.chinese import change_in_script, phrase_in_script
from echo_notes.speech.corrections import with_users_changes
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.recogniser import LocalRecogniser, Recognised, Recogniser
from echo_notes.speech.remote import RemoteRecogniser
from echo_notes.speech.speakers.encoder import VoiceEncoder, load_encoder
from echo_notes.speech.speakers.labelling import Speakers
from echo_notes.speech.speakers.prints import known_voices
from echo_notes.text import clock
from echo_notes.transcript import Change, Phrase, assemble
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
    aids: Aids = NO_AIDS,
) -> Heard:
    decoding = Decoding(probe(recording.file))
    glossary = Glossary(aids.terms())
    recogniser = choose_recogniser(transcript, recording, settings, gate, glossary)
    work = chunk_work(recording, settings, task, recogniser)
    draft = _Draft(transcript, recording, settings, decoding, aids.speakers)
    try:
        for chunk, recognised in work.results(recogniser.chunks(decoding), recogniser.at_once):
            draft.add(chunk, recognised)
        recording.require_unchanged()
        if draft.is_wordless:
            work.checkpoints.clear()
            raise EchoNotesError(
                f"{settings.provider} gave no words for its speech. Try again, or another model."
            )
    except Exception as error:
        draft.fail(explain(error))
        raise
    heard = draft.finish()
    work.checkpoints.clear()
    return heard


def chunk_work(
    recording: Recording, settings: TranscriptionSettings, task: CachedTask, recogniser: Recogniser
) -> Piecework[Chunk, Recognised]:
    checkpoints = Checkpoints(recording.id, "transcription")
    inputs = settings.provider, settings.base_url, settings.model, settings.language
    return Piecework("recognise-chunk", task, checkpoints, inputs, Recognised, recogniser.recognise)


def choose_recogniser(
    transcript: TranscriptFile,
    recording: Recording,
    settings: TranscriptionSettings,
    gate: Gate,
    glossary: Glossary | None = None,
) -> Recogniser:
    if settings.row.is_embedded:
        return LocalRecogniser(settings, glossary)
    endpoint = open_endpoint("transcription", settings)
    gate.admit(
        endpoint,
        f"{recording.path} ({recording.size / 10**6:.1f} MB)",
        lambda: is_any_private(recording.vault, recording.path, transcript.path),
    )
    return RemoteRecogniser(settings, endpoint, glossary)


def voice_encoder(settings: SpeakerSettings, recording: Recording) -> VoiceEncoder | None:
    encoder = load_encoder(settings.model) if settings.enabled else None
    if isinstance(encoder, str):
        report(f"{recording.path}: Voices are not told apart. {encoder}")
        return None
    return encoder


class _Draft:
    """The transcript so far. It shows in the vault unless a finished one stands there."""

    def __init__(
        self,
        transcript: TranscriptFile,
        recording: Recording,
        settings: TranscriptionSettings,
        decoding: Decoding,
        speakers: SpeakerSettings,
    ) -> None:
        self._transcript, self._recording = transcript, recording
        self._settings, self._decoding = settings, decoding
        self._recorded_at = recorded_at(recording.file, decoding.media.tags, recording.note_file)
        self._labels = LABELS[recording.vault.notes.label_language]
        self._visible = transcript.properties().get("status") != "done"
        self._count, self._encoder = speakers.count, voice_encoder(speakers, recording)
        self._speakers = Speakers(self._encoder, self._labels["speaker"])
        self._replacements: list[Change] = []
        self._trace_ids: list[str] = []
        self._warnings: list[str] = []
        self._done_s = self._next_write = 0.0
        self._report(decoding.media.duration_s)

    @property
    def is_wordless(self) -> bool:
        return bool(self._warnings) and not self._speakers.phrases

    def add(self, chunk: Chunk, recognised: Recognised) -> None:
        script = self._settings.chinese_script
        self._speakers.add(chunk, [phrase_in_script(p, script) for p in recognised.phrases])
        self._replacements += [change_in_script(c, script) for c in recognised.replacements]
        self._trace_ids += recognised.trace_ids
        for kind, start_s, end_s in recognised.doubts:
            times = f"{clock(start_s)}-{clock(end_s)}"
            self._warnings.append(self._labels[kind].format(range=times))
            report(f"{self._recording.path}: {self._warnings[-1]}")
        self._done_s = chunk.end_s
        self._report(self._decoding.media.duration_s)
        if self._visible and (started := time.monotonic()) >= self._next_write:
            notice = self._labels["transcribing"].format(done=clock(self._done_s))
            self._transcript.save_draft(self._recording, self._heard(), notice)
            # Each write is of the whole draft, so a long one is written less often.
            self._next_write = started + 30 * (time.monotonic() - started)

    def fail(self, error: EchoNotesError) -> None:
        if self._visible and self._speakers.phrases:
            notice = self._labels["interrupted"].format(done=clock(self._done_s))
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                self._transcript.save_draft(self._recording, self._heard(), notice, str(error))

    def finish(self) -> Heard:
        phrases, voices = self._speakers.labelled(self._count)
        if voices and self._count not in (0, len(voices)):
            report(
                f"{self._recording.path}: {self._count} speakers were asked for, but its voices "
                f"sound like {len(voices)}."
            )
        known = known_voices(voices, self._encoder.id) if self._encoder else {}
        heard = self._heard(phrases).model_copy(update={"damage": self._decoding.damage})
        heard = with_users_changes(self._transcript, heard, known, may_merge=not self._count)
        self._transcript.save(self._recording, heard)
        self._done_s = self._decoding.duration_s
        self._report(self._done_s)
        return heard

    def _report(self, total_s: float | None) -> None:
        report(f"Transcribing {self._recording.name}", self._done_s, total_s)

    def _heard(self, phrases: list[Phrase] | None = None) -> Heard:
        phrases = phrases or self._speakers.phrases
        return Heard(
            audio_sha256=self._recording.sha256,
            provider=self._settings.provider,
            model=self._settings.model_name,
            language=self._settings.language,
            trace_ids=tuple(self._trace_ids),
            warnings=tuple(self._warnings),
            replacements=tuple(self._replacements),
            transcript=assemble(
                self._recording.id, phrases, self._decoding.duration_s, self._recorded_at
            ),
        )
