"""Who or what an assertion is about: its name, its key, and the aliases that join spellings."""

import re
from typing import NamedTuple

from echo_notes.core.strings import fingerprint, one_line
from echo_notes.memory.store.claim import SubjectType
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.system_files import Aliases
from echo_notes.memory.store.workspace import Workspace

USER_KEY = "user:"

_UNNAMED = re.compile(
    r"(?:(?:unknown|unnamed|unidentified) )?"
    r"(?:speaker|spk|participant|guest|voice|说话人|說話人|发言人|發言人|讲话人|参会者|参与者|与会者)"
    r"(?:[ _#-]*(?:\d+|[一二三四五六七八九十甲乙丙丁]+)|[ _#-]+[a-z]|(?<=[人者])[a-z])?"
    r"|s?\d+|[a-z]|unknown|them|others?|remote|未知|对方"
)
_ONESELF = ("you", "me", "我", "你")
_DATE_OR_TIME = re.compile(
    r"(?:GMT)?\d{4}[-_./年]?\d\d?[-_./月]?\d\d?日?"
    r"(?:[-_ T]?(?:at )?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?)?"
)
_KIND_OF_MEETING = re.compile(
    r"(?<=\S)(?:[ _-]+(?:project|weekly|daily|monthly|sync|stand-?up|meeting|call|review|planning"
    r"|kick-?off|retro|check-in|update)"
    r"|(?:项目)?[ _-]*(?:[周例晨早月]+会|会议|同步会?|评审会?|启动会))+$",
    re.IGNORECASE,
)
_SAYS_NOTHING = re.compile(
    r"(?:new |voice |audio )?(?:recording|meeting|memo|audio|call|录音|新录音|会议)?[\W\d_]*",
    re.IGNORECASE,
)


class Subject(NamedTuple):
    type: SubjectType
    name: str

    @property
    def key(self) -> str:
        return USER_KEY if self.type == "user" else f"{self.type}:{normal_name(self.name)}"


def join_spellings(aliases: Aliases, preferred: Subject, spellings: list[str]) -> None:
    """Point each spelling, and each alias of one, straight at the preferred name."""
    keys = {Subject(preferred.type, spelling).key for spelling in spellings}
    led_there = [
        key
        for key, name in aliases.names.items()
        if key.startswith(f"{preferred.type}:") and Subject(preferred.type, name).key in keys
    ]
    aliases.names |= dict.fromkeys([*sorted(keys), *led_there], preferred.name)
    aliases.names.pop(preferred.key, None)


def resolve(workspace: Workspace, aliases: Aliases, subject: Subject) -> Subject:
    name = aliases.names.get(subject.key, subject.name)
    user = workspace.manifest.user.display_name
    is_user = subject.type == "person" and normal_name(name) == normal_name(user)
    return (
        Subject("user", user) if is_user or subject.type == "user" else Subject(subject.type, name)
    )


def mentions(text: str, name: str) -> str:
    """Return the name as the text spells it, or an empty string."""
    found = re.search(rf"(?i)(?<![a-z\d]){re.escape(name)}(?![a-z\d])", text)
    return found[0] if found else ""


def is_unnamed(speaker: str | None) -> bool:
    return not speaker or bool(_UNNAMED.fullmatch(normal_name(speaker)))


def speaker_subject(
    workspace: Workspace, speaker: str | None, title: str, recording: str
) -> Subject:
    """Return a speaker as a subject. One without a name is someone else in each recording."""
    if normal_name(speaker or "") in _ONESELF:
        return Subject("user", workspace.manifest.user.display_name)
    if speaker and not is_unnamed(speaker):
        return Subject("person", speaker)
    name = workspace.words["in_recording"].format(
        speaker=speaker or workspace.words["unnamed_speaker"],
        title=title[:40].strip(),
        code=recording_code(recording),
    )
    return Subject("person", name)


def recording_code(recording_id: str) -> str:
    return fingerprint(recording_id)[:6]


def series_name(*titles: str) -> str:
    """Name a project after its meeting: "2026-03-09 Atlas weekly sync" gives Atlas."""
    bare = (one_line(_DATE_OR_TIME.sub(" ", title)).strip(" -_,.") for title in titles)
    name = next((name for name in bare if not _SAYS_NOTHING.fullmatch(name)), titles[0])
    project = _KIND_OF_MEETING.sub("", name)
    return name if len(project) < 2 or _KIND_OF_MEETING.fullmatch(f"x {project}", 1) else project
