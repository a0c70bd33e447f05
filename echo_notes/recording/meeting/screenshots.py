"""Screenshots, saved with the meeting. They are taken only on request."""

import io
import os
import time
from pathlib import Path

from PIL import Image

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.writer import replacing
from echo_notes.recording.meeting.record import Meeting

_LONGEST_SIDE = 1568
"""Providers shrink or refuse a larger picture."""
_OTHERWISE = "Take one with your desktop's own tool, and pass it with --file."


def take_screenshot(meeting: Meeting, file: Path | None) -> str:
    """Save the first screen, or else `file`, in the meeting's folder. Returns its name there."""
    picture, name = _opened(file) if file else _grabbed(), f"screenshot-{time.time_ns() // 10**6}"
    with replacing(meeting.file(f"{name}.png")) as staged:
        picture.save(staged, "PNG", compress_level=3)
    return f"{name}.png"


def for_model(file: Path) -> bytes:
    picture, encoded = _opened(file), io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(encoded, "PNG")
    return encoded.getvalue()


def _opened(file: Path) -> Image.Image:
    if not file.is_file():
        raise UsageError(f"{file}: No such file. Give a PNG or JPEG file.")
    try:
        with Image.open(file, formats=["PNG", "JPEG", "WEBP", "BMP"]) as picture:
            return picture.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        raise UsageError(f"{file}: Not a whole picture. Give a PNG or JPEG file.") from None


def _grabbed() -> Image.Image:
    import mss

    if os.environ.get("XDG_SESSION_TYPE") == "wayland":
        raise EchoNotesError(f"Wayland lets no program take a screenshot unasked. {_OTHERWISE}")
    try:
        with mss.MSS() as screens:
            shot = screens.grab(screens.monitors[1])
    except (mss.ScreenShotError, IndexError, OSError):
        raise EchoNotesError(f"There is no display to take a screenshot of. {_OTHERWISE}") from None
    return Image.frombytes("RGB", shot.size, shot.rgb)
