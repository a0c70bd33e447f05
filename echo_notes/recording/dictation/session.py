"""What the home folder knows of a dictation, in `dictations/<name>/`, until its note is written."""

from datetime import datetime
from pathlib import Path

from echo_notes.core.settings import Overrides
from echo_notes.recording.dictation.entry import DictationResult
from echo_notes.recording.process import ProcessState


class Dictation(ProcessState):
    PARENT, FILE = "dictations", "dictation.json"
    IF_DAMAGED = "Give the audio beside it to `echo-notes dictate --source`, and remove its folder."

    name: str
    vault: str
    started_at: str
    settings: Overrides = {}
    agreed: list[str] = []
    """The purposes to whose uploads the user has agreed."""
    pid: int = 0
    result: DictationResult = DictationResult(state="recording")

    @property
    def folder(self) -> Path:
        return self.folder_of(self.name)

    @property
    def audio(self) -> Path:
        """The audio file, kept until the vault has the note. With no owner, it needs recovery."""
        started_at = datetime.fromisoformat(self.started_at)
        return self.folder / f"Dictation {started_at:%Y%m%d%H%M%S}.webm"

    @property
    def is_recording(self) -> bool:
        return self.result.state == "recording" and self.is_alive

    def show(self, result: DictationResult) -> None:
        self.result = result
        self.save()


dictations = Dictation.read_all
