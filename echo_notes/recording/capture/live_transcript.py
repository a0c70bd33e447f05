"""A live recording's transcript: its journal of confirmed speech, shown in the vault."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.files import delete_file
from echo_notes.core.strings import clock
from echo_notes.core.transcript import Change, Phrase, Transcript, assemble
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import read_text
from echo_notes.recording.capture.file_tracking import follow_links, follow_renames, link_both
from echo_notes.recording.capture.session import Segment, Session
from echo_notes.recording.capture.webm import make_seekable
from echo_notes.speech.chinese import change_in_script, phrase_in_script, text_in_script
from echo_notes.vault.blocks import escape
from echo_notes.vault.finding import ID_LENGTH
from echo_notes.vault.folder import Vault
from echo_notes.vault.live_updates import LiveUpdate
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import RawTranscript, is_edited_transcript

_MIN_GAP_S = 0.3


class LiveTranscript:
    """The transcript file of a session, drawn from its journal."""

    def __init__(self, session: Session, vault: Vault) -> None:
        self.session, self.vault = session, vault
        self.labels = LABELS[vault.notes.label_language]
        self.segments = session.segments()
        self._saved = len(self.segments)
        journal = session.journal.read_bytes() if self.segments else b""
        self._saved_bytes = journal.rfind(b"\n") + 1
        self._latest: tuple[int, Transcript] | None = None
        self._sha256 = session.placeholder

    @property
    def file(self) -> TranscriptFile:
        return TranscriptFile(self.vault, self.session.transcript)

    def recording(self) -> Recording:
        session = self.session
        follow_renames(session, self.vault)
        if session.recording_id and self._sha256 == session.placeholder:
            self._sha256 = Recording.read(self.vault, session.audio).sha256
        status = self.vault.path(session.audio).stat()
        size, mtime_ms = status.st_size, status.st_mtime_ns // 10**6
        return Recording(self.vault, session.audio, self._sha256, size, mtime_ms, session.note)

    def is_edited(self) -> bool:
        follow_renames(self.session, self.vault)
        return self.file.file.exists() and is_edited_transcript(read_text(self.file.file))

    def gaps(self, side: int) -> list[tuple[float, float]]:
        """The spans of one side that no recogniser has answered for."""
        spans = sorted(
            (segment.start_s, segment.end_s) for segment in self.segments if segment.side == side
        )
        found, heard_s = [], 0.0
        for start_s, end_s in [*spans, (self.session.duration_s, 0)]:
            if start_s - heard_s > _MIN_GAP_S:
                found.append((heard_s, start_s))
            heard_s = max(heard_s, end_s)
        return found

    def keep(self) -> None:
        """Append new segments to the journal, over what a crash or a full disk left half done."""
        if len(self.segments) > self._saved:
            lines = "".join(
                f"{segment.model_dump_json()}\n" for segment in self.segments[self._saved :]
            )
            with self.session.journal.open("ab") as journal:
                journal.truncate(self._saved_bytes)
                journal.write(lines.encode())
                journal.flush()
                os.fsync(journal.fileno())
            self._saved, self._saved_bytes = len(self.segments), self.session.journal.stat().st_size

    def show(
        self, notices: Sequence[str], provisional: Iterable[str] = (), error: str = ""
    ) -> None:
        self.keep()
        lines = [
            f"> {escape(text_in_script(text, self.session.script))}"
            for text in provisional
            if text.strip()
        ]
        heading = f"> [!info] {self.labels['live_provisional']}"
        callout = "\n".join([heading, *lines]) if lines else ""
        notice = "\n> ".join(map(escape, notices))
        recording, growth = self.recording(), LiveUpdate(len(self.segments), self._after, callout)
        self.file.save_draft(recording, self.heard(), notice, error, growth)

    def finish(self, refined: RawTranscript | None = None) -> None:
        """Write the finished transcript, which from then on is the only copy of the words."""
        self.keep()
        recording = self.recording()
        growth = None if refined else LiveUpdate(len(self.segments), self._after)
        self.file.save(recording, refined or self.heard(), growth)
        delete_file(self.session.journal)

    def heard(
        self, segments: Sequence[Segment] | None = None, changes: Sequence[Change] = ()
    ) -> RawTranscript:
        """The recognition result for the journal, or for these segments and terms in its place."""
        session = self.session
        if segments is None:
            changes = [change for segment in self.segments for change in segment.replacements]
        transcript = (
            self._after(len(self.segments)) if segments is None else self._assemble(segments)
        )
        whole = {"recording_id": self._sha256[:ID_LENGTH], "duration_s": session.duration_s}
        return RawTranscript(
            audio_sha256=self._sha256,
            provider=session.provider,
            model=session.model,
            language=session.language,
            trace_ids=tuple(session.trace_ids),
            replacements=tuple(change_in_script(change, session.script) for change in changes),
            transcript=transcript.model_copy(update=whole),
        )

    def speaker_labels(self, segments: Sequence[Segment]) -> dict[str | None, str]:
        """The label that the page gives to each speaker of the last side."""
        labelling = SpeakerLabeller(self.session, self.vault.notes.label_language)
        return {
            given.speaker: shown.speaker
            for segment in segments
            for given, shown in zip(segment.phrases, labelling.phrases(segment), strict=True)
            if shown.speaker and segment.side == self.session.sides - 1
        }

    def _after(self, count: int) -> Transcript:
        if not self._latest or self._latest[0] != count:
            self._latest = count, self._assemble(self.segments[:count])
        return self._latest[1]

    def _assemble(self, segments: Sequence[Segment]) -> Transcript:
        # Laid out in order of arrival, so that a later segment never divides an earlier paragraph.
        labelling = SpeakerLabeller(self.session, self.vault.notes.label_language)
        phrases = (phrase for segment in segments for phrase in labelling.phrases(segment))
        made = assemble("", phrases, 0, self.session.recorded_at)
        in_order = sorted(made.utterances, key=lambda utterance: utterance.start_s)
        return made.model_copy(update={"utterances": tuple(in_order)})


class SpeakerLabeller:
    """Gives segments their speakers' labels and script, in order of arrival."""

    def __init__(self, session: Session, language: str) -> None:
        self._session, self._labels = session, LABELS[language]
        self._numbers: dict[str | None, int] = {}

    def phrases(self, segment: Segment) -> Iterator[Phrase]:
        is_call, script = self._session.sides == 2, self._session.script
        for phrase in segment.phrases:
            name = self._labels["you"] if is_call else None
            if segment.side or (phrase.speaker and not is_call):
                number = self._numbers.setdefault(phrase.speaker, len(self._numbers) + 1)
                name = self._labels["participant" if is_call else "speaker"].format(number=number)
            yield phrase_in_script(phrase, script).model_copy(update={"speaker": name})


def close_recording(session: Session, vault: Vault) -> None:
    """Make the audio seekable, and give the transcript its real id. The caller owns the session."""
    if session.recording_id:
        return
    follow_renames(session, vault)
    with about(session.audio):
        session.duration_s = make_seekable(vault.path(session.audio))
    session.recording_id = Recording.read(vault, session.audio).id
    with suppress(EchoNotesError, OSError):
        follow_links(session, vault)
    session.save()
    # The flow run writes both files again, and reports what stands in its way.
    with suppress(EchoNotesError, OSError):
        page = LiveTranscript(session, vault)
        elapsed = page.labels["live_recording"].format(elapsed=clock(session.duration_s))
        page.show([elapsed + page.labels["live_finishing"]])
        link_both(session, page.recording())
