"""Which files count as recordings, and how long one may be."""

import re

from echo_notes.core.errors import EchoNotesError

MAX_DURATION_S = 24 * 3600
SUBTITLES = ("vtt", "srt")
MEDIA = (
    *("mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm"),
    *("flac", "opus", "oga", "aac", "amr", "awb", "aif", "aiff", "aifc", "caf", "m4b", "mka"),
    *("wma", "mp2", "ac3", "au", "w64", "wv", "ape", "spx", "weba", "3ga", "qta", "silk"),
    *("mov", "mkv", "m4v", "avi", "wmv", "flv", "mpg", "ogv", "3gp", "3g2", "mts", "m2ts"),
)
PLAYABLE_SUFFIX = ".playable.flac"
"""Added to the name of a recording that Obsidian cannot play, for a copy that it can."""
_IN_OBSIDIAN = ("flac", "m4a", "mp3", "ogg", "wav", "webm", "3gp", "mkv", "mov", "mp4", "ogv")
_SAME_CONTAINER = {
    **{"opus": "ogg", "oga": "ogg", "m4b": "m4a", "m4v": "mp4"},
    **{"weba": "webm", "mka": "mkv", "mpga": "mp3"},
}
_EXTENSION = rf"\.(?:{'|'.join(MEDIA + SUBTITLES)})"


def is_recording(name: str, anywhere: bool = False) -> bool:
    """Whether the name ends in a known extension, or with `anywhere`, holds one."""
    return bool(re.search(_EXTENSION + (r"\b" if anywhere else r"\Z"), name, re.IGNORECASE))


def is_original(name: str) -> bool:
    """Whether the name is that of a recording, and not of our playable copy of one."""
    return is_recording(name) and not name.endswith(PLAYABLE_SUFFIX)


def plays_in_obsidian(name: str) -> bool:
    """Whether Obsidian can play the file. Subtitles count, since they have nothing to play."""
    return name.lower().rpartition(".")[2] in (*_IN_OBSIDIAN, *SUBTITLES)


def name_in_obsidian(name: str) -> str:
    """Change the extension to one by which Obsidian knows the same container, if there is one."""
    base, dot, extension = name.rpartition(".")
    return base + dot + _SAME_CONTAINER.get(extension.lower(), extension)


def is_subtitles(name: str) -> bool:
    return name.lower().rpartition(".")[2] in SUBTITLES


def require_duration(duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise EchoNotesError(
            f"Longer than the limit of {MAX_DURATION_S // 3600} hours. Split it into shorter files."
        )
