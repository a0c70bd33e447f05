"""Sources from files, the clipboard and streams, and how those outside the vault reach a run."""

import re
from pathlib import Path
from typing import BinaryIO

from echo_notes.audio.formats import is_recording
from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.files import delete_file
from echo_notes.core.stored import read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.notes.atomic.sources.documents import read_content
from echo_notes.notes.atomic.sources.prose import cleaned
from echo_notes.notes.atomic.sources.source import Paragraph, SourceDocument, letters
from echo_notes.vault.finding import frontmatter_of
from echo_notes.vault.folder import Vault, as_text
from echo_notes.vault.properties import read_properties
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import is_transcript

MAX_FILE_BYTES = 200_000_000
MAX_CHARACTERS = 10_000_000
STAGING = ".echo-notes/zettel/waiting"
_STAGED = re.compile(rf"{re.escape(STAGING)}/[0-9a-f]+\.json")
_FEWEST_BYTES = 20


def require_file(file: Path) -> None:
    if not file.is_file():
        cause = "Not a file" if file.exists() else "No such file"
        raise UsageError(f"{file}: {cause}. Give a file, a web address, - or --clipboard.")
    if is_recording(file.name):
        raise UsageError(f"{file}: Run `echo-notes process` on it, and add its transcript.")


def from_file(file: Path) -> SourceDocument:
    require_file(file)
    with about(file), file.open("rb") as opened:
        _require_size(file.stat().st_size)
        source = _read(opened, file.suffix.lower())
    title = source.title or cleaned(as_text(file.stem))
    return source.model_copy(update={"title": title, "name": as_text(file.name)})


def from_stream(stream: BinaryIO) -> SourceDocument:
    with about("Standard input"):
        source = _read(stream)
    return source.model_copy(update={"type": "selection"} if source.type == "file" else {})


def from_clipboard() -> SourceDocument:
    import pyperclip

    try:
        text = pyperclip.paste()
    except (pyperclip.PyperclipException, UnicodeError):
        raise EchoNotesError(
            "The clipboard cannot be read as text. On Linux it needs a desktop with xclip or "
            "wl-clipboard. You can also pipe the text to `echo-notes zettel add -`."
        ) from None
    if not text.strip():
        raise EchoNotesError("The clipboard is empty. Copy some text, and run the command again.")
    with about("The clipboard"):
        source = checked(read_content(text.encode(errors="replace")))
    return source.model_copy(update={"type": "clipboard"} if source.type == "file" else {})


def stage(vault: Vault, source: SourceDocument) -> str:
    """Save a source in the vault until its notes are written, since a run gets only a path."""
    path = f"{STAGING}/{fingerprint(source.model_dump_json())}.json"
    write_stored(vault.path(path), source)
    return path


def unstage(vault: Vault, path: str) -> None:
    if _STAGED.fullmatch(path):
        delete_file(vault.path(path))


def from_vault(vault: Vault, path: str) -> SourceDocument:
    file = vault.path(path)
    if _STAGED.fullmatch(path):
        if staged := read_stored(file, SourceDocument, "Add the source again."):
            return staged
        raise UsageError("That source no longer waits to be added. Add it again if need be.")
    require_file(file)
    if file.suffix.lower() == ".md":
        with about(file):
            head = frontmatter_of(vault, path).decode(errors="ignore")
            if is_transcript(path, read_properties(f"{head}\n")):
                return _from_transcript(TranscriptFile(vault, path))
    return from_file(file).model_copy(update={"path": path, "name": ""})


def checked(source: SourceDocument) -> SourceDocument:
    if sum(len(paragraph.text) for paragraph in source.paragraphs) > MAX_CHARACTERS:
        raise EchoNotesError(f"It holds more than {MAX_CHARACTERS:,} characters. Split it.")
    start = letters("".join(paragraph.text for paragraph in source.paragraphs[:100]))
    if len(start.encode()) < _FEWEST_BYTES:
        raise EchoNotesError("It is empty, or too short for a note. Give a sentence at least.")
    return source


def _read(stream: BinaryIO, suffix: str = "") -> SourceDocument:
    _require_size(len(content := stream.read(MAX_FILE_BYTES + 1)))
    try:
        return checked(read_content(content, suffix))
    except RecursionError:
        raise EchoNotesError("It is nested too deeply. Save its text alone.") from None


def _require_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise EchoNotesError(f"Too large: the limit is {MAX_FILE_BYTES // 10**6} MB. Split it.")


def _from_transcript(file: TranscriptFile) -> SourceDocument:
    transcript = file.read()
    turns = [
        Paragraph(turn.text, speaker=transcript.speaker_name(turn.speaker_id) or "", place=turn.id)
        for turn in transcript.utterances
    ]
    return SourceDocument(
        type="conversation",
        title=file.title,
        path=file.path,
        paragraphs=turns,
        transcript=transcript,
        recording=file.find_recording(),
    )
