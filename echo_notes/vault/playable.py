"""A recording in a form that a browser can play and seek: itself, or a copy in the home folder."""

import mimetypes
from functools import lru_cache
from pathlib import Path

from echo_notes.home import home_folder, lock
from echo_notes.progress import report
from echo_notes.text import fingerprint
from echo_notes.vault.finding import ID_LENGTH
from echo_notes.vault.recording import content_hash
from echo_notes.vault.writer import replacing

MOST_BYTES = 2 * 10**9
"""Of all copies together. The oldest go first."""


def playable(file: Path, converts: bool = False) -> Path:
    """`converts` is for a browser that has refused the file itself."""
    status = file.stat()
    version = file, status.st_mtime_ns, status.st_size
    if not converts and _suits(*version):
        return file
    copy = copy_of(_recording_id(*version))
    with lock(f"playable-{copy.stem}"):
        if not copy.exists():
            _make_room()
            _convert(file, copy)
    return copy


def media_type(file: Path) -> str:
    """Never one that a browser would show as a page. It finds the codec by itself."""
    return mimetypes.guess_type(file.name)[0] or "application/octet-stream"


def copy_of(recording_id: str) -> Path:
    return home_folder("playable") / f"{fingerprint(recording_id)}.v1.flac"


@lru_cache(256)
def _suits(file: Path, *_: int) -> bool:
    from echo_notes.audio.decode import suits_browsers

    return suits_browsers(file)


@lru_cache(256)
def _recording_id(file: Path, *_: int) -> str:
    return content_hash(file)[:ID_LENGTH]


def _convert(file: Path, copy: Path) -> None:
    """Through the recogniser's own decoder, so that the times are those of the transcript."""
    import soundfile

    from echo_notes.audio.decode import SAMPLE_RATE, Decoding, probe

    decoding, title = Decoding(probe(file)), f"Preparing {file.name} for playing"
    with (
        replacing(copy) as staged,
        soundfile.SoundFile(staged, "w", SAMPLE_RATE, 1, format="FLAC", compression_level=0) as out,
    ):
        for block in decoding:
            out.write(block)
            report(title, decoding.duration_s, decoding.media.duration_s)


def _make_room() -> None:
    copies, room = home_folder("playable").glob("*.flac"), MOST_BYTES
    for copy in sorted(copies, key=lambda copy: -copy.stat().st_mtime):
        if (room := room - copy.stat().st_size) < 0:
            copy.unlink(missing_ok=True)
