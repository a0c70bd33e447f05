"""What the home folder knows of a live recording, in `live/<name>/`, until its job is done."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.locks import is_held, lock
from echo_notes.core.outcome import Outcome
from echo_notes.core.settings import Overrides, Script
from echo_notes.core.stored import DamagedError, Stored, read_stored, write_stored
from echo_notes.core.transcript import Change, Phrase
from echo_notes.recording.process import ProcessState

MICROPHONE_LOCK = "microphone"

State = Literal["recording", "paused", "finishing", "done", "failed"]


class Segment(BaseModel, frozen=True):
    """All that was said on one side between two moments. Side 1 is the system audio."""

    side: int
    start_s: float
    end_s: float
    phrases: tuple[Phrase, ...] = ()
    replacements: tuple[Change, ...] = ()
    """Glossary terms that stand in `phrases`."""
    word_before: str | None = None
    """The last word before it on this side, with the punctuation that it gets from what follows."""


class Status(Stored):
    state: State = "recording"
    pid: int
    elapsed_s: float = 0
    level_db: float | None = None
    system_level_db: float | None = None
    recogniser: Literal["starting", "listening", "reconnecting", "failed", "finished"] = "starting"
    recogniser_error: str | None = None
    confirmed_s: float = 0
    guesses: dict[int, str] = {}
    """Provisional text, by side."""
    warnings: list[str] = []
    outcome: Outcome | None = None


class Session(ProcessState):
    """One recording, with vault-relative paths. Only the process that holds `owner` changes it."""

    PARENT, FILE = "live", "session.json"
    IF_DAMAGED = "Remove its folder, and run `echo-notes process` on the recording."

    name: str
    vault: str
    audio: str
    transcript: str = ""
    note: str | None = None
    source: str | None = None
    """A file that is played as the microphone."""
    settings: Overrides = {}
    consent: bool = False
    """The user has agreed to the uploads of its job."""
    meeting: str | None = None
    """The meeting that it is the recording of. Its job is then `finish_meeting`."""
    provider: str
    model: str
    language: str
    script: Script = "simplified"
    sides: int
    recorded_at: str
    placeholder: str
    """Stands for the audio's hash while the file grows."""
    inode: int = 0
    recording_id: str = ""
    """Set once the audio is closed and seekable."""
    duration_s: float = 0
    trace_ids: list[str] = []
    failure: str | None = None
    """Why the recogniser gave up."""

    @property
    def folder(self) -> Path:
        return self.folder_of(self.name)

    @property
    def unfinished(self) -> Path:
        """A marker that exists until a flow run takes the job. With no owner, it means a crash."""
        return self.folder / "unfinished"

    @property
    def journal(self) -> Path:
        """The file of confirmed speech, which exists until the transcript is finished."""
        return self.folder / "steps.jsonl"

    def status(self) -> Status | None:
        return read_stored(self.folder / "status.json", Status, self.IF_DAMAGED)

    def show(self, status: Status) -> None:
        write_stored(self.folder / "status.json", status)

    def segments(self) -> list[Segment]:
        # What follows the last newline was cut off by a crash, before it was shown anywhere.
        lines = self.journal.read_bytes().split(b"\n")[:-1] if self.journal.exists() else []
        try:
            return [Segment.model_validate_json(line) for line in lines]
        except ValidationError:
            raise DamagedError(f"{self.journal}: This file is damaged. {self.IF_DAMAGED}") from None


def recording_now() -> Session | None:
    if not is_held(lock(MICROPHONE_LOCK)):
        return None
    unclosed = (s for s in reversed(Session.read_all()) if not s.recording_id)
    return next((s for s in unclosed if s.unfinished.exists() and s.is_alive), None)


def require_closed(vault_id: str, audio: str) -> None:
    for session in Session.read_all():
        is_open = not session.recording_id and session.is_alive
        if is_open and (session.vault, session.audio) == (vault_id, audio):
            raise EchoNotesError(
                f"{audio}: Still being recorded. Run `echo-notes live stop` first."
            )
