"""The notes that a conversation reads when they are attached, and writes to after a yes."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from echo_notes.chat.conversation import NoteEdit, Reply
from echo_notes.chat.page import BLOCK, answer_of
from echo_notes.core.errors import EchoNotesError, UsageError, require_unreserved
from echo_notes.core.files import fold
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.writer import as_typed, read_text, update
from echo_notes.memory.store.location import find_workspace
from echo_notes.search.documents import read_document
from echo_notes.search.passages import paragraphs
from echo_notes.search.searcher import Hit
from echo_notes.vault.blocks import Block, appended
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import (
    AmbiguousLinkError,
    find_links,
    format_link,
    possible_targets,
    resolve,
)
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY, SOURCES_KEY
from echo_notes.vault.properties import Bare, read_properties, write_properties

MOST_ATTACHED = 20
_REPORT_BLOCK, _MEETING_BLOCK = Block("echo-memory-report"), Block("echo-meeting")
_COMMENT = re.compile(r"<!--.*?-->")
_UNFIT_FOR_A_NAME = re.compile(r'[:*?"<>#^\[\]|\x00-\x1f]|[^/]{200}')


def find_note(vault: Vault, given: str) -> str:
    """Find a note by its name, a link to it, or its path."""
    name = _name(given)
    try:
        inside = vault.relative(Path(name)) if Path(name).is_file() else None
        path = inside or resolve(vault, name, "page.md")
    except AmbiguousLinkError as error:
        raise UsageError(str(error)) from None
    except (EchoNotesError, OSError):
        raise UsageError(f"{name}: The vault has no such note. Check its name.") from None
    vault.confined(path)
    if not path.lower().endswith(".md"):
        raise UsageError(f"{path}: Not a note. `echo-notes zettel add` makes notes of other files.")
    return path


def detach(attached: list[str], given: str) -> list[str]:
    """Remove a note from the attached ones by its name alone, since it may be gone."""
    ending = fold(f"/{_name(given).removesuffix('.md')}.md")
    if (kept := [path for path in attached if not fold(f"/{path}").endswith(ending)]) == attached:
        raise UsageError(f"{given}: No such note is attached. /detach alone detaches them all.")
    return kept


def current_paths(vault: Vault, paths: Iterable[str]) -> Iterator[str]:
    """Yield each attached note's path, following it if it has moved to another folder."""
    for path in paths:
        namesakes = [path] if vault.path(path).exists() else vault.named(posixpath.basename(path))
        if len(namesakes) == 1:
            yield namesakes[0]
        else:
            warn(f"The attached note {path} is gone. Attach it again, or detach it.")


def passages_of(vault: Vault, path: str) -> list[Hit]:
    if (document := read_document(vault, path)).problem:
        raise EchoNotesError(f"{path}: {document.problem}")
    made_from = {"transcript": document.transcript, "recording": document.recording}
    passages = [*document.passages, *paragraphs(_digest_in(vault, path), "note", document.date)]
    if not passages:
        warn(f"{path} holds nothing that a model is given, so attaching it has no effect.")
    return [Hit(**own._asdict(), path=path, score=0, **made_from) for own in passages]


def drawn_on(vault: Vault, path: str) -> list[str]:
    """The files that a report or a meeting's summary takes its words from."""
    found = list[str]()
    for target in dict.fromkeys(link.target for link in find_links(_digest_in(vault, path))):
        with suppress(EchoNotesError):
            found += possible_targets(vault, target, path)
    return [own for own in dict.fromkeys(found) if own != path]


def _digest_in(vault: Vault, path: str) -> str:
    """The text of a report or a meeting's summary, which search skips, on its own lines."""
    with suppress(EchoNotesError, OSError):
        text = as_typed(read_text(vault.path(path)))
        block = _MEETING_BLOCK if posixpath.basename(path) == "summary.md" else _REPORT_BLOCK
        if span := block.span(text):
            return "\n" * text.count("\n", 0, span[0]) + _COMMENT.sub("", text[slice(*span)])
    return ""


def plan_saving(vault: Vault, settings: Settings, given: str, reply: Reply) -> NoteEdit:
    name = _name(given).removesuffix(".md")
    if not name or _UNFIT_FOR_A_NAME.search(name):
        raise UsageError('Give the note a short name without : * ? " < > # ^ [ ] or |.')
    namesakes = [] if "/" in name else vault.named(f"{name}.md")
    path = find_note(vault, name) if namesakes else posixpath.normpath(f"{name}.md")
    _require_own_note(vault, settings, path)
    if not vault.path(path).exists():
        require_unreserved(path)
    text, is_new = answer_of(vault, path, reply), not vault.path(path).exists()
    sources = sorted({source.path for source in reply.sources} - {path})
    return NoteEdit(path=path, text=text, is_new=is_new, private=reply.private, sources=sources)


def save(vault: Vault, settings: Settings, edit: NoteEdit) -> None:
    _require_own_note(vault, settings, edit.path)
    file = vault.path(edit.path)

    def change(text: str) -> str:
        if file.exists() == edit.is_new:
            raise EchoNotesError(
                "It was made or removed since the preview, so nothing was written. Save it again."
            )
        text = appended(text, f"{edit.text}\n")
        listed = read_properties(text).get(SOURCES_KEY) or []
        links = [format_link(vault, path.lstrip("/"), edit.path) for path in edit.sources]
        sources = dict.fromkeys([*(listed if isinstance(listed, list) else [listed]), *links])
        text = write_properties(text, {SOURCES_KEY: list(map(str, sources)) or None})
        return write_properties(text, {HOLDS_PRIVATE_KEY: Bare("true")}) if edit.private else text

    update(file, change)


def _require_own_note(vault: Vault, settings: Settings, path: str) -> None:
    """Refuse a target where an answer would become a skill, or pass for speech or memory."""
    file = vault.confined(path)
    workspace = find_workspace(vault, settings.memory.folder)
    folders = [settings.conversations.skills_folder, *([workspace.root] if workspace else [])]
    if (
        fold(path).startswith(tuple(f"{fold(folder)}/" for folder in folders))
        or fold(path).endswith(".transcript.md")
        or (file.exists() and (BLOCK.span(read_text(file)) or path in find_all_transcripts(vault)))
    ):
        raise UsageError(
            f"{path}: An answer is not saved among skills or memory, nor in a transcript or a "
            "conversation. Name another note."
        )


def _name(given: str) -> str:
    name = given.strip().strip("\"'“”").replace("\\", "/")
    return re.split(r"[|#\]]", name[2:])[0].strip() if name.startswith("[[") else name
