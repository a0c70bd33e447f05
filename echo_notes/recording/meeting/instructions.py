"""The assistant's prompts and context files. The user's wording of an intent wins over ours."""

import re
from typing import Literal, get_args

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import report
from echo_notes.core.templating import render_prompt
from echo_notes.core.writer import as_typed, read_text, write_unless_there
from echo_notes.recording.meeting.context import without_private
from echo_notes.recording.meeting.dialogue import clipped
from echo_notes.recording.meeting.record import PROMPTS, Meeting, MeetingStore
from echo_notes.vault.privacy import private_files
from echo_notes.vault.properties import body_start

Intent = Literal["answer", "suggest", "ask-back", "explain"]
INTENTS: tuple[Intent, ...] = get_args(Intent)

_UNSAID = re.compile(
    r"<!--[^\n]{0,500}?-->|%%[^%]{0,5000}%%|\[\[[^\[\]\n]*#(?:t=|\^t\d)[^\[\]\n]*\]\]"
)
_MOST_INTENT_BYTES = 2_000


def prompt(name: str, **values: object) -> str:
    return render_prompt(__package__, name, **values)


def intent_prompt(store: MeetingStore, intent: Intent) -> str:
    own = store.vault.path(f"{store.folder}/{PROMPTS}/{intent}.md")
    text = _body(read_text(own)) if own.is_file() else ""
    return clipped(text, _MOST_INTENT_BYTES) or prompt(intent)


def copy_intent_prompts(store: MeetingStore) -> list[str]:
    """Copy the missing intent prompts into the vault, and return the paths of all."""
    paths = [f"{store.folder}/{PROMPTS}/{intent}.md" for intent in INTENTS]
    for intent, path in zip(INTENTS, paths, strict=True):
        write_unless_there(store.vault.path(path), f"{prompt(intent)}\n")
    return paths


def context_files(meeting: Meeting, most_bytes: int, may_be_private: bool) -> dict[str, str]:
    """The two context files, as far as they may be sent and fit."""
    vault, found = meeting.vault, {}
    paths = {"about_the_user": meeting.store.personal_context, "about_the_project": meeting.context}
    present = {name: path for name, path in paths.items() if path and vault.path(path).is_file()}
    withheld = set() if may_be_private else private_files(vault, present.values())
    for name, path in present.items():
        try:
            text = read_text(vault.path(path))
            text = _body(text if may_be_private else without_private(meeting.store, text))
        except (EchoNotesError, OSError) as error:
            report(f"The assistant goes without a context file. {explain(error)}")
            continue
        if path in withheld:
            report(f"{path} is private, so the assistant goes without it.")
            continue
        share = most_bytes // 3 if name == "about_the_user" else most_bytes
        if len(text.encode()) > share:
            report(f"{path} is long, so the assistant reads only its start and its end.")
        found[name] = clipped(text, share)
        most_bytes -= len(found[name].encode())
    return found


def _body(text: str) -> str:
    return _UNSAID.sub("", as_typed(text[body_start(text) :])).strip()
