"""The vault's atomic notes as the index knows them, and the map of them."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from echo_notes.core.settings.features import ZettelSettings
from echo_notes.core.wording import wording
from echo_notes.core.writer import keep_revision, update
from echo_notes.search.store import Index
from echo_notes.vault.atomic import is_map
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, format_link, link_text
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import Bare, body_start, read_properties, write_properties

MAP_TITLE = "_A-mem MOC"
_USUAL_FOLDER = "A-mem"
_MAP = Block("echo-notes-atomic-map")
_CONTEXT = re.compile(r"(?:\]\]|\.md\)) — ([^\r\n]*)")
_EMPTY_CATEGORY = re.compile(r"(?m)^## .*\n\s*(?=^## |^<!-- echo-notes-atomic-map:end|\Z)")


class Atom(NamedTuple):
    id: str
    path: str
    title: str
    category: str
    context: str
    created: str
    source: str | None
    recording_id: str | None
    private: bool


def read_atoms(index: Index) -> dict[str, Atom]:
    """Read the atomic notes by id. Of a note and its copy, the shorter path counts."""
    query = """SELECT atom, path, heading, category, summary, created, source, recording_id, private
        FROM files WHERE atom NOT NULL ORDER BY length(path) DESC, path"""
    return {row[0]: Atom(*row) for row in index.db.execute(query)}


def notes_folder(index: Index, settings: ZettelSettings) -> str:
    """Choose the folder for new notes: the setting, the map's, or the one with most of them."""
    paths = index.column("SELECT path FROM files WHERE title = ? ORDER BY path", MAP_TITLE)
    paths = paths or index.column("SELECT path FROM files WHERE atom NOT NULL")
    found = Counter(map(posixpath.dirname, paths)).most_common(1)
    return settings.folder or (found[0][0] if found else _USUAL_FOLDER)


def link_to(vault: Vault, atom: Atom, note: str) -> str:
    return format_link(vault, atom.path, note, link_text(atom.title))


def write_map(index: Index, settings: ZettelSettings) -> str | None:
    """Write the map and return its path, or None if there is neither a map nor a note."""
    vault, atoms = index.vault, read_atoms(index).values()
    path = posixpath.join(notes_folder(index, settings), f"{MAP_TITLE}.md")
    if not (atoms or vault.path(path).exists()):
        return None
    words = wording("atomic", vault.notes.label_language)
    lines, names = defaultdict(list), dict[str, str]()
    for atom in sorted(atoms, key=lambda atom: (atom.created, atom.path), reverse=True):
        category = atom.category or words["general"]
        key = category.casefold()
        names[key] = category
        context = f" — {escape(atom.context)}" if atom.context else ""
        lines[key].append(f"- {link_to(vault, atom, path)}{context}")
    body = "\n\n".join(f"## {escape(names[k])}\n\n" + "\n".join(lines[k]) for k in sorted(lines))
    private = Bare("true") if any(atom.private for atom in atoms) else None

    def change(text: str) -> str:
        if not _MAP.span(text) and is_map(read_properties(text)):
            keep_revision(vault.path(path))  # the plugin's list is not marked off from the rest
            text = f"{text[: body_start(text)]}\n# {words['map']}\n"
        text = _MAP.write(text or f"\n# {words['map']}\n", body)
        return write_properties(text, {"amem_moc": Bare("true"), HOLDS_PRIVATE_KEY: private})

    update(vault.path(path), change)
    return path


def map_without(text: str, gone: Collection[str], contexts: Mapping[str, str]) -> str:
    """Remove the notes at some paths from the map's text, and renew the contexts of others."""
    dropped, renewed = set(map(_name, gone)), {_name(path): own for path, own in contexts.items()}

    def changed(line: str) -> str:
        name = next((_name(unquote(link.target)) for link in find_links(line)), None)
        if name in renewed and (old := _CONTEXT.search(line)):
            return line[: old.start(1)] + escape(renewed[name]) + line[old.end(1) :]
        return "" if name in dropped else line

    kept = "".join(map(changed, text.splitlines(keepends=True)))
    return text if kept == text else _EMPTY_CATEGORY.sub("", kept)


def _name(path: str) -> str:
    return posixpath.basename(path).removesuffix(".md")
