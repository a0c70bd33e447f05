"""Broken links and orphans, the list of pages, and the privacy of pages. None needs a model."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from echo_notes.core.errors import EchoNotesError, about, explain
from echo_notes.core.files import fold
from echo_notes.core.outcome import BrokenLink, Health
from echo_notes.core.progress import warn
from echo_notes.core.settings.features import UpkeepSettings
from echo_notes.core.writer import is_revision, read_text, update
from echo_notes.notes.wiki.journal import current_text, replace_page
from echo_notes.notes.wiki.pages import Pages
from echo_notes.notes.wiki.points import MARK
from echo_notes.notes.wiki.raw import INDEX_NAME, notes_in
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.finding import title_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, format_link, link_text, resolve
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY, private_files
from echo_notes.vault.properties import Bare, Value, write_properties

_LIST = Block("echo-notes-pages")
_REPORT = "<!-- echo-memory-report:start"
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:\S", re.IGNORECASE)


def check_links(vault: Vault, settings: UpkeepSettings) -> Health:
    """Find broken links on the wiki and project pages, and pages that no note links to."""
    pages = set(notes_in(vault, settings.wiki_folder, settings.projects_folder))
    health, reached = Health(), set[str]()

    @cache
    def ends(target: str, folder: str) -> list[str]:
        try:
            return [resolve(vault, target, f"{folder}/note.md".lstrip("/"))]
        except EchoNotesError:  # Obsidian chooses among namesakes, so that link is not broken
            return [] if "/" in target else [*vault.named(target), *vault.named(f"{target}.md")]

    notes = [path for path in vault.files if path.lower().endswith(".md") and not is_revision(path)]
    for path in notes if pages else ():
        try:
            text = read_text(vault.path(path))
        except (EchoNotesError, OSError):
            if path in pages:
                health.unreadable.append(path)
            continue
        if MARK in text or fold(posixpath.basename(path)) == INDEX_NAME:
            reached.add(path)  # the list of pages leads to it, unless it is private
        for line, target in _links(text) if _REPORT not in text else ():
            found = ends(target, posixpath.dirname(path))
            reached.update(end for end in found if end != path)
            if not found and path in pages and not _SCHEME.match(target):
                health.broken_links.append(BrokenLink(path=path, line=line, target=target))
    health.orphans = sorted(pages - reached - set(health.unreadable))
    return health


def update_privacy_and_index(vault: Vault, settings: UpkeepSettings) -> None:
    """Mark as private the pages that quote a private note, and list the others in the index."""
    pages = Pages(vault, settings)
    cited = {path for path, text in pages.texts.items() if MARK in text}
    private = private_files(vault, vault.files) if cited else set()
    quoting = {page for source in private for page in pages.citing(source)}
    flag: dict[str, Value] = {HOLDS_PRIVATE_KEY: Bare("true")}
    try:
        for path in sorted(quoting - private):
            update(vault.path(path), lambda text: write_properties(text, flag), create=False)
        with about(pages.index):
            _list(vault, pages, sorted(cited - private - quoting, key=fold))
    except (EchoNotesError, OSError) as error:
        warn(explain(error))


def _list(vault: Vault, pages: Pages, paths: list[str]) -> None:
    parts = []
    for folder in pages.folders:
        own = (path for path in paths if fold(path).startswith(f"{fold(folder)}/"))
        links = [format_link(vault, path, pages.index, link_text(title_of(path))) for path in own]
        parts += [f"## {escape(folder)}", "\n".join(f"- {link}" for link in links)] if links else []
    before = current_text(vault, pages.index)
    if parts:
        update(vault.confined(pages.index), lambda text: _LIST.write(text, "\n\n".join(parts)))
    elif before and (span := _LIST.span(before)):
        rest = before[: span[0]].removesuffix("\n").removesuffix("\r") + before[span[1] :].lstrip()
        replace_page(vault, pages.index, before, rest if rest.strip() else None)
    vault.clear_listing()


def _links(text: str) -> Iterator[tuple[int, str]]:
    line, position = 1, 0
    # The added line makes frontmatter plain text: it may be broken, and may hold a link.
    for link in find_links(f"\n{text}"):
        line, position = line + text.count("\n", position, link.offset), link.offset
        yield line, link.target
