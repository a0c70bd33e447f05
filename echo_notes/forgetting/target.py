"""The recording to forget, and the form in which each store says what it holds of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from echo_notes.audio.formats import PLAYABLE_SUFFIX, may_be_source
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.files import delete_file
from echo_notes.core.settings import Settings
from echo_notes.core.strings import fingerprint
from echo_notes.core.transcript import Transcript
from echo_notes.core.writer import read_text, update
from echo_notes.vault.finding import TRANSCRIPT_SUFFIX, find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.recording import content_id, with_same_content
from echo_notes.vault.transcript_file import TranscriptFile


@dataclass(frozen=True)
class Target:
    """Paths are relative to the vault, and the files may be gone already."""

    vault: Vault
    settings: Settings
    recording_ids: frozenset[str]
    recordings: frozenset[str]
    transcripts: frozenset[str]
    """With their duplicates, backups and sync-conflict copies."""
    former_recordings: frozenset[str]
    """Where its recording was when it was processed."""

    @cached_property
    def speech(self) -> list[Transcript]:
        """Each version of its words that can be read."""
        found = []
        for file in (TranscriptFile(self.vault, path) for path in sorted(self.transcripts)):
            with suppress(EchoNotesError, OSError):
                found += [raw.transcript] if (raw := file.raw()) else []
            with suppress(EchoNotesError, OSError):
                found.append(file.read())
                found += [file.read_with_chat()] if file.chat() else []
        return found

    def texts(self, *suffixes: str) -> Iterator[tuple[str, str]]:
        """Yield the path and text of each such file. What is not readable text is none of ours."""
        for path in self.vault.files:
            with suppress(EchoNotesError, OSError):
                if path.lower().endswith(suffixes):
                    yield path, read_text(self.vault.path(path))


class _Identity(NamedTuple):
    ids: list[str]
    recording: str
    former: str
    companions: Sequence[str] = ()


_UNKNOWN = _Identity([], "", "")


class Removal(NamedTuple):
    action: Literal["delete", "edit"]
    file: Path
    do: Callable[[], object]


def deletion(file: Path) -> Removal:
    return Removal("delete", file, lambda: delete_file(file))


def edit(file: Path, change: Callable[[str], str]) -> list[Removal]:
    """Plan an edit, or nothing if the file is missing or `change` leaves it as it is."""
    if not file.is_file() or change(text := read_text(file)) == text:
        return []
    return [Removal("edit", file, lambda: update(file, change, create=False))]


def find_target(vault: Vault, settings: Settings, path: str) -> Target:
    """Find every copy of a recording and of its transcript, given the path of either."""
    known = {own: _identity(vault, own) for own in find_all_transcripts(vault, with_copies=True)}
    if path in known or path.endswith(TRANSCRIPT_SUFFIX):
        transcripts, ids = {path}, set[str]()
    elif may_be_source(path):
        path = path.removesuffix(PLAYABLE_SUFFIX)
        ids = {content_id(vault, path)} - {""}
        # One that names this path is another recording's, if that is elsewhere in the vault now.
        transcripts = {found for found, own in known.items() if own.recording == path}
    else:
        raise UsageError(f"{path}: Give a recording, or its {TRANSCRIPT_SUFFIX} file.")
    named = [known[found] for found in transcripts & known.keys()]
    # The plugin's transcripts name no content, so theirs is whatever lies at the path.
    ids |= {id for own in named for id in own.ids or [content_id(vault, own.recording)]} - {""}
    sources = {own.recording for own in named} - {""}
    transcripts |= {
        found
        for found, own in known.items()
        if (not ids.isdisjoint(own.ids) if own.ids else own.recording in sources)
    }
    named = [known[found] for found in transcripts & known.keys()]
    ids |= {id for own in named for id in own.ids}
    # A path that now holds another recording is not this one's.
    places = {own.recording for own in named} | ({path} if may_be_source(path) else set())
    places |= {companion for own in named for companion in own.companions}
    recordings = {place for place in places - {""} if content_id(vault, place) in {"", *ids}}
    recordings |= with_same_content(vault, recordings)
    ids |= {fingerprint(found) for found in transcripts if not known.get(found, _UNKNOWN).ids}
    former = frozenset(own.former for own in named) - {""}
    return Target(
        vault, settings, frozenset(ids), frozenset(recordings), frozenset(transcripts), former
    )


def _identity(vault: Vault, transcript: str) -> _Identity:
    """Read a transcript's recording ids and paths, as far as damage allows."""
    file = TranscriptFile(vault, transcript)
    with suppress(EchoNotesError, OSError):
        return _Identity(
            file.recording_ids(),
            file.recording_path(),
            file.former_recording_path(),
            file.companions(),
        )
    with suppress(EchoNotesError, OSError):
        return _Identity([raw.transcript.recording_id] if (raw := file.raw()) else [], "", "")
    return _UNKNOWN
