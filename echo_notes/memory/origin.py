"""What a package's transcript says today: speakers get renamed, dates mended and files moved."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from echo_notes.analysis.closing import closed_path, read_closed
from echo_notes.analysis.minutes import Line
from echo_notes.errors import EchoNotesError
from echo_notes.evidence import Quotes
from echo_notes.memory.package import Source
from echo_notes.memory.subjects import series_name
from echo_notes.transcript import Transcript, Utterance
from echo_notes.vault.dates import find_date
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.properties import as_list, read_properties
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.writer import read_text


@dataclass
class Origin:
    file: TranscriptFile
    recording: str = ""
    transcript: Transcript | None = None
    """None if it is gone or cannot be read. What the package stored then stands."""
    note: str | None = None
    recorded_at: str | None = None
    project: str | None = None
    closed: list[Line] = field(default_factory=list)

    @cached_property
    def utterances(self) -> dict[str, Utterance]:
        return {u.id: u for u in self.transcript.utterances} if self.transcript else {}

    @cached_property
    def quotes(self) -> Quotes | None:
        return Quotes(self.transcript) if self.transcript else None

    @property
    def series(self) -> str:
        notes = [posixpath.basename(self.note).removesuffix(".md")] if self.note else []
        return series_name(self.file.title, *notes)

    @property
    def watched(self) -> list[str]:
        """The files whose change calls for another look."""
        paths = self.file.path, closed_path(self.file), self.recording, self.note
        return [path for path in paths if path]


def read_origin(file: TranscriptFile) -> Origin:
    properties, transcript = file.properties(), file.read()
    note = file.source_note()
    of_note = read_properties(read_text(file.vault.path(note))) if note else {}
    projects = as_list(properties.get("project") or of_note.get("project"))
    is_dated = find_date(str(properties.get("recorded_at", ""))) or find_date(file.title)
    return Origin(
        file=file,
        recording=file.recording_path(),
        transcript=transcript,
        note=note,
        recorded_at=transcript.recorded_at if is_dated else None,
        project=_link_name(projects[0]) if len(projects) == 1 else None,
        closed=read_closed(file),
    )


class Origins:
    """Finds the transcripts of packages, looking through the vault at most once."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def of(self, source: Source) -> Origin:
        file = TranscriptFile(self._vault, source.transcript_path)
        if source.recording_id and _recording_id(file) not in (source.recording_id, None):
            file = self._by_id.get(source.recording_id, file)
        elif not file.file.exists():
            namesakes = self._vault.named(posixpath.basename(file.path))
            only = TranscriptFile(self._vault, namesakes[0]) if len(namesakes) == 1 else file
            file = self._by_id.get(source.recording_id, file) if source.recording_id else only
        with suppress(EchoNotesError, OSError):
            if not source.recording_id or _recording_id(file) in (source.recording_id, None):
                return read_origin(file)
        return Origin(file, source.recording_path or "")

    @cached_property
    def _by_id(self) -> dict[str, TranscriptFile]:
        found = reversed(find_all_transcripts(self._vault).items())
        return {recording_id: TranscriptFile(self._vault, path) for path, recording_id in found}


def _recording_id(file: TranscriptFile) -> str | None:
    with suppress(EchoNotesError, OSError):
        return file.properties().get("echo_recording_id")
    return None


def _link_name(value: str) -> str:
    """`[[Projects/Atlas|the project]]` names Atlas."""
    target = value.strip("[]'\" ").partition("|")[0]
    return posixpath.basename(target) if value.startswith("[") else value
