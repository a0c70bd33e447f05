"""Which files count as recordings, and how long one may be."""

import re

from echo_notes.core.errors import EchoNotesError

MAX_DURATION_S = 24 * 3600
SUBTITLES = ("vtt", "srt")
DOCUMENTS = ("txt", "docx")
"""Only their content tells whether they hold a transcript, a chat or something else."""
_VIDEO = (
    "mp4",
    "mov",
    "mkv",
    "m4v",
    "avi",
    "wmv",
    "flv",
    "mpg",
    "ogv",
    "3gp",
    "3g2",
    "mts",
    "m2ts",
)
MEDIA = (
    *("mp3", "mpeg", "mpga", "m4a", "ogg", "wav", "webm"),
    *("flac", "opus", "oga", "aac", "amr", "awb", "aif", "aiff", "aifc", "caf", "m4b", "mka"),
    *("wma", "mp2", "ac3", "au", "w64", "wv", "ape", "spx", "weba", "3ga", "qta", "silk"),
    *_VIDEO,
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
    """Whether Obsidian can play the file. Text counts, since it has nothing to play."""
    return extension_of(name) in _IN_OBSIDIAN or is_text(name)


def name_in_obsidian(name: str) -> str:
    """Change the extension to one by which Obsidian knows the same container, if there is one."""
    base, dot, extension = name.rpartition(".")
    return base + dot + _SAME_CONTAINER.get(extension.lower(), extension)


def extension_of(name: str) -> str:
    return name.lower().rpartition(".")[2] if "." in name else ""


def is_text(name: str) -> bool:
    return extension_of(name) in SUBTITLES + DOCUMENTS


def is_document(name: str) -> bool:
    return extension_of(name) in DOCUMENTS


def is_media(name: str) -> bool:
    return is_original(name) and not is_text(name)


def is_video(name: str) -> bool:
    return extension_of(name) in _VIDEO


def may_be_source(name: str) -> bool:
    """Whether a meeting could be made from a file of this name."""
    return is_recording(name) or is_document(name)


def require_duration(duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise EchoNotesError(
            f"Longer than the limit of {MAX_DURATION_S // 3600} hours. Split it into shorter files."
        )
