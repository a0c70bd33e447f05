"""The wiki and project pages as they were read, and the only places that a draft may aim at."""

import os
import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.files import fold, unreserved
from echo_notes.core.settings.features import UpkeepSettings
from echo_notes.core.strings import first_bytes, one_line
from echo_notes.core.writer import is_revision, read_text
from echo_notes.notes.wiki.points import WikiPoint, find_points, is_bare
from echo_notes.notes.wiki.raw import INDEX_NAME, notes_in
from echo_notes.vault.finding import TRANSCRIPT_SUFFIX, original_of, title_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import resolve
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import read_properties
from echo_notes.vault.sources import is_generated

PAGE_KEY = "echo_page"
"""On a page that `maintain` made, which may go again once nothing is left on it."""
_NOT_IN_NAME = re.compile(r'[:*?"<>|#^\[\]%`\x00-\x1f\x7f-\x9f]')
_MANAGED = re.compile(r"<!-- (?:echo-[\w:-]+:start|ROLLING-SUMMARY:START)")
_LONGEST_NAME_BYTES, _DEEPEST = 180, 5


class Pages:
    def __init__(self, vault: Vault, settings: UpkeepSettings) -> None:
        self.vault = vault
        self.folders = [_as_on_disk(vault, settings.wiki_folder)]
        self.folders += [_as_on_disk(vault, settings.projects_folder)]
        self.index = f"{self.folders[0]}/{INDEX_NAME}"
        self.texts: dict[str, str] = {}
        self.closed: dict[str, EchoNotesError | OSError] = {}
        """Pages that cannot be patched, each with the reason."""
        self._citing: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._sources: dict[tuple[str, str], str] = {}
        for path in notes_in(vault, *self.folders):
            if fold(path) == fold(self.index):
                self.index = path
            else:
                self.read(path)

    def read(self, path: str) -> None:
        self.texts.pop(path, None)
        try:
            with about(path):
                if (file := self.vault.confined(path)).exists():
                    read_properties(text := read_text(file))
                    if is_generated(text) or _MANAGED.search(text):
                        raise EchoNotesError(
                            "Another command writes this page, so it takes no points. Try again."
                        )
                    self.put(path, text)
        except (EchoNotesError, OSError) as error:
            self.closed[path] = error
            self._by_name[fold(title_of(path))].append(path)

    def put(self, path: str, text: str | None) -> None:
        """Take this as what the page now holds. None means that it is gone."""
        if text is None:
            self.texts.pop(path, None)
            return
        for point in find_points(text):
            self._citing[self.source_of(path, point)].add(path)
        self.texts[path] = text
        if path not in (named := self._by_name[fold(title_of(path))]):
            named.append(path)

    def citing(self, source: str) -> list[str]:
        return sorted(path for path in self._citing.get(source, ()) if path in self.texts)

    def source_of(self, page: str, point: WikiPoint) -> str:
        """Resolve a point's link to its source. Empty if the link is broken."""
        if (key := (point.source, posixpath.dirname(page))) not in self._sources:
            self._sources[key] = ""
            with suppress(EchoNotesError):
                self._sources[key] = resolve(self.vault, key[0], page) if key[0] else ""
        return self._sources[key]

    def aimed_at(self, given: str) -> str | None:
        """The page that a model means, or None if that is no place for a draft."""
        typed = given.strip().removeprefix("[[").removesuffix("]]").replace("\\", "/")
        typed = re.sub(r"(?i)\.md$", "", typed)
        if (path := f"{typed}.md") in self.texts:
            return path if self._is_inside(path) else None
        parts = [one_line(_NOT_IN_NAME.sub(" ", part)) for part in typed.split("/")]
        if any(not part or part[0] == "." for part in parts) or len(parts) > _DEEPEST:
            return None
        parts = [_portable(part) for part in parts]
        path = "/".join(parts if parts[1:] else [self.folders[0], *parts]) + ".md"
        folder = next((f for f in self.folders if fold(path).startswith(f"{fold(f)}/")), None)
        if not folder:
            return None
        path = f"{folder}/{path.split('/', folder.count('/') + 1)[-1]}"
        named = self._by_name.get(fold(title_of(path)), [])
        path = next((own for own in named if fold(own) == fold(path)), [*named, path][0])
        is_taken = fold(path) == fold(self.index) or path.endswith(TRANSCRIPT_SUFFIX)
        if is_taken or is_revision(path) or original_of(path) or not self._is_inside(path):
            return None
        return path

    def _is_inside(self, path: str) -> bool:
        """Whether a page is really in our folders. A symbolic link could lead anywhere."""
        real = Path(os.path.realpath(self.vault.path(path)))
        return any(real.is_relative_to(self.vault.path(folder)) for folder in self.folders)


def is_empty_page(text: str) -> bool:
    """Whether `maintain` made this page, and nothing of its own or the user's is on it."""
    return is_bare(text) and read_properties(text).keys() - {HOLDS_PRIVATE_KEY} == {PAGE_KEY}


def _portable(name: str) -> str:
    return unreserved(first_bytes(name, _LONGEST_NAME_BYTES).rstrip(". "))


def _as_on_disk(vault: Vault, folder: str) -> str:
    """Spell a folder as the vault does, so that `Wiki/` gets no `wiki/` beside it."""
    if vault.path(folder).is_dir():
        return folder
    found = (path for path in vault.files if fold(path).startswith(f"{fold(folder)}/"))
    return "/".join(next(found, folder).split("/")[: folder.count("/") + 1])
