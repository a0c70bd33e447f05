"""The notes that the user types in the app, which are kept in the transcript's note."""

from echo_notes.core.errors import ConflictError, about
from echo_notes.core.writer import as_typed, read_text, update
from echo_notes.vault.blocks import Block
from echo_notes.vault.transcript_file import TranscriptFile

NOTES_BLOCK = Block("echo-notes-my-notes")


def typed_notes(file: TranscriptFile) -> str:
    with about(file.file):
        return NOTES_BLOCK.read(read_text(file.file)) or ""


def save_typed_notes(file: TranscriptFile, notes: str, was: str | None = None) -> None:
    """Keep notes in the transcript's note, unless they no longer are what they `was`."""
    notes = as_typed(notes).strip("\n").replace("<!-- echo-", "<!\\-- echo-")

    def change(text: str) -> str:
        shown = NOTES_BLOCK.read(text) or ""
        if was is not None and shown not in (as_typed(was).strip("\n"), notes):
            raise ConflictError(shown)
        return NOTES_BLOCK.write(text, notes) if notes.strip() else NOTES_BLOCK.remove(text)

    update(file.file, change, create=False)
