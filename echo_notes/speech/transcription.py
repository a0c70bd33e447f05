"""The transcription stage: reuse a finished transcript, or import or recognise a new one."""

from typing import NamedTuple

from echo_notes.audio.formats import is_subtitles
from echo_notes.checkpoints import CachedTask, Checkpoints
from echo_notes.errors import EchoNotesError, about
from echo_notes.home import lock
from echo_notes.outbound import Gate
from echo_notes.outcome import Work
from echo_notes.progress import holding, report
from echo_notes.settings import TranscriptionSettings
from echo_notes.speech.aids import NO_AIDS, Aids
from echo_notes.speech.corrections import with_users_changes
from echo_notes.speech.subtitles import parse_subtitles
from echo_notes.text import fingerprint
from echo_notes.transcript import assemble
from echo_notes.vault.dates import recorded_at
from echo_notes.vault.placement import follow_move, is_finished, locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import Heard, TranscriptFile
from echo_notes.vault.writer import read_text

SUBTITLE_PROVIDER = "subtitles"


class Transcribed(NamedTuple):
    transcript: TranscriptFile
    work: Work
    damage: str | None

    def require_whole(self) -> None:
        """What could be read of a damaged file is kept, but the run is no success."""
        if self.damage:
            raise EchoNotesError(
                f"{self.transcript.recording_path()}: {self.damage} What could be read is in "
                f"{self.transcript.path}. If you have a whole copy, put it in its place."
            )


def transcribe(
    recording: Recording,
    settings: TranscriptionSettings,
    force: bool,
    task: CachedTask,
    gate: Gate,
    aids: Aids = NO_AIDS,
) -> Transcribed:
    """Two commands on one recording take turns here, and the second finds the work done."""
    # Namesakes such as a.mp4 and a.vtt compete for one transcript path, so they take turns too.
    place = fingerprint(recording.vault.id, recording.transcript_paths()[0])
    with (
        about(recording.path),
        holding(lock(f"recording-{recording.id}"), "another command on this recording"),
        holding(lock(f"place-{place}"), "another command on this transcript"),
    ):
        recording.vault.forget_files()
        transcript = locate_transcript(recording)
        follow_move(transcript, recording)
        if not force and is_finished(transcript, recording):
            heard = transcript.heard()
            if not _has_other_language(heard, settings):
                _mention_other_model(transcript, settings)
                checkpoints = Checkpoints(recording.id, "transcription")
                checkpoints.clear_if_spent(lambda: transcript.heard_file.stat().st_mtime)
                return Transcribed(transcript, "reused", heard.damage if heard else None)
        transcript.require_replaceable()
        if is_subtitles(recording.path):
            heard = with_users_changes(transcript, _import_subtitles(recording), {})
            transcript.save(recording, heard)
        else:
            from echo_notes.speech.pipeline import recognise_into

            heard = recognise_into(transcript, recording, settings, task, gate, aids)
        return Transcribed(transcript, "written", heard.damage)


def _import_subtitles(recording: Recording) -> Heard:
    phrases = parse_subtitles(read_text(recording.file))
    duration_s = max((phrase.words[-1].end_s for phrase in phrases), default=0.0)
    date = recorded_at(recording.file, {}, recording.note_file)
    return Heard(
        audio_sha256=recording.sha256,
        provider=SUBTITLE_PROVIDER,
        model=recording.path.rpartition(".")[2].lower(),
        transcript=assemble(recording.id, phrases, duration_s, date),
    )


def _has_other_language(heard: Heard | None, settings: TranscriptionSettings) -> bool:
    """A language that is fixed now, and that the transcript was not made in, calls for a redo."""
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
    if provider != SUBTITLE_PROVIDER and (provider, model) != (
        settings.provider,
        settings.model_name,
    ):
        report(
            f"{transcript.path} was made by {provider} {model} and is kept. "
            f"Add --force to redo it with {settings.provider} {settings.model_name}."
        )
