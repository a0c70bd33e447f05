"""The transcription stage: reuse a finished transcript, or import or recognise a new one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from echo_notes.audio.formats import is_text
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError, about, explain
from echo_notes.core.locks import holding, lock
from echo_notes.core.outcome import Work
from echo_notes.core.progress import report
from echo_notes.core.settings import Settings, TranscriptionSettings
from echo_notes.core.strings import fingerprint
from echo_notes.models.gate import Gate
from echo_notes.speech.corrections import with_users_changes
from echo_notes.speech.imports.pairing import MeetingFiles, gather
from echo_notes.speech.imports.transcript import add_chat, imported, with_names_from
from echo_notes.vault.companions import meeting_with, note_companion
from echo_notes.vault.placement import follow_move, is_finished, locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import IMPORT_PROVIDER, RawTranscript

if TYPE_CHECKING:
    from echo_notes.speech.chunks import RecordingPlan

Terms = Callable[[], Mapping[str, str]]
"""Gives each glossary term with its source. It reads the whole vault, so it is called late."""


class Transcription:
    """One recording on its way to a transcript. Only audio without a current one has `chunks`."""

    def __init__(
        self, given: Recording, files: MeetingFiles, file: TranscriptFile, work: Work
    ) -> None:
        self.given, self.files, self.file, self.work = given, files, file, work
        self.chunks: RecordingPlan | None = None
        self.imported: RawTranscript | None = None
        """The transcript, if it needs no recogniser."""
        self.damage: str | None = None
        """What is wrong with a file of which only a part could be read."""
        self.is_saved = work == "reused"

    def find_speakers(self) -> int:
        return self.chunks.find_speakers() if self.chunks else 0

    def assemble(self) -> None:
        """Save the transcript in the vault, unless the one there is reused, and add the chat."""
        recording, text, _, chat = self.files
        if not self.is_saved:
            heard = self.chunks.assemble(text) if self.chunks else self.imported
            assert heard
            self.file.save(recording, _with_chosen_date(self.file, heard))
            self.is_saved, self.damage = True, heard.damage
            Checkpoints(recording.id, "transcription").clear()
        if text:
            note_companion(self.file, "transcript", text)
        if chat:
            add_chat(self.file, chat)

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
    terms: Terms = dict,
    companions: Sequence[str] = (),
) -> Iterator[Transcription]:
    """Decide what a recording needs, and keep other commands off it meanwhile.

    `companions` are files that the user has said are of the same meeting.
    """
    given, speech = recording, settings.transcription
    with about(given.path):
        given.vault.clear_listing()
        recording, text, fit, _ = files = gather(given, companions, speech.language, force)
    # Namesakes such as a.mp4 and a.vtt compete for one transcript path, so they take turns too.
    place = fingerprint(recording.vault.id, recording.transcript_paths()[0])
    with (
        about(recording.path),
        holding(lock(f"recording-{recording.id}"), "another command on this recording"),
        holding(lock(f"place-{place}"), "another command on this transcript"),
    ):
        recording.vault.clear_listing()
        file = _transcript_of(files)
        if not force and (reused := _reuse(given, files, file, speech)):
            yield reused
            return
        file.require_replaceable()
        plan, former = Transcription(given, files, file, "written"), file.raw()
        was_heard = former and former.provider != IMPORT_PROVIDER and is_finished(file, recording)
        is_usable = text and fit == "times" and speech.prefer_imported and not was_heard
        if is_usable or is_text(recording.path):
            own = (term for term, source in terms().items() if source == "glossary")
            plan.imported = with_users_changes(
                file, imported(recording, text or recording, own), {}
            )
        elif text and former and was_heard and not force:
            plan.imported = with_users_changes(file, with_names_from(text, former), {})
        else:
            from echo_notes.speech.chunks import RecordingPlan

            plan.chunks = RecordingPlan(file, recording, speech, settings.speakers, gate, terms())
        try:
            yield plan
        except Exception as error:
            if plan.chunks and not plan.is_saved:
                plan.chunks.show_failure(explain(error))
            raise


def _transcript_of(files: MeetingFiles) -> TranscriptFile:
    """Find the meeting's transcript. Audio that comes later takes over that of its text."""
    recording = files.recording
    file = locate_transcript(recording)
    if not is_finished(file, recording) and (
        first := files.text or (is_text(recording.path) and recording)
    ):
        file = meeting_with(recording.vault, first.id) or file
        if (
            file.recording_ids()[:1] not in ([], [recording.id])
            and first.id in file.recording_ids()
        ):
            return file
    follow_move(file, recording)
    return file


def _reuse(
    given: Recording, files: MeetingFiles, file: TranscriptFile, settings: TranscriptionSettings
) -> Transcription | None:
    recording, text = files[:2]
    # The text of a meeting whose audio has since been deleted.
    is_companion = is_text(recording.path) and recording.id in file.recording_ids()[1:]
    if not (is_companion or is_finished(file, recording)):
        return None
    if _has_other_language(heard := file.raw(), settings):
        return None
    if text and heard and not heard.text_sha256:
        return None
    if (
        text
        and text.id not in file.recording_ids()
        and not (heard and heard.text_sha256 == text.sha256)
    ):
        report(f"{file.path} is kept as it is. Add --force to redo it with {text.name}.")
    _mention_other_model(file, settings)
    checkpoints = Checkpoints(recording.id, "transcription")
    checkpoints.clear_if_spent(lambda: file.raw_file.stat().st_mtime)
    reused = Transcription(given, files, file, "reused")
    reused.damage = heard.damage if heard else None
    return reused


def _with_chosen_date(file: TranscriptFile, heard: RawTranscript) -> RawTranscript:
    """Keep a date that the user gave a transcript before its audio came."""
    with suppress(EchoNotesError, OSError):
        former, date = file.raw(), file.read().recorded_at
        if (
            former
            and former.audio_sha256 == heard.text_sha256
            and date != former.transcript.recorded_at
        ):
            dated = heard.transcript.model_copy(update={"recorded_at": date})
            return heard.model_copy(update={"transcript": dated})
    return heard


def _has_other_language(heard: RawTranscript | None, settings: TranscriptionSettings) -> bool:
    """Tell whether the settings now fix a language that the transcript was not made in."""
    if (
        not heard
        or heard.provider == IMPORT_PROVIDER
        or settings.language in ("auto", heard.language)
    ):
        return False
    return any(u.language not in (None, settings.language) for u in heard.transcript.utterances)


def _mention_other_model(transcript: TranscriptFile, settings: TranscriptionSettings) -> None:
    properties = transcript.properties()
    provider, model = properties.get("provider"), properties.get("model")
    is_current = (provider, model) == (settings.provider, settings.model_name)
    if provider != IMPORT_PROVIDER and not is_current:
        report(
            f"{transcript.path} was made by {provider} {model} and is kept. "
            f"Add --force to redo it with {settings.provider} {settings.model_name}."
        )
