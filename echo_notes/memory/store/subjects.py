"""Who or what an assertion is about: its name, its key, and the aliases that join spellings."""

import re
from typing import NamedTuple, cast

from echo_notes.core.errors import UsageError
from echo_notes.core.strings import fingerprint, one_line, well_formed, without_controls
from echo_notes.memory.store.claim import SubjectType
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.system_files import Aliases
from echo_notes.memory.store.workspace import Workspace
from echo_notes.vault.details import MAX_CHARACTERS

USER_KEY = "user:"

_UNNAMED = re.compile(
    r"(?:(?:unknown|unnamed|unidentified) )?"
    r"(?:speaker|spk|participant|guest|voice|说话人|說話人|发言人|發言人|讲话人|参会者|参与者|与会者)"
    r"(?:[ _#-]*(?:\d+|[一二三四五六七八九十甲乙丙丁]+)|[ _#-]+[a-z]|(?<=[人者])[a-z])?"
    r"|s?\d+|[a-z]|unknown|them|others?|remote|未知|对方"
)
_ONESELF = ("you", "me", "我", "你")
_PROJECT_WORD = re.compile(r"(?i)^(?:the )?project |^项目| project$|项目$")


class Subject(NamedTuple):
    type: SubjectType
    name: str

    @property
    def key(self) -> str:
        return USER_KEY if self.type == "user" else f"{self.type}:{normal_name(self.name)}"

    @classmethod
    def of(cls, key: str) -> "Subject":
        type, _, name = key.partition(":")
        return cls(cast("SubjectType", type), name)


def checked_name(name: str) -> str:
    if not 0 < len(name := one_line(without_controls(well_formed(name)))) <= MAX_CHARACTERS:
        raise UsageError(f"Give a name or a kind of 1 to {MAX_CHARACTERS} characters.")
    return name


def without_project_word(name: str) -> str:
    return _PROJECT_WORD.sub("", name.strip())


def spellings_of(aliases: Aliases, key: str) -> list[str]:
    """List the other spellings of the subject with this key."""
    others = ((Subject.of(own), name) for own, name in aliases.names.items() if own != key)
    return sorted(other.name for other, name in others if other._replace(name=name).key == key)


def own_note(workspace: Workspace, aliases: Aliases, key: str) -> str | None:
    """Find the user's note that is named after a subject, or else after one of its aliases."""
    for name in Subject.of(key).name, *spellings_of(aliases, key):
        notes = workspace.vault.named(f"{name}.md")
        if own := [path for path in notes if not path.startswith(f"{workspace.root}/")]:
            return min(own, key=lambda path: (path.count("/"), path))
    return None


def join_spellings(aliases: Aliases, preferred: Subject, spellings: list[str]) -> None:
    """Point each spelling, and each alias of one, straight at the preferred name."""
    keys = {Subject(preferred.type, spelling).key for spelling in spellings}
    led_there = [
        key
        for key, name in aliases.names.items()
        if key.startswith(f"{preferred.type}:") and Subject(preferred.type, name).key in keys
    ]
    aliases.names |= dict.fromkeys([*sorted(keys), *led_there], preferred.name)
    if preferred.key not in keys:  # or else only its capitals are changed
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
