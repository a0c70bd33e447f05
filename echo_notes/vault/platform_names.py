"""What the names that meeting platforms give their files say about a meeting. No I/O."""

import posixpath
import re

from echo_notes.audio.formats import is_text
from echo_notes.core.files import fold

_ZOOM_FOLDER = re.compile(r"\d{4}-\d\d-\d\d \d\d\.\d\d\.\d\d (?P<title>.*?)(?: \d{9,11})?")
_ZOOM_CLOUD = re.compile(r"(?i)GMT\d{8}-\d{6}")
_ZOOM_LOCAL = re.compile(
    r"(?i)(?:audio|video)\d{6,}|audio_only(?:_\d+)?|zoom_\d+"
    r"|(?:meeting_saved_)?(?:new_)?(?:chat|closed_caption)"
)
_TEAMS = re.compile(r"(?P<title>.+)-(?P<day>\d{8})_\d{6}(?:UTC)?-.+")
_TENCENT = re.compile(r"\d{14}-(?P<title>.+?)-(?:视频|音频|逐字稿|纪要|转写|聊天).*")
_ROLE = re.compile(
    r"(?i)(?:[ ._-]+(?:transcript(?:ion)?|chat|cc|otter[._ ]ai|[0-9a-f]{8}(?<!\d{8}))"
    r"|[ ._-]*(?:文字记录|转写|逐字稿(?:文本)?|聊天记录|原文|视频|音频)(?:-\d+)?)+$"
)
_LANGUAGE = re.compile(r"\.[a-z]{2}(?:-[A-Za-z]+)?$")


def is_zoom_folder(name: str) -> bool:
    return bool(_ZOOM_FOLDER.fullmatch(name))


def is_named_by_folder(path: str) -> bool:
    """Whether only its folder tells which meeting it is of, as with Zoom's `chat.txt`."""
    return bool(_ZOOM_LOCAL.fullmatch(_stem(path))) or is_zoom_folder(_folder_name(path))


def is_from_zoom(path: str) -> bool:
    return bool(_ZOOM_LOCAL.fullmatch(_stem(path)) or _ZOOM_CLOUD.match(_stem(path)))


def is_participants_track(path: str) -> bool:
    return _folder_name(path) == "Audio Record"


def meeting_key(path: str) -> str:
    """What the names of one meeting's files have in common."""
    stem = _stem(path)
    if cloud := _ZOOM_CLOUD.match(stem):
        return fold(cloud[0])
    if is_named_by_folder(path):
        return fold(f"{_folder_name(path)}/")
    if teams := _TEAMS.fullmatch(stem):  # its transcript and its video differ in the time zone
        return fold(f"{teams['title']}-{teams['day']}")
    stem = _LANGUAGE.sub("", stem) if is_text(path) else stem
    return fold(_ROLE.sub("", stem) or stem)


def are_of_one_meeting(first: str, second: str) -> bool:
    """Judge by the names alone. Teams names a transcript after the meeting's bare title."""
    keys = meeting_key(first), meeting_key(second)
    titles = fold(platform_title(first)), fold(platform_title(second))
    return keys[0] in (keys[1], titles[1]) or keys[1] == titles[0]


def platform_title(path: str) -> str:
    """The meeting's subject, if the platform wrote it into the name of the file or its folder."""
    stem = _stem(path)
    found = _ZOOM_FOLDER.fullmatch(_folder_name(path)) or _TEAMS.fullmatch(stem)
    return found["title"].strip() if (found := found or _TENCENT.fullmatch(stem)) else ""


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _folder_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))
