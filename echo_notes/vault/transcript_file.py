"""A `.transcript.md` note, and the `.transcript.json` beside it with the recogniser's output."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.files import delete_file
from echo_notes.core.progress import report
from echo_notes.core.stored import DamagedError, read_stored
from echo_notes.core.strings import fingerprint
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import keep_revision, read_text, update, write_text
from echo_notes.vault.blocks import escape, unescape
from echo_notes.vault.chat import CHAT_BLOCK, Message, read_messages, with_chat
from echo_notes.vault.dates import find_date
from echo_notes.vault.finding import (
    ANALYSIS_SUFFIX,
    DIGEST_SUFFIX,
    RAW_SUFFIX,
    TRANSCRIPT_SUFFIX,
    base_of,
    frontmatter_of,
    title_of,
)
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, resolve
from echo_notes.vault.live_updates import LiveUpdate
from echo_notes.vault.privacy import is_any_private
from echo_notes.vault.properties import read_properties
from echo_notes.vault.recording import Recording, begins_with, recordings_with
from echo_notes.vault.transcript_format import (
    SPEECH_BLOCKS,
    RawTranscript,
    is_legacy,
    is_transcript,
    is_unfinished,
    recording_ids_in,
    shown_title,
    spoken_part,
    without_sources,
)
from echo_notes.vault.transcript_writer import raw_json, write_note
from echo_notes.vault.turns import TITLE, parse_turns


@dataclass(frozen=True)
class TranscriptFile:
    vault: Vault
    path: str

    @property
    def file(self) -> Path:
        return self.vault.path(self.path)

    @property
    def name(self) -> str:
        """That of its file, without the suffix."""
        return title_of(self.path)

    @property
    def title(self) -> str:
        """The meeting's title, or else the file's name."""
        return display_name(self.vault, self.path)

    @property
    def raw_file(self) -> Path:
        return self.vault.path(base_of(self.path) + RAW_SUFFIX)

    @property
    def analysis_file(self) -> Path:
        return self.vault.path(base_of(self.path) + ANALYSIS_SUFFIX)

    @property
    def digest_file(self) -> Path:
        return self.vault.path(base_of(self.path) + DIGEST_SUFFIX)

    def properties(self) -> dict[str, Any]:
        with about(self.file):
            return read_properties(read_text(self.file)) if self.file.exists() else {}

    def recording_path(self) -> str:
        """Return the recording's current path, or else its last known one."""
        return self.find_recording() or self.former_recording_path()

    def former_recording_path(self) -> str:
        """Return the recording's path at the last `process`."""
        return str(self.properties().get("source_audio_path", ""))

    def recording_ids(self) -> list[str]:
        return recording_ids_in(self.properties())

    def source_note(self) -> str | None:
        """The note that it was made from, if that can still be found."""
        return self.linked("source_note")

    def find_recording(self) -> str | None:
        """Find the recording by its stored path, the link that Obsidian updates, or its content."""
        own = self.properties()
        size, there = str(own.get("source_audio_size", "")), []
        for place in self.former_recording_path, lambda: self.linked("source_audio") or "":
            with suppress(EchoNotesError, OSError):
                if (file := self.vault.path(path := place())).is_file():
                    if str(file.stat().st_size) == size:
                        return path
                    there.append(path)
        recording_id = str(own.get("echo_recording_id", ""))
        moved = recordings_with(self.vault, recording_id, int(size)) if size.isdecimal() else []
        return next(iter([*moved, *there]), None)

    def shown_speech(self, notices: bool = True) -> str:
        """The Markdown of the turns without their title, also while they are unfinished."""
        with about(self.file):
            above, *below = TITLE.split(without_sources(spoken_part(read_text(self.file))), 1)
        return "".join([above if notices or not below else "", *below])

    def warnings(self) -> list[str]:
        """List the warnings that the note still shows."""
        above = TITLE.split(spoken_part(read_text(self.file)), 1)[0]
        return [unescape(text) for text in re.findall(r"(?m)^> \[!warning\] (.+)", above)]

    def companions(self) -> list[str]:
        """The platform's transcript and chat that belong to it, if they can still be found."""
        return [path for role in ("transcript", "chat") if (path := self.linked(f"source_{role}"))]

    def linked(self, key: str) -> str | None:
        """The file that a property links to."""
        for link in find_links(str(self.properties().get(key, ""))):
            with suppress(EchoNotesError):
                return resolve(self.vault, link.target, self.path)
        return None

    def is_private(self) -> bool:
        """Whether it, or a note that it or its recording belongs to, is flagged private."""
        paths = self.path, self.recording_path(), self.source_note() or "", *self.companions()
        return is_any_private(self.vault, *paths)

    def covers_start_of(self, recording: Path, known_hash: str) -> bool:
        """Say whether the audio that it was made from, which had this hash, starts that file."""
        size = str(self.properties().get("source_audio_size", ""))
        return size.isdecimal() and begins_with(recording, int(size), known_hash)

    def is_cut_off(self, raw: RawTranscript) -> bool:
        """Say whether this was recognised in the first bytes of what is now a longer recording."""
        path = self.find_recording()
        return path is not None and self.covers_start_of(self.vault.path(path), raw.audio_sha256)

    def is_legacy(self) -> bool:
        with about(self.file):
            return is_legacy(read_text(self.file))

    def raw(self) -> RawTranscript | None:
        next_step = "Restore it, or remove it to go on with times rounded to the second."
        return read_stored(self.raw_file, RawTranscript, next_step)

    def read(self) -> Transcript:
        """The transcript as the user has edited it."""
        with about(self.file):
            text = read_text(self.file)
            properties, body = read_properties(text), spoken_part(text)
            if not is_transcript(self.path, properties):
                raise UsageError(
                    f"Not a transcript. Give a {TRANSCRIPT_SUFFIX} file, or run "
                    "`echo-notes process` on the recording first."
                )
            if is_unfinished(properties):
                raise EchoNotesError(
                    "This transcript is unfinished. Run `echo-notes process` on its recording."
                )
            if not body.strip():
                raise EchoNotesError(
                    "It holds no transcript. Restore it, or run `echo-notes process --force` on "
                    "its recording."
                )
        recording_id = str(properties.get("echo_recording_id", ""))
        raw = self.raw()
        if raw and raw.transcript.recording_id == recording_id:
            transcript = raw.transcript
        else:
            transcript = Transcript(recording_id=recording_id or fingerprint(self.path))
        clues = (properties.get("recorded_at"), self.name, properties.get("transcribed_at"))
        dates = (find_date(str(clue)) for clue in clues if clue)
        recorded_at = next(filter(None, dates), transcript.recorded_at)
        return parse_turns(body, transcript).model_copy(update={"recorded_at": recorded_at})

    def chat(self) -> list[Message]:
        with about(self.file):
            return list(read_messages(CHAT_BLOCK.read(read_text(self.file)) or ""))

    def read_with_chat(self) -> Transcript:
        """All that minutes and memory may cite."""
        return with_chat(self.read(), self.chat())

    def save(
        self, recording: Recording, raw: RawTranscript, live: LiveUpdate | None = None
    ) -> None:
        """Write the finished transcript. Its times go first, so that `done` implies both."""
        self.require_replaceable()
        write_text(self.raw_file, raw_json(raw))
        warnings = filter(None, [raw.damage, *raw.warnings])
        notices = [f"> [!warning] {warning}" for warning in warnings]
        write_note(self.path, recording, raw, "done", notices, live=live)

    def save_draft(
        self,
        recording: Recording,
        raw: RawTranscript,
        notice: str,
        error: str = "",
        live: LiveUpdate | None = None,
    ) -> None:
        labels = LABELS[self.vault.notes.label_language]
        notices = [f"> {notice}", *([labels["error"], escape(error)] if error else [])]
        write_note(
            self.path,
            recording,
            raw,
            "failed" if error else "transcribing",
            notices,
            error,
            live,
        )

    def edit_turns(self, change: Callable[[str], str]) -> None:
        """Change the turns' Markdown as the user could by hand."""

        def edited(text: str) -> str:
            for block in SPEECH_BLOCKS:
                if (body := block.read(text)) is not None:
                    return block.write(text, change(body))
            raise EchoNotesError("It is in an old format. Run `echo-notes process` on its audio.")

        update(self.file, edited, create=False)

    def require_replaceable(self) -> None:
        """Refuse broken markers and newer formats, and set damaged times aside."""
        if self.file.exists():
            self.is_legacy()
        try:
            self.raw()
        except DamagedError:
            report(f"{self.raw_file} was damaged; kept as {keep_revision(self.raw_file).name}.")
            delete_file(self.raw_file)


def display_name(vault: Vault, path: str) -> str:
    """A meeting's title, or the name of any other note."""
    with suppress(EchoNotesError):
        head = read_properties(frontmatter_of(vault, path).decode(errors="ignore") + "\n")
        if is_transcript(path, head):
            return shown_title(path, head)
    return title_of(path)
