"""Finds the audio, the transcript and the chat that belong with a file, and checks that they do."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from echo_notes.audio.formats import is_document, is_media, is_text, is_video
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import warn
from echo_notes.core.transcript import Word
from echo_notes.speech.export import is_export
from echo_notes.speech.imports.alignment import Fit, fit_of
from echo_notes.speech.imports.chat import Chat
from echo_notes.speech.imports.reading import UnsupportedError, read_export, read_imported
from echo_notes.vault.companions import meeting_with, meetings_with, namesakes, several_meetings
from echo_notes.vault.forgotten import is_forgotten
from echo_notes.vault.platform_names import is_from_zoom
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import IMPORT_PROVIDER, is_unfinished

_MOST_TRIED = 3
_OVERHANG_S = 10


class MeetingFiles(NamedTuple):
    recording: Recording
    """The audio, if there is any."""
    text: Recording | None = None
    """A platform's transcript of that audio."""
    fit: Fit = "words"
    chat: Recording | None = None


def gather(given: Recording, named: Sequence[str], language: str, redo: bool) -> MeetingFiles:
    """Find the files of `given`'s meeting: those that the user `named`, or else its namesakes.

    With `redo`, the transcript that the audio is paired with already counts too.
    """
    pairing = _Pairing(given, named, language)
    found = pairing.with_audio(given, redo) if is_text(given.path) else pairing.with_text(redo)
    return found._replace(chat=pairing.chat_of(found.recording))


def ranking(text: Recording) -> tuple[bool, bool, bool, int]:
    """Sorts the exports of one meeting, the best first: with names, with times, in cues, newest."""
    read = read_imported(text.file)
    is_named = any(phrase.speaker for phrase in read.phrases)
    return not is_named, not read.is_timed, is_document(text.path), -text.mtime_ms


class _Pairing:
    def __init__(self, given: Recording, named: Sequence[str], language: str) -> None:
        self._vault, self._given, self._language = given.vault, given, language
        self._samples, self._named = cache(self._take_samples), named
        self._texts, self._chats = list[Recording](), list[Recording]()
        self._take(named)
        self._is_named = len(named) > len(self._chats)
        """Whether the user has named its audio or transcript, and not only its chat."""
        self._others = list(named) if self._is_named else namesakes(given.vault, given.path)
        self._take([path for path in self._others if path not in named])

    def _take(self, paths: Sequence[str]) -> None:
        for path in filter(is_text, paths):
            try:
                is_chat = isinstance(read_export(self._vault.path(path)), Chat)
            except (EchoNotesError, OSError) as error:
                if not isinstance(error, UnsupportedError):
                    warn(f"{path} is left out of this meeting. {explain(error)}")
                continue
            own = Recording.read(self._vault, path, self._given.note)
            is_unwanted = is_forgotten(self._vault, own.id) or is_export(self._vault, path)
            if path in self._named or not is_unwanted:
                (self._chats if is_chat else self._texts).append(own)

    def with_text(self, redo: bool) -> MeetingFiles:
        audio = self._given
        if not (self._texts or redo):
            return MeetingFiles(audio)
        meeting = meeting_with(self._vault, audio.id)
        paired = meeting and meeting.linked("source_transcript")
        if paired and not self._is_named:
            texts = [Recording.read(self._vault, paired, audio.note)] if redo else []
        else:
            texts = sorted(self._texts, key=ranking)
        tried = (self._paired(audio, text) for text in texts[:_MOST_TRIED])
        return next(filter(None, tried), MeetingFiles(audio))

    def with_audio(self, text: Recording, redo: bool) -> MeetingFiles:
        meeting = meeting_with(self._vault, text.id)
        if meeting and (path := meeting.find_recording()) and not is_text(path):
            audio = Recording.read(self._vault, path, text.note)
            return (redo and self._paired(audio, text)) or MeetingFiles(audio)
        paths = sorted(filter(is_media, self._others), key=is_video)
        audios = (Recording.read(self._vault, path, text.note) for path in paths[:_MOST_TRIED])
        known = (own for own in audios if not is_forgotten(self._vault, own.id))
        return next(filter(None, (self._paired(own, text) for own in known)), MeetingFiles(text))

    def chat_of(self, recording: Recording) -> Recording | None:
        """Weekly exports share their names, so a namesake counts only if no other wants it."""
        meeting = meeting_with(self._vault, recording.id)
        claimed = {chat.path: meeting_with(self._vault, chat.id) for chat in self._chats}
        free = [chat for chat in self._chats if not claimed[chat.path]]
        own = [chat for chat in self._chats if meeting and claimed[chat.path] == meeting]
        if found := [chat for chat in free if chat.path in self._named] or own:
            return found[0]
        if not free:
            return None
        rivals = (own for own in meetings_with(self._vault, self._others) if own != meeting)
        is_of_one = is_from_zoom(recording.path)  # its name or folder holds the time
        if is_of_one or (len(free) == 1 and all(own.linked("source_chat") for own in rivals)):
            return max(free, key=lambda chat: chat.mtime_ms)
        warn(several_meetings(free[0].path))
        return None

    def _paired(self, audio: Recording, text: Recording) -> MeetingFiles | None:
        meetings = meeting_with(self._vault, audio.id), meeting_with(self._vault, text.id)
        is_apart = meetings[1] and meetings[0] != meetings[1]
        if is_apart and meetings[1] and (meetings[0] or not is_text(meetings[1].recording_path())):
            if self._is_named:
                raise EchoNotesError(
                    f"{audio.name} and {text.name} are two meetings already. Forget one of "
                    "them, and add its file to the other."
                )
            return None
        if fit := self._fit(audio, text, meetings[0]):
            return MeetingFiles(audio, text, fit)
        if self._is_named:
            warn(f"{text.name} does not say what is heard in {audio.name}. They are paired anyway.")
            return MeetingFiles(
                audio, text, "times" if read_imported(text.file).is_timed else "words"
            )
        warn(f"{text.name} does not say what is heard in {audio.name}, so they are kept apart.")
        return None

    def _fit(self, audio: Recording, text: Recording, meeting: TranscriptFile | None) -> Fit | None:
        from echo_notes.speech.imports.listening import duration_of

        read = read_imported(text.file)
        fit = fit_of(read, self._samples(audio, meeting))
        end_s = max(phrase.words[-1].start_s for phrase in read.phrases)
        if fit and read.is_timed and end_s > duration_of(audio.file) + _OVERHANG_S:
            warn(f"{text.name} goes on after the end of {audio.name}, which may be cut short.")
        return fit

    def _take_samples(
        self, audio: Recording, meeting: TranscriptFile | None
    ) -> list[Sequence[Word]]:
        from echo_notes.speech.imports.listening import listen, samples_of

        raw = meeting.raw() if meeting and not is_unfinished(meeting.properties()) else None
        if raw and raw.provider != IMPORT_PROVIDER:
            return samples_of(raw.transcript)
        return listen(audio.file, self._language)
