"""Checks a file or a pasted transcript, and copies it into the vault unless it is there."""

import tempfile
from contextlib import suppress
from pathlib import Path

from echo_notes.audio.formats import (
    is_document,
    is_media,
    is_recording,
    is_text,
    is_video,
)
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.progress import report
from echo_notes.speech.imports.reading import (
    has_unsupported_extension,
    parse_text,
    read_export,
    unsupported,
)
from echo_notes.vault.companions import meeting_with, namesakes
from echo_notes.vault.folder import Vault, as_text
from echo_notes.vault.importing import copy_into, safe_name
from echo_notes.vault.platform_names import is_from_zoom
from echo_notes.vault.recording import content_id, file_id

_SAME_LENGTH_S = 2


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
