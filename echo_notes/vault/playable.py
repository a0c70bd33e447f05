"""A recording in a form that a browser or Obsidian can play and seek: itself, or a copy."""

import mimetypes
from functools import lru_cache
from pathlib import Path

from echo_notes.audio.formats import PLAYABLE_SUFFIX, plays_in_obsidian
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.progress import report
from echo_notes.core.strings import fingerprint
from echo_notes.core.writer import replacing
from echo_notes.vault.folder import Vault
from echo_notes.vault.recording import file_id

MOST_BYTES = 2 * 10**9
"""Of all copies together. The oldest go first."""
_HEAD_BYTES = 4096


def playable(file: Path, converts: bool = False) -> Path:
    """Return the file or a playable copy. `converts` forces a copy, for a browser's refusal."""
    status = file.stat()
    version = file, status.st_mtime_ns, status.st_size
    if not converts and _suits(*version):
        return file
    copy = copy_of(recording_id := file_id(file))
    with lock(f"playable-{copy.stem}"):
        if not copy.exists():
            _make_room()
            convert(file, copy, recording_id)
    return copy


def media_type(file: Path) -> str:
    """Guess a media type that no browser shows as a page. Browsers find the codec themselves."""
    return mimetypes.guess_type(file.name)[0] or "application/octet-stream"


def copy_of(recording_id: str) -> Path:
    return home_folder("playable") / f"{fingerprint(recording_id)}.v1.flac"


def convert(file: Path, copy: Path, recording_id: str) -> None:
    """Write a FLAC copy through the recogniser's decoder, so its times match the transcript."""
    import soundfile

    from echo_notes.audio.decode import SAMPLE_RATE, Decoding, probe

    decoding, title = Decoding(probe(file)), f"Preparing {file.name} for playing"
    with (
        replacing(copy) as staged,
        soundfile.SoundFile(staged, "w", SAMPLE_RATE, 1, format="FLAC", compression_level=0) as out,
    ):
        out.comment = _mark(recording_id)
        for block in decoding:
            out.write(block)
            report(title, decoding.duration_s, decoding.media.duration_s)


def is_copy_of(file: Path, recording_id: str) -> bool:
    """Look for the mark that `convert` leaves at the start of a copy."""
    with file.open("rb") as opened:
        return _mark(recording_id).encode() in opened.read(_HEAD_BYTES)


def in_obsidian(vault: Vault, recording: str) -> str:
    """Return what a play link leads to: the copy that an import made, or else the recording."""
    copy = recording + PLAYABLE_SUFFIX
    return copy if not plays_in_obsidian(recording) and vault.path(copy).is_file() else recording


def _mark(recording_id: str) -> str:
    return f"echo-notes-copy:1 {recording_id}"


@lru_cache(256)
def _suits(file: Path, *_: int) -> bool:
    from echo_notes.audio.decode import suits_browsers

    return suits_browsers(file)


def _make_room() -> None:
    copies, room = home_folder("playable").glob("*.flac"), MOST_BYTES
    for copy in sorted(copies, key=lambda copy: -copy.stat().st_mtime):
        if (room := room - copy.stat().st_size) < 0:
            copy.unlink(missing_ok=True)
