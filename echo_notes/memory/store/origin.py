"""The current state of a package's transcript, whose speakers, date and path may have changed."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.evidence import Quotes
from echo_notes.core.lines import Line
from echo_notes.core.transcript import Transcript, Utterance
from echo_notes.memory.store.package import PackageSource
from echo_notes.memory.store.series import series_name
from echo_notes.minutes.action_status import closed_path, read_closed
from echo_notes.minutes.merge import UserEdits, users_edits
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.minutes.revision import Reviser
from echo_notes.vault.dates import find_date
from echo_notes.vault.details import project_of
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import is_transcript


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
    first_title: str = ""
    """Its title when memory was extracted. Names made from that outlast a renaming."""

    @property
    def title(self) -> str:
        return self.first_title or self.file.name

    @cached_property
    def edits(self) -> UserEdits:
        with suppress(EchoNotesError, OSError):  # whoever lists its actions reports that
            return users_edits(ShownMinutes.read(self.file))
        return UserEdits([], set())

    @cached_property
    def reviser(self) -> Reviser:
        assert self.transcript
        raw = self.file.raw()
        return Reviser(self.transcript, raw.transcript if raw else None)

    @cached_property
    def utterances(self) -> dict[str, Utterance]:
        return {u.id: u for u in self.transcript.utterances} if self.transcript else {}

    @cached_property
    def quotes(self) -> Quotes | None:
        return Quotes(self.transcript) if self.transcript else None

    @property
    def series(self) -> str:
        notes = [posixpath.basename(self.note).removesuffix(".md")] if self.note else []
        return next(filter(None, map(series_name, [self.title, *notes])), "")

    @property
    def watched(self) -> list[str]:
        """The files that make the package stale when they change."""
        paths = self.file.path, closed_path(self.file), self.recording, self.note
        return [path for path in paths if path]


def read_origin(file: TranscriptFile) -> Origin:
    properties, transcript = file.properties(), file.read_with_chat()
    note = file.source_note()
    is_dated = find_date(str(properties.get("recorded_at", ""))) or find_date(file.name)
    return Origin(
        file=file,
        recording=file.recording_path(),
        transcript=transcript,
        note=note,
        recorded_at=transcript.recorded_at if is_dated else None,
        project=project_of(file, properties),
        closed=read_closed(file),
    )


class Origins:
    """Finds the transcripts of packages, looking through the vault at most once."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def of(self, source: PackageSource) -> Origin:
        file, wanted = TranscriptFile(self._vault, source.transcript_path), source.recording_id
        if wanted and not _may_be_of(file, wanted):
            file = self._by_id.get(wanted, file)
        elif not wanted and not file.file.exists():
            namesakes = self._vault.named(posixpath.basename(file.path))
            file = TranscriptFile(self._vault, namesakes[0]) if len(namesakes) == 1 else file
        with suppress(EchoNotesError, OSError):
            if not wanted or _may_be_of(file, wanted):
                return replace(read_origin(file), first_title=source.transcript_title)
        return Origin(file, source.recording_path or "")

    @cached_property
    def _by_id(self) -> dict[str, TranscriptFile]:
        found = reversed(find_all_transcripts(self._vault).items())
        return {recording_id: TranscriptFile(self._vault, path) for path, recording_id in found}


def _may_be_of(file: TranscriptFile, recording_id: str) -> bool:
    """Say whether a transcript could be of this recording. The plugin's name no recording."""
    with suppress(EchoNotesError, OSError):
        ids = file.recording_ids()
        return recording_id in ids or (
            not ids and is_transcript(file.path, file.properties()) and file.file.exists()
        )
    return True
