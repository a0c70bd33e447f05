"""What forgetting removes of Echo Memory: candidates, relations, and each line that cites them."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from echo_notes.core.files import delete_file
from echo_notes.core.progress import warn
from echo_notes.core.stored import DamagedError
from echo_notes.core.wording import wording
from echo_notes.forgetting.target import Removal, Target, deletion, edit
from echo_notes.forgetting.transcripts import former_paths
from echo_notes.memory.pages.lines import SHORT_ID, cites
from echo_notes.memory.pages.page import BLOCKS, CONTEXT_BLOCK
from echo_notes.memory.session import open_memory, reading
from echo_notes.memory.store.cache import cache_folder
from echo_notes.memory.store.location import find_workspace
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.package import REVIEW_SUFFIX, review_path
from echo_notes.memory.store.subjects import recording_code
from echo_notes.memory.store.system_files import with_json_changed
from echo_notes.memory.store.workspace import Workspace

_ITEM = re.compile(r"^(?:[-*+] .*(?:\n[ \t]+\S.*)*|#+ .*)\n?", re.MULTILINE)
_PACKAGE_ID = re.compile(rb'"(?:id|candidateId)": *"(memory-[\w-]+)"')
_LANGUAGES = wording("memory", "en"), wording("memory", "zh")
# These lines point from an entry to another one. Any other link is to the entry's own source.
_ASIDES = tuple(
    w["entry"][key].partition("{")[0] for w in _LANGUAGES for key in ("again", "relation")
)
_INCLUDED_LABELS = "|".join(w["context"]["included"].partition("{")[0] for w in _LANGUAGES)
_INCLUDED = re.compile(rf"(?m)^({_INCLUDED_LABELS})(\d+)")


def removals(target: Target) -> Iterator[Removal]:
    if not (workspace := find_workspace(target.vault, target.settings.memory.folder)):
        return
    vault, files = target.vault, sorted(workspace.files())
    with reading(workspace) as store:
        own = _candidates(store, target, files)
        ids = [row.id[:SHORT_ID] for row in store.rows.values() if row.package in own]
    is_cited = cites(own, target.transcripts | target.recordings | former_paths(target))
    system, edits = f"{workspace.path('systemDir')}/", []
    for path in files:
        if path.startswith(f"{workspace.path('logsDir')}/"):
            edits += edit(vault.path(path), partial(_without_lines, target, is_cited))
        elif path.startswith(system) and path.endswith(".json"):
            edits += edit(vault.path(path), partial(_without_records, target, own, path))
        elif path.startswith(system) and path.endswith(".md"):
            without = partial(_without_records, target, own, path)
            edits += edit(vault.path(path), partial(with_json_changed, change=without))
        elif path.endswith(".md") and path not in own:
            edits += edit(vault.path(path), partial(_without_items, is_cited, ids))
    yield from edits
    yield from (deletion(vault.path(path)) for path in sorted(own, key=len, reverse=True))


def memory_views(target: Target) -> Iterator[Removal]:
    """Rebuild the views, and delete the caches of all vaults, as this one may have been moved."""
    if (workspace := find_workspace(target.vault, target.settings.memory.folder)) or _caches():
        yield Removal("delete", cache_folder(), partial(_rebuild, target, workspace))


def _rebuild(target: Target, workspace: Workspace | None) -> None:
    for file in _caches():
        delete_file(file)
    if not workspace:
        return
    with open_memory(workspace, target.settings.memory, "rebuild") as store:
        pass
    pages = workspace.manifest.entity_index
    kept = {key: page for key, page in pages.items() if target.vault.path(page).exists()}
    workspace.change_manifest(lambda manifest: setattr(manifest, "entity_index", kept))
    for problem in store.damage:
        warn(problem)


def _caches() -> list[Path]:
    return list(cache_folder().iterdir())


def _candidates(store: MemoryStore, target: Target, files: list[str]) -> set[str]:
    """Find its packages, reviews and their copies. A damaged one is known by names in its text."""
    workspace = store.workspace
    transcripts = dict(store.cache.execute("SELECT path, transcript FROM packages"))
    own = {path for path, transcript in transcripts.items() if transcript in target.transcripts}
    ids = [f'"{recording_id}"' for recording_id in target.recording_ids]
    names = [name for path in target.transcripts for name in (f'"{path}"', f"[[{path}]]")]
    sources = [f'"recordingPath": "{path}"' for path in target.recordings]
    inside = [path for path in files if path.startswith(f"{workspace.path('candidatesDir')}/")]
    for path in inside:
        if not path.endswith(REVIEW_SUFFIX):
            text = target.vault.path(path).read_bytes().decode(errors="replace")
            is_lost = path not in transcripts or not target.vault.path(transcripts[path]).exists()
            if any(clue in text for clue in ([*ids, *names, *sources] if is_lost else ids)):
                own.add(path)
    # Reviews and copies hold their package's id, which is in no file of the user's.
    texts = {path: target.vault.path(path).read_bytes() for path in inside}
    codes = {code for path in own & texts.keys() for code in _PACKAGE_ID.findall(texts[path])}
    own |= set(map(review_path, own))
    return {path for path in inside if path in own or codes & {*_PACKAGE_ID.findall(texts[path])}}


def _without_items(is_cited: Callable[[str], bool], ids: list[str], text: str) -> str:
    def kept(item: re.Match[str]) -> str:
        if not is_cited(item[0]):
            return item[0]
        lines = item[0].splitlines(keepends=True)
        rest = [n for n in lines if not (n.strip(" \t-").startswith(_ASIDES) and is_cited(n))]
        return "" if any(map(is_cited, rest)) else "".join(rest)

    for block in BLOCKS if is_cited(text) else ():
        if body := block.read(text):
            cut = _ITEM.sub(kept, body)
            if block == CONTEXT_BLOCK:
                fewer = body.count("\n- ") - cut.count("\n- ")
                cut = _INCLUDED.sub(lambda line: f"{line[1]}{int(line[2]) - fewer}", cut)  # noqa: B023
            text = block.write(text, cut.strip("\n"))
    # Below its block, the inbox keeps drafts for items that were decided elsewhere.
    return re.sub(rf"(?m)^- (?:{'|'.join(ids) or '(?!)'}): .*\n?", "", text)


def _without_lines(target: Target, is_cited: Callable[[str], bool], text: str) -> str:
    """Drop the run log's lines about it. The plugin's log names a transcript by its bare path."""
    names = [f"{gap}{path}" for path in target.transcripts for gap in " ："]
    lines = text.splitlines(keepends=True)
    return "".join(n for n in lines if not is_cited(n) and not any(name in n for name in names))


def _without_records(target: Target, candidates: set[str], path: str, text: str) -> str:
    """Drop its records from a manifest, relations, aliases or the plugin's checkpoints."""
    try:
        content = orjson.loads(text.removeprefix("\ufeff"))
    except orjson.JSONDecodeError:
        raise DamagedError(
            f"{path}: This file is damaged, and may hold words of the recording. Restore or "
            "remove it, then forget again."
        ) from None
    codes = [f"{recording_code(recording_id)})" for recording_id in target.recording_ids]

    def is_derived(key: str, record: Any) -> bool:
        if not isinstance(record, dict):
            return key.endswith(tuple(codes))  # the alias of an unnamed speaker
        ends = [record, record.get("source"), record.get("target")]
        paths = (end.get("candidatePath") for end in ends if isinstance(end, dict))
        return key in target.transcripts or not candidates.isdisjoint(paths)

    is_changed = False
    for name in "runs", "relations", "checkpoints", "names":
        if isinstance(content, dict) and isinstance(records := content.get(name), dict):
            content[name] = {
                key: item for key, item in records.items() if not is_derived(key, item)
            }
            is_changed |= len(content[name]) < len(records)
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(content, option=options).decode() if is_changed else text
