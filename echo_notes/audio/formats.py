"""Which files count as recordings, and how long one may be."""

import re

from echo_notes.errors import EchoNotesError

MAX_DURATION_S = 24 * 3600
SUBTITLES = ("vtt", "srt")
MEDIA = (
    *("mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm"),
    *("flac", "opus", "oga", "aac", "amr", "awb", "aif", "aiff", "aifc", "caf", "m4b", "mka"),
    *("wma", "mp2", "ac3", "au", "w64", "wv", "ape", "spx", "weba", "3ga", "qta"),
    *("mov", "mkv", "m4v", "avi", "wmv", "flv", "mpg", "ogv", "3gp", "3g2", "mts", "m2ts"),
)
_EXTENSION = rf"\.(?:{'|'.join(MEDIA + SUBTITLES)})"


def is_recording(name: str, anywhere: bool = False) -> bool:
    """Whether the name ends in a known extension, or with `anywhere`, holds one."""
    return bool(re.search(_EXTENSION + (r"\b" if anywhere else r"\Z"), name, re.IGNORECASE))


def is_subtitles(name: str) -> bool:
    return name.lower().rpartition(".")[2] in SUBTITLES


def require_duration(duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise EchoNotesError(
            f"Longer than the limit of {MAX_DURATION_S // 3600} hours. Split it into shorter files."
        )
