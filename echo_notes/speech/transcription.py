"""The transcription stage: reuse a finished transcript, or import or recognise a new one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from echo_notes.audio.formats import is_subtitles
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError, about, explain
from echo_notes.core.locks import holding, lock
from echo_notes.core.outcome import Work
from echo_notes.core.progress import report
from echo_notes.core.settings import Settings, TranscriptionSettings
from echo_notes.core.strings import fingerprint
from echo_notes.core.transcript import assemble
from echo_notes.core.writer import read_text
from echo_notes.models.gate import Gate
from echo_notes.speech.corrections import with_users_changes
from echo_notes.speech.subtitles import parse_subtitles
from echo_notes.vault.dates import recorded_at
from echo_notes.vault.placement import follow_move, is_finished, locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import RawTranscript

if TYPE_CHECKING:
    from echo_notes.speech.chunks import RecordingPlan

SUBTITLE_PROVIDER = "subtitles"


class Transcription:
    """One recording on its way to a transcript. Only audio without a current one has `chunks`."""

    def __init__(self, recording: Recording, file: TranscriptFile, work: Work) -> None:
        self.recording, self.file, self.work = recording, file, work
        self.chunks: RecordingPlan | None = None
        self.damage: str | None = None
        """What is wrong with a file of which only a part could be read."""
        self.is_saved = work == "reused"

    def find_speakers(self) -> int:
        return self.chunks.find_speakers() if self.chunks else 0

    def assemble(self) -> None:
        """Save the transcript in the vault, unless the one there is reused."""
        if self.is_saved:
            return
        if self.chunks:
            heard = self.chunks.assemble()
        else:
            heard = with_users_changes(self.file, _import_subtitles(self.recording), {})
        self.file.save(self.recording, heard)
        self.is_saved, self.damage = True, heard.damage
        Checkpoints(self.recording.id, "transcription").clear()

    def damage_error(self) -> EchoNotesError:
        return EchoNotesError(
            f"{self.file.recording_path()}: {self.damage} What could be read is in "
            f"{self.file.path}. If you have a whole copy, put it in its place."
        )


@contextmanager
def plan_transcription(
    recording: Recording,
    settings: Settings,
    gate: Gate,
    force: bool = False,
    terms: Callable[[], Iterable[str]] = tuple,
) -> Iterator[Transcription]:
    """Decide what a recording needs, and keep other commands off it meanwhile.

    `terms` gives the glossary. It reads the whole vault, so it is called only for recognition.
    """
    # Namesakes such as a.mp4 and a.vtt compete for one transcript path, so they take turns too.
    place = fingerprint(recording.vault.id, recording.transcript_paths()[0])
    with (
        about(recording.path),
        holding(lock(f"recording-{recording.id}"), "another command on this recording"),
        holding(lock(f"place-{place}"), "another command on this transcript"),
    ):
        recording.vault.clear_listing()
        file = locate_transcript(recording)
        follow_move(file, recording)
        if not force and (reused := _reuse(recording, file, settings.transcription)):
            yield reused
            return
        file.require_replaceable()
        plan = Transcription(recording, file, "written")
        if not is_subtitles(recording.path):
            from echo_notes.speech.chunks import RecordingPlan

            speech, speakers = settings.transcription, settings.speakers
            plan.chunks = RecordingPlan(file, recording, speech, speakers, gate, terms())
        try:
            yield plan
        except Exception as error:
            if plan.chunks and not plan.is_saved:
                plan.chunks.show_failure(explain(error))
            raise


def _reuse(
    recording: Recording, file: TranscriptFile, settings: TranscriptionSettings
) -> Transcription | None:
    if not is_finished(file, recording) or _has_other_language(heard := file.raw(), settings):
        return None
    _mention_other_model(file, settings)
    checkpoints = Checkpoints(recording.id, "transcription")
    checkpoints.clear_if_spent(lambda: file.raw_file.stat().st_mtime)
    reused = Transcription(recording, file, "reused")
    reused.damage = heard.damage if heard else None
    return reused


def _import_subtitles(recording: Recording) -> RawTranscript:
    phrases = parse_subtitles(read_text(recording.file))
    duration_s = max((phrase.words[-1].end_s for phrase in phrases), default=0.0)
    date = recorded_at(recording.file, {}, recording.note_file)
    return RawTranscript(
        audio_sha256=recording.sha256,
        provider=SUBTITLE_PROVIDER,
        model=recording.path.rpartition(".")[2].lower(),
        transcript=assemble(recording.id, phrases, duration_s, date),
    )


def _has_other_language(heard: RawTranscript | None, settings: TranscriptionSettings) -> bool:
    """Tell whether the settings now fix a language that the transcript was not made in."""
    if (
        not heard
        or heard.provider == SUBTITLE_PROVIDER
        or settings.language in ("auto", heard.language)
    ):
        return False
    return any(u.language not in (None, settings.language) for u in heard.transcript.utterances)


def _mention_other_model(transcript: TranscriptFile, settings: TranscriptionSettings) -> None:
    properties = transcript.properties()
    provider, model = properties.get("provider"), properties.get("model")
    is_current = (provider, model) == (settings.provider, settings.model_name)
    if provider != SUBTITLE_PROVIDER and not is_current:
        report(
            f"{transcript.path} was made by {provider} {model} and is kept. "
            f"Add --force to redo it with {settings.provider} {settings.model_name}."
        )
