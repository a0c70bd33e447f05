"""The JSON files in a workspace's system folder, each kept in step with a Markdown twin.

The plugin reads and writes the JSON, and Obsidian Sync carries only the Markdown. The home folder
knows what the two last agreed on, and so which of them has changed.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import orjson
from pydantic import BaseModel

from echo_notes.core.errors import about
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.stored import Stored, parse_stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import read_text, update, write_text
from echo_notes.memory.store.formats import Absent, PluginFile, PluginObject, fenced_json, json_in
from echo_notes.memory.store.relations import Relations, RelationType
from echo_notes.vault.blocks import Block
from echo_notes.vault.folder import Vault

MANIFEST = "echo-memory"
_DATA = Block("echo-memory-twin")
_INDENTED = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE


class User(PluginObject):
    display_name: str
    role: str = ""
    recent_goal: str = ""


class Run(PluginObject):
    fingerprint: str
    transcript_path: str
    candidate_path: str
    meeting_path: Absent[str] = None
    provider: str = ""
    model: str = ""
    created_at: str = ""


class Manifest(PluginFile):
    root_folder: str
    language: Literal["en", "zh"] = "zh"
    initialized_at: str = ""
    user: User
    paths: dict[str, str | dict[str, str]]
    runs: dict[str, Run] = {}
    entity_index: dict[str, str] = {}


class Aliases(Stored):
    names: dict[str, str]
    """The preferred name, by the key of each other spelling."""


class Dismissed(Stored):
    pairs: list[tuple[str, str]]
    """Ids of entries between which no relation is suggested again."""
    apart: list[tuple[str, str]] = []
    """Keys of subjects that are not suggested again to be one."""


class Comparison(BaseModel):
    """What a model made of an entry beside the earlier ones that are most like it."""

    inputs: str
    """A fingerprint of what it was shown."""
    type: RelationType | None = None
    earlier: str | None = None


class Progress(BaseModel):
    """What a later meeting seems to say of an action."""

    state: Literal["done", "moved", "dropped"]
    recording_id: str
    said: str
    """The fingerprint of the sentence."""
    is_dismissed: bool = False


class Compared(Stored):
    """A model's suggestions. They hold no words, and change nothing until the user agrees."""

    entries: dict[str, Comparison] = {}
    """By the later entry's id."""
    actions: dict[str, list[Progress]] = {}
    """By the action's key."""
    meetings: dict[str, str] = {}
    """By each pair of meetings, a fingerprint of the actions and speech that were compared."""


FILE_NAMES: dict[type[Stored], str] = {
    Manifest: MANIFEST,
    Relations: f"{MANIFEST}-relations",
    Aliases: f"{MANIFEST}-aliases",
    Dismissed: f"{MANIFEST}-unrelated",
    Compared: f"{MANIFEST}-compared",
}
EMPTY: dict[type[Stored], dict[str, Any]] = {
    Relations: {"updated_at": "", "relations": {}},
    Aliases: {"names": {}},
    Dismissed: {"pairs": []},
    Compared: {},
}
"""What a file holds before it is first written. The manifest must exist."""


class _Agreed(Stored):
    by_name: dict[str, str] = {}


def reconcile(vault: Vault, folder: str) -> None:
    """Bring each JSON file and its twin into agreement. A damaged one is reported, never copied."""
    with lock("writer"):
        state = home_folder("twins") / f"{vault.id}.json"
        before = (read_stored(state, _Agreed, "Remove it.") or _Agreed()).by_name
        agreed = dict(before)
        for model, name in FILE_NAMES.items():
            if content := _reconciled(vault, f"{folder}/{name}", model, before.get(name)):
                agreed[name] = fingerprint(content)
        if agreed != before:
            write_stored(state, _Agreed(by_name=agreed))


def with_json_changed(text: str, change: Callable[[str], str]) -> str:
    """Apply `change` to the JSON inside a Markdown twin, or inside a copy of one."""
    if (json := json_in(_DATA, text)) is None or (changed := change(json)) == json:
        return text
    return _DATA.write(text, fenced_json(changed))


def _reconciled(vault: Vault, base: str, model: type[Stored], agreed: str | None) -> Any:
    file, twin = vault.path(f"{base}.json"), vault.path(f"{base}.md")
    with about(twin):
        in_twin = json_in(_DATA, read_text(twin)) or "" if twin.exists() else None
    in_file = read_text(file).removeprefix("\ufeff") if file.exists() else None
    with suppress(orjson.JSONDecodeError):
        if in_file and in_twin and (same := orjson.loads(in_file)) == orjson.loads(in_twin):
            return same
    own, synced = _checked(in_file, file, twin, model), _checked(in_twin, twin, file, model)
    if own is None or synced is None:
        content = synced if own is None else own
    elif agreed in (fingerprint(own), fingerprint(synced)):
        content = own if agreed == fingerprint(synced) else synced
    else:
        content = _merged(own, synced)
    text = orjson.dumps(content, option=_INDENTED).decode()
    if content != own:
        write_text(file, text)
    if content != synced:
        opening = LABELS[vault.notes.label_language]["twin"].format(name=file.name)
        update(twin, lambda note: _DATA.write(note or f"{opening}\n", fenced_json(text)))
    return content


def _checked(json: str | None, file: Path, other: Path, model: type[Stored]) -> Any:
    if json is None:
        return None
    remade = f", or remove it to have it made again from {other.name}" if other.exists() else ""
    parse_stored(json, file, model, f"Restore it{remade}. Nothing was changed.")
    return orjson.loads(json)


def _merged(own: Any, synced: Any) -> Any:
    """Merge two versions that both changed. Nothing is dropped, and the longer history wins."""
    if isinstance(own, list) and isinstance(synced, list):
        return synced + [item for item in own if item not in synced]
    if not (isinstance(own, dict) and isinstance(synced, dict)):
        return synced
    if isinstance(own.get("history"), list) and isinstance(synced.get("history"), list):
        return max(synced, own, key=lambda record: len(record["history"]))
    return own | {key: _merged(own.get(key), value) for key, value in synced.items()}
