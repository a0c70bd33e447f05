"""Recognises a recording in chunks that are cut at pauses, and grows a draft as they come in."""

import time
from collections.abc import Iterable
from contextlib import suppress

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.decode import Decoding, Samples, probe
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.plans import Plan
from echo_notes.core.progress import report
from echo_notes.core.settings import SpeakerSettings, TranscriptionSettings
from echo_notes.core.strings import clock
from echo_notes.core.transcript import Change, Phrase, assemble
from echo_notes.core.wording import LABELS
from echo_notes.models.gate import Gate
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.speech.chinese import change_in_script, phrase_in_script
from echo_notes.speech.corrections import with_users_changes
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.imports.transcript import with_names_from
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.recogniser import Recognised, Recogniser, in_request
from echo_notes.speech.remote import RemoteRecogniser
from echo_notes.speech.speakers.encoder import SpeakerModelError, VoiceEncoder, load_voice_encoder
from echo_notes.speech.speakers.labelling import LabelledPhrases, SpeakerLabeller
from echo_notes.speech.speakers.prints import known_voices
from echo_notes.vault.companions import namesakes
from echo_notes.vault.dates import recorded_at
from echo_notes.vault.privacy import is_any_private
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import RawTranscript


def voice_encoder(settings: SpeakerSettings, recording: Recording) -> VoiceEncoder | None:
    try:
        return load_voice_encoder(settings.model) if settings.enabled else None
    except SpeakerModelError as error:
        report(f"{recording.path}: Voices are not told apart. {error}")
        return None


def warnings_of(result: Recognised, recording: Recording) -> list[str]:
    """Report the recogniser's doubts, and return them for the transcript's page."""
    labels = LABELS[recording.vault.notes.label_language]
    warnings = [
        labels[kind].format(range=f"{clock(start_s)}-{clock(end_s)}")
        for kind, start_s, end_s in result.doubts
    ]
    for warning in warnings:
        report(f"{recording.path}: {warning}")
    return warnings


def _recogniser(
    file: TranscriptFile,
    recording: Recording,
    settings: TranscriptionSettings,
    gate: Gate,
    glossary: Glossary,
) -> Recogniser:
    if settings.row.is_embedded:
        return LocalRecogniser(settings, glossary)
    endpoint = open_endpoint("transcription", settings)
    what = f"{recording.path} ({recording.size / 10**6:.1f} MB)"
    paths = (
        recording.path,
        file.path,
        recording.note or "",
        *namesakes(recording.vault, recording.path),
    )
    gate.admit(endpoint, what, lambda: is_any_private(recording.vault, *paths))
    return RemoteRecogniser(settings, endpoint, glossary)


class ChunkPlan(Plan[Chunk, Recognised]):
    """The chunks of some audio. They are decoded only as they are needed, to bound memory.

    `inputs` is all that decides a result, apart from the audio.
    """

    name, result_type = "recognise-chunk", Recognised

    def __init__(
        self,
        recording: Recording,
        blocks: Iterable[Samples],
        recogniser: Recogniser,
        inputs: tuple[object, ...],
    ) -> None:
        self._recogniser, checkpoints = recogniser, Checkpoints(recording.id, "transcription")
        chunks = recogniser.chunks(blocks, checkpoints)
        super().__init__(chunks, recogniser.at_once, checkpoints, inputs)

    def do(self, part: Chunk) -> Recognised:
        return self._recogniser.recognise(part)


class RecordingPlan(ChunkPlan):
    """A whole recording. Its draft shows in the vault unless a finished transcript stands there."""

    def __init__(
        self,
        file: TranscriptFile,
        recording: Recording,
        settings: TranscriptionSettings,
        speakers: SpeakerSettings,
        gate: Gate,
        terms: Iterable[str] = (),
    ) -> None:
        self._decoding = decoding = Decoding(probe(recording.file))
        recogniser = _recogniser(file, recording, settings, gate, Glossary(terms))
        inputs = settings.provider, settings.base_url, settings.model, settings.language
        super().__init__(recording, decoding, recogniser, inputs)
        self._file, self._recording, self._settings = file, recording, settings
        self._recorded_at = recorded_at(recording.file, decoding.media.tags, recording.note_file)
        self._labels = LABELS[recording.vault.notes.label_language]
        self._shows_draft = file.properties().get("status") != "done"
        self._count, self._encoder = speakers.count, voice_encoder(speakers, recording)
        self._speakers = SpeakerLabeller(self._encoder, self._labels["speaker"])
        self._labelled = LabelledPhrases([], {})
        self._replacements: list[Change] = []
        self._trace_ids: list[str] = []
        self._warnings: list[str] = []
        self._done_s = self._next_write = 0.0
        self._report(decoding.media.duration_s)

    def merge(self, part: Chunk, result: Recognised) -> None:
        # Voices are sampled here, because a chunk's audio is gone once it has been merged.
        script = self._settings.chinese_script
        phrases = [in_request(phrase_in_script(p, script), part.start_s) for p in result.phrases]
        self._speakers.add(part, phrases)
        self._replacements += [change_in_script(c, script) for c in result.replacements]
        self._trace_ids += result.trace_ids
        self._warnings += warnings_of(result, self._recording)
        self._done_s = part.end_s
        self._report(self._decoding.media.duration_s)
        if self._shows_draft and (started := time.monotonic()) >= self._next_write:
            self._save_draft("transcribing")
            # Each write is of the whole draft, so a long one is written less often.
            self._next_write = started + 30 * (time.monotonic() - started)

    def find_speakers(self) -> int:
        """Group the voices of all chunks into speakers. Returns how many voices were told apart."""
        self._labelled = self._speakers.labelled(self._count)
        found = len(self._labelled.voices)
        if found and self._count not in (0, found):
            report(
                f"{self._recording.path}: {self._count} speakers were asked for, but its voices "
                f"sound like {found}."
            )
        return found

    def assemble(self, text: Recording | None = None) -> RawTranscript:
        """The whole transcript, with known voices named and the user's earlier changes kept.

        A platform's `text` of the meeting names the speakers.
        """
        self._recording.require_unchanged()
        if self._warnings and not self._speakers.phrases:
            self.checkpoints.clear()
            raise EchoNotesError(
                f"{self._settings.provider} gave no words for its speech. Try again, or another "
                "model."
            )
        phrases, voices = self._labelled
        known = known_voices(voices, self._encoder.id) if self._encoder else {}
        heard = self._with_provenance(phrases).model_copy(update={"damage": self._decoding.damage})
        self._done_s = self._decoding.duration_s
        self._report(self._done_s)
        heard = with_names_from(text, heard) if text else heard
        return with_users_changes(self._file, heard, known, may_merge=not self._count)

    def show_failure(self, error: EchoNotesError) -> None:
        if self._shows_draft and self._speakers.phrases:
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                self._save_draft("interrupted", str(error))

    def _save_draft(self, label: str, error: str = "") -> None:
        notice = self._labels[label].format(done=clock(self._done_s))
        self._file.save_draft(
            self._recording, self._with_provenance(self._speakers.phrases), notice, error
        )

    def _report(self, total_s: float | None) -> None:
        report(f"Transcribing {self._recording.name}", self._done_s, total_s)

    def _with_provenance(self, phrases: list[Phrase]) -> RawTranscript:
        return RawTranscript(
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
