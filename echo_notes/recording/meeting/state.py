"""What the home folder knows of a meeting's assistant, until the meeting's flow is done."""

from dataclasses import replace
from pathlib import Path

from pydantic import Field

from echo_notes.models.gate import Gate
from echo_notes.recording.process import ProcessState


class AssistantState(ProcessState, serialize_by_alias=True, validate_by_name=True):
    PARENT, FILE = "meetings", "running.json"
    IF_DAMAGED = "Remove it. The recording and the meeting's notes are not affected."

    id: str
    vault_folder: str = Field(validation_alias="folder", serialization_alias="folder")
    """The meeting's folder in the vault when it began."""
    agreed: tuple[str, ...] = ()
    """The uploads that the user said yes to at the start."""
    port: int = 0
    token: str = ""

    @property
    def folder(self) -> Path:
        return self.folder_of(self.id)

    def gate(self, gate: Gate) -> Gate:
        """The same gate, which also lets the agreed uploads pass."""
        return replace(gate, confirm=lambda asked: asked in self.agreed or gate.confirm(asked))


read_running = AssistantState.read
running_folder = AssistantState.folder_of
