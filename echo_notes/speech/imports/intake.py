"""Finds the meetings in the files and folders that the user names."""

import posixpath
from collections.abc import Iterator
from pathlib import Path

from echo_notes.audio.formats import (
    PLAYABLE_SUFFIX,
    is_text,
    is_video,
    may_be_source,
)
from echo_notes.core.errors import EchoNotesError, about, explain
from echo_notes.core.progress import report
from echo_notes.speech.export import is_export
from echo_notes.speech.imports.copying import import_file
from echo_notes.speech.imports.grouping import as_meetings
from echo_notes.speech.imports.linked import EVICTED, is_chosen, sources_in_note
from echo_notes.speech.imports.reading import (
    UnsupportedError,
    unsupported,
)
from echo_notes.vault.finding import JSON_SUFFIXES
from echo_notes.vault.folder import Vault, as_text, walk
from echo_notes.vault.forgotten import holds_forgotten
from echo_notes.vault.platform_names import is_participants_track
from echo_notes.vault.sources import InputFile

_MOST_NAMED = 8


def find_sources(
    vault: Vault, paths: list[Path], audio: str | None = None, together: bool = False
) -> list[InputFile]:
    """Every meeting once for each note that links to it. Files from outside are copied in.

    With `together`, all the files are of one meeting, whatever their names.
    """
    intake = _Intake(vault, audio)
    found = [source for path in paths for source in intake.sources(path)]
    intake.report_skipped()
    linked = {source.path for source in found if source.note}
    once = {own[:3]: own for own in sorted(found, key=lambda own: not own.in_folder)}
    distinct = (once[key] for key in dict.fromkeys(own[:3] for own in found))
    return as_meetings(
        vault, [own for own in distinct if own.note or own.path not in linked], together
    )


class _Intake:
    def __init__(self, vault: Vault, audio: str | None) -> None:
        self._vault, self._audio = vault, audio
        self._skipped: dict[str, list[str]] = {"other": [], "track": [], "forgotten": []}

    def sources(self, path: Path) -> Iterator[InputFile]:
        if not posixpath.isdir(path):
            yield from self._sources_in(path, named=True)
            return
        for file in sorted(walk(path), key=lambda own: is_video(own.name)):
            for source in self._sources_in(file, named=False):
                if source.error or not holds_forgotten(self._vault, source.path):
                    yield source._replace(in_folder=True)
                else:
                    self._skipped["forgotten"].append(source.path)
        for stub in path.rglob(".*.icloud"):
            if may_be_source(name := as_text(stub.name[1:].removesuffix(".icloud"))):
                yield InputFile(name, error=EchoNotesError(f"{name}: {EVICTED}"), in_folder=True)

    def report_skipped(self) -> None:
        names = {
            reason: ", ".join(own[:_MOST_NAMED])
            + (f", … ({len(own)})" if own[_MOST_NAMED:] else "")
            for reason, own in self._skipped.items()
        }
        if names["other"]:
            report(
                f"Skipped as unsupported, or as no recording, transcript or chat: {names['other']}."
            )
        if names["track"]:
            report(f"Skipped, since each holds only one participant: {names['track']}.")
        if names["forgotten"]:
            report(f"Skipped, since you had them forgotten: {names['forgotten']}.")

    def _sources_in(self, file: Path, named: bool) -> Iterator[InputFile]:
        """Yield a file's recordings. An unsuitable file is an error only if it was named."""
        inside = self._vault.relative(file)
        try:
            with about(file):
                if named and not file.exists() and file.with_name(f".{file.name}.icloud").exists():
                    raise EchoNotesError(EVICTED)
                if named:
                    file.stat()
                if file.suffix.lower() == ".md" and inside:
                    yield from sources_in_note(self._vault, inside, named, self._audio)
                elif named and file.suffix.lower() == ".md":
                    raise EchoNotesError(
                        f"This note is outside the vault {self._vault.root}. Add `--vault FOLDER`."
                    )
                elif named or self._is_wanted(file, inside):
                    if not file.is_file():
                        raise EchoNotesError(
                            "Not a regular file. Save the recording to a file first."
                        )
                    yield InputFile(import_file(self._vault, file))
        except (EchoNotesError, OSError) as error:
            if named or not isinstance(error, UnsupportedError):
                yield InputFile(inside or as_text(str(file)), error=explain(error))
            else:
                self._skipped["other"].append(as_text(file.name))

    def _is_wanted(self, file: Path, inside: str | None) -> bool:
        name = as_text(file.name)
        if name.endswith((*JSON_SUFFIXES, PLAYABLE_SUFFIX)) or not is_chosen(name, self._audio):
            return False
        if not may_be_source(name):
            raise unsupported(name)
        if is_participants_track(file.as_posix()):
            self._skipped["track"].append(name)
            return False
        return not (inside and is_text(name) and is_export(self._vault, inside))
