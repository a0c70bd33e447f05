"""What the user typed: a message, a command or a skill, and the commands that need no search."""

import re
from collections.abc import Callable, Sequence

from echo_notes.chat import notes
from echo_notes.chat.conversation import Turn
from echo_notes.chat.skills import Skill
from echo_notes.core.errors import UsageError
from echo_notes.core.strings import one_line, sentence_spans, tokens, well_formed
from echo_notes.core.wording import wording
from echo_notes.core.writer import as_typed
from echo_notes.memory.extract.from_agent import LONGEST_TEXT
from echo_notes.vault.folder import Vault, slug

LONGEST_MESSAGE = 100_000
COMMANDS = ("ask", "remember", "correct", "attach", "detach", "save", "help")
_FIRST_TITLE = 60
_COMMAND = re.compile(r"[/／]([\w-]+)(?=\s|$)")

Skills = Callable[[], dict[str, Skill]]


def read_message(text: str, skills: Skills) -> tuple[Turn, Skill | None]:
    if len(text) > LONGEST_MESSAGE:
        raise UsageError(
            f"A message may have {LONGEST_MESSAGE:,} characters. Attach longer text as a note."
        )
    if not (text := storable(text).strip()):
        raise UsageError("The message is empty. Write something.")
    command = slug(found[1]) if (found := _COMMAND.match(text)) else ""
    turn, skill = Turn(text=text, command=command), None
    if command and command not in COMMANDS and not (skill := skills().get(command)):
        raise UsageError(f"There is no command or skill /{command}. /help lists them.")
    if command in COMMANDS and command not in ("detach", "help") and not turn.request:
        raise UsageError(f"Write what you mean after /{command}.")
    if command in ("remember", "correct") and len(turn.request) > LONGEST_TEXT:
        raise UsageError(f"/{command} takes {LONGEST_TEXT:,} characters at most. Shorten it.")
    return turn, skill


def attached_after(vault: Vault, turn: Turn, before: list[str], more: Sequence[str]) -> list[str]:
    names = [*more, turn.request] if turn.command == "attach" else more
    if turn.command == "detach":
        before = notes.detach(before, turn.request) if turn.request else []
    paths = list(dict.fromkeys([*before, *(notes.find_note(vault, name) for name in names)]))
    if len(paths) > notes.MOST_ATTACHED:
        raise UsageError(f"At most {notes.MOST_ATTACHED} notes can be attached. Detach some.")
    return paths


def ready_reply(vault: Vault, command: str, attached: list[str], skills: Skills) -> str:
    """Answer /help, /attach and /detach. Any other command gets an empty string."""
    words = wording("chat", vault.notes.label_language)
    if command == "help":
        listed = words["commands"] | {name: own.description for name, own in skills().items()}
        return "\n".join(f"- **/{name}** {about}" for name, about in listed.items())
    if command in ("attach", "detach"):
        key = "attached" if attached else "nothing_attached"
        return str(words[key].format(notes=", ".join(attached)))
    return ""


def first_title(turn: Turn) -> str:
    """Make a title of the first message, cut after a sentence or else after a word."""
    text = one_line(turn.request or turn.text)
    if len(text) <= _FIRST_TITLE:
        return text
    if ends := [end for _, end in sentence_spans(text) if _FIRST_TITLE // 4 < end <= _FIRST_TITLE]:
        return text[: ends[-1]]
    start = text[:_FIRST_TITLE]
    return f"{''.join(tokens(start)[:-1]) or start}…"


def storable(text: str) -> str:
    """Normalise line endings, and replace bytes from a terminal that are not UTF-8."""
    return as_typed(well_formed(text))
