"""The plugin's flags that keep a note, its recordings and all made from them out of automation."""

import re

from echo_notes.errors import EchoNotesError
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, leads_to
from echo_notes.vault.properties import is_true, read_properties
from echo_notes.vault.tags import find_tags
from echo_notes.vault.writer import read_text

PRIVATE_KEY = "echo_notes_private"
_NO_AUTOMATION_KEYS = ("echo_notes_disable_automation", "echo_notes_disable_auto_transcribe")
_NO_AUTOMATION_TAGS = {
    "echo-notes-no-auto",
    "echo-notes-disable-automation",
    "echo-notes-disable-auto-transcribe",
}
_ANY_FLAG = re.compile(r"echo[-_]notes[-_](?:private|no-auto|disable)", re.IGNORECASE)


def is_private(text: str) -> bool:
    """Whether a note or transcript says that it is private."""
    return _is_flagged(text, (PRIVATE_KEY,), {"echo-notes-private"})


def is_closed_to_automation(text: str) -> bool:
    return is_private(text) or _is_flagged(text, _NO_AUTOMATION_KEYS, _NO_AUTOMATION_TAGS)


def is_any_private(vault: Vault, *paths: str) -> bool:
    """Whether one of these files is private, or a private note links to it. Reads every note."""
    for note in (path for path in vault.files if path.lower().endswith(".md")):
        try:
            text = read_text(vault.path(note))
        except (EchoNotesError, OSError):
            if note in paths:
                return True
            continue
        if is_private(text) and (note in paths or _links_to(vault, note, text, paths)):
            return True
    return False


def _links_to(vault: Vault, note: str, text: str, paths: tuple[str, ...]) -> bool:
    # The added line makes frontmatter plain text: it may be broken, and may hold a link.
    links = find_links(f"\n{text}")
    return any(leads_to(vault, link, note, path) for link in links for path in paths if path)


def _is_flagged(text: str, keys: tuple[str, ...], tags: set[str]) -> bool:
    if not _ANY_FLAG.search(text):
        return False
    try:
        properties = read_properties(text)
    except EchoNotesError:
        return True  # a flag that cannot be read is obeyed
    return any(is_true(properties.get(key, "")) for key in keys) or bool(
        tags & {tag.partition("/")[0] for tag in find_tags(text)}
    )
