"""Finds the meetings in the files, notes and folders that the user names, and copies them in."""

import glob
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from echo_notes.audio.formats import (
    PLAYABLE_SUFFIX,
    is_document,
    is_media,
    is_original,
    is_recording,
    is_text,
    is_video,
    may_be_source,
)
from echo_notes.core.errors import EchoNotesError, about, explain
from echo_notes.core.home import home_folder
from echo_notes.core.progress import report
from echo_notes.core.writer import read_text
from echo_notes.speech.export import is_export
from echo_notes.speech.imports.grouping import as_meetings
from echo_notes.speech.imports.reading import (
    UnsupportedError,
    has_unsupported_extension,
    parse_text,
    read_export,
    unsupported,
)
from echo_notes.vault.companions import meeting_with, namesakes
from echo_notes.vault.finding import JSON_SUFFIXES
from echo_notes.vault.folder import Vault, as_text, fold, walk
from echo_notes.vault.forgotten import holds_forgotten
from echo_notes.vault.importing import copy_into, safe_name
from echo_notes.vault.links import Link, find_links, property_links, resolve
from echo_notes.vault.platform_names import is_from_zoom, is_participants_track
from echo_notes.vault.properties import body_start, read_properties
from echo_notes.vault.recording import content_id, file_id
from echo_notes.vault.sources import InputFile, is_generated, is_source
from echo_notes.vault.transcript_format import is_transcript

_MOST_NAMED = 8
_SAME_LENGTH_S = 2
_EVICTED = "It is only in iCloud. Choose Download Now for it in Finder, and try again."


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


def import_file(vault: Vault, file: Path) -> str:
    """Return a file's path in the vault. One from outside is checked first, and then copied in."""
    from echo_notes.audio.decode import probe

    if has_unsupported_extension(file.name):
        raise unsupported(file.name)
    inside = vault.relative(file)
    if is_text(file.name):
        if not inside or is_document(file.name):
            read_export(file)
    elif not (inside and is_recording(file.name)):
        try:
            probe(file)
        except EchoNotesError:
            if is_recording(file.name):
                raise
            raise unsupported(file.name) from None
    return _same_sound(vault, file) or inside or copy_into(vault, file)


def import_pasted(vault: Vault, text: str, name: str) -> str:
    """Keep a pasted transcript as a file in the import folder, and return its path."""
    parse_text(text)
    with tempfile.TemporaryDirectory(dir=home_folder("uploads")) as folder:
        file = Path(folder, safe_name(f"{name.replace('/', ' ')}.txt"))
        file.write_bytes(text.encode(errors="replace"))
        return copy_into(vault, file)


def _same_sound(vault: Vault, file: Path) -> str | None:
    """Zoom saves one recording as audio and in several views. Find the one that we use."""
    from echo_notes.audio.decode import probe

    inside = vault.relative(file)
    path = inside or as_text(file.absolute().as_posix())
    if not (is_media(path) and is_from_zoom(path)) or (
        inside and meeting_with(vault, file_id(file))
    ):
        return None
    duration_s = probe(file).duration_s or 0
    others = [own for own in namesakes(vault, path) if is_media(own) and is_from_zoom(own)]
    for other in sorted(others, key=_preference):
        with suppress(EchoNotesError, OSError):
            if abs((probe(vault.path(other)).duration_s or 0) - duration_s) > _SAME_LENGTH_S:
                continue
            other_id = content_id(vault, other)
            if not inside and other_id == file_id(file):
                return other
            if (
                not inside
                or _preference(other) < _preference(path)
                or meeting_with(vault, other_id)
            ):
                report(f"{as_text(file.name)} is not needed, since {other} has the same sound.")
                return other
    return None


def _preference(path: str) -> tuple[bool, str]:
    return is_video(path), path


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
                yield InputFile(name, error=EchoNotesError(f"{name}: {_EVICTED}"), in_folder=True)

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
                    raise EchoNotesError(_EVICTED)
                if named:
                    file.stat()
                if file.suffix.lower() == ".md" and inside:
                    yield from self._linked(inside, named)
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
        if name.endswith((*JSON_SUFFIXES, PLAYABLE_SUFFIX)) or not _is_chosen(name, self._audio):
            return False
        if not may_be_source(name):
            raise unsupported(name)
        if is_participants_track(file.as_posix()):
            self._skipped["track"].append(name)
            return False
        return not (inside and is_text(name) and is_export(self._vault, inside))

    def _linked(self, note: str, named: bool) -> Iterator[InputFile]:
        vault, text = self._vault, read_text(self._vault.path(note))
        if not named and not (is_recording(text, anywhere=True) and is_source(note, text)):
            return
        if is_generated(text):
            raise EchoNotesError("Echo Notes wrote this page. Name the recording or its own note.")
        if is_transcript(note, read_properties(text)):
            raise EchoNotesError(
                "This is a transcript. Use `echo-notes analyze`, or name its recording."
            )
        every = [*property_links(text), *find_links(text)]
        links = [link for link in every if is_original(link.target)]
        links = links or [link for link in every if named and is_document(link.target)]
        chosen = [link for link in links if _is_chosen(unquote(link.target), self._audio)]
        if named and not links:
            yield InputFile(_pasted_in(vault, note, text), note)
        elif named and not chosen:
            names = ", ".join(dict.fromkeys(link.name for link in links))
            raise EchoNotesError(f"It has no link to {self._audio}. Give --audio one of: {names}.")
        for link in {link.target: link for link in chosen}.values():
            try:
                with about(note):
                    yield InputFile(
                        import_file(vault, vault.path(_resolved(vault, link, note))), note
                    )
            except EchoNotesError as error:
                yield InputFile(link.target, note, error)


def _pasted_in(vault: Vault, note: str, text: str) -> str:
    try:
        return import_pasted(vault, text[body_start(text) :], Path(note).stem)
    except UnsupportedError:
        raise EchoNotesError(
            "It links to no recording. Add a link such as ![[meeting.m4a]] and try again."
        ) from None


def _resolved(vault: Vault, link: Link, note: str) -> str:
    try:
        return resolve(vault, link.target, note)
    except EchoNotesError:
        if any(vault.root.rglob(glob.escape(f".{unquote(link.name)}.icloud"))):
            raise EchoNotesError(f"{link.name}: {_EVICTED}") from None
        raise


def _is_chosen(target: str, audio: str | None) -> bool:
    whole = fold(f"/{target}")
    endings = whole, posixpath.splitext(whole)[0]
    return audio is None or any(ending.endswith(fold(f"/{audio.strip()}")) for ending in endings)
