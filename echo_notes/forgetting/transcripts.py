"""What forgetting removes of transcripts, minutes, exports and checkpoints."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import cast, get_args

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.files import delete_file
from echo_notes.core.strings import as_list
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import as_typed, is_revision, read_bytes, read_text
from echo_notes.forgetting.target import Removal, Target, deletion, edit
from echo_notes.speech.export import EXPORTS_KEY, Format, export_code, render
from echo_notes.vault.blocks import bare_words
from echo_notes.vault.finding import (
    JSON_SUFFIXES,
    TRANSCRIPT_SUFFIX,
    base_of,
    find_all_transcripts,
    frontmatter_of,
    original_of,
    originals_first,
)
from echo_notes.vault.links import find_links, leads_to
from echo_notes.vault.playable import is_copy_of
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import users_part

_JSON = re.compile(r"\.(?:transcript|digest|analysis|actions)(?:\.backup-[\d-]+)?\.json$")
_RECORDING_ID = re.compile(rb'"recording_id": *"(\w+)"')
_OUR_JSON = re.compile(rb'\W*"version": *\d+,\s*"(?:by_template|by_purpose|closed)"')
_CALLOUT = "|".join(labels["callout_title"] for labels in LABELS.values())
_ALIAS = "|".join(labels["view_transcript"] for labels in LABELS.values())
_OUR_LINK = re.compile(
    rf"^(?:[ \t>]*\[!note\] (?:{_CALLOUT})\r?\n)?[ \t>]*"
    rf"(?P<link>\[\[[^\n|]*\|(?:{_ALIAS})\]\]|\[(?:{_ALIAS})\]\(\S*\))(?:\r?\n|\Z)",
    re.MULTILINE,
)
# The parts of a page that depend on the names of files.
_NAMING = re.compile(r"(?s)<(title|h1|audio)\b.*?</\1>")


def links_in_notes(target: Target) -> Iterator[Removal]:
    """Remove the links that `process` put in notes. The rest of a note is the user's."""
    vault = target.vault

    def unlinked(note: str, text: str) -> str:
        def dropped(line: re.Match[str]) -> str:
            links = find_links(line["link"])
            found = (leads_to(vault, link, note, t) for link in links for t in target.transcripts)
            return "" if any(found) else line[0]

        return _OUR_LINK.sub(dropped, text)

    for note, text in target.texts(".md"):
        if _OUR_LINK.search(text):
            with suppress(EchoNotesError, OSError):  # a link holds nothing that was said
                yield from edit(vault.path(note), partial(unlinked, note))


def transcripts(target: Target) -> Iterator[Removal]:
    """Remove the JSON files, then the transcripts, from which a second try would start.

    What the user wrote above or below a transcript stays.
    """
    vault, kept = target.vault, list[str]()
    for path in sorted(_json_files(target)):
        yield Removal("delete", vault.path(path), partial(_delete, vault.path(path)))
    exports = []
    for path in sorted(target.transcripts | _backups(target), key=originals_first):
        if (file := vault.path(path)).is_file():
            with about(file):
                own = users_part(read_text(file))
            if own and bare_words(own) not in kept:
                kept.append(bare_words(own))
                exports += edit(file, users_part)
            else:
                exports.append(Removal("delete", file, partial(_delete, file)))
    yield from reversed(exports)


def recordings(target: Target) -> Iterator[Removal]:
    return (deletion(target.vault.path(path)) for path in audio_files(target))


def audio_files(target: Target) -> list[str]:
    """List the recording under each of its names, and its playable copies."""
    vault = target.vault
    copies = {
        path
        for path in vault.files
        if path.endswith(".flac")
        and any(is_copy_of(vault.path(path), id) for id in target.recording_ids)
    }
    return sorted(path for path in target.recordings | copies if vault.path(path).is_file())


def former_paths(target: Target) -> set[str]:
    """Return the paths that its files were moved or deleted from, to which citations may lead."""
    vault = target.vault
    places = {_JSON.sub(TRANSCRIPT_SUFFIX, path) for path in _json_files(target)}
    for path in target.recordings | target.former_recordings:
        places.add(Recording(vault, path, "", 0, 0).transcript_paths()[0])
    return {path for path in places | target.former_recordings if not vault.path(path).exists()}


def _json_files(target: Target) -> set[str]:
    """Find the JSON files that name the recording, wherever a move has left them.

    Empty minutes name no recording. They count if they lie beside its transcript, in our format.
    """
    vault, files, found = target.vault, set(target.vault.files), set()
    bases = set(map(base_of, target.transcripts))
    for path in files:
        base, is_derived = _JSON.subn("", original_of(path, files) or path)
        if is_derived:
            content = vault.path(path).read_bytes()
            ids = {own.decode() for own in _RECORDING_ID.findall(content)}
            is_ours = base in bases and (_OUR_JSON.match(content) or path.endswith(JSON_SUFFIXES))
            if ids & target.recording_ids or (is_ours and not ids):
                found.add(path)
    return found


def _backups(target: Target) -> set[str]:
    """Find the backups of a transcript in the plugin's oldest form, which has no properties."""
    names = {path[:-3] for path in target.transcripts if path.endswith(TRANSCRIPT_SUFFIX)}
    found = (path for path in target.vault.files if is_revision(path) and path.endswith(".md"))
    return {
        path
        for path in found
        if path.rpartition(".backup-")[0] in names and not frontmatter_of(target.vault, path)
    }


def _delete(file: Path) -> None:
    delete_file(file)
    if file.name.startswith(f"{file.parent.name}."):
        with suppress(OSError):
            file.parent.rmdir()  # the transcript's own folder, once it is empty


def exports(target: Target) -> Iterator[Removal]:
    """Delete each file that `export` noted in the transcript, or would write just so."""
    vault, noted = target.vault, set[str]()
    for path in target.transcripts:
        with suppress(EchoNotesError, OSError):
            noted.update(as_list(TranscriptFile(vault, path).properties().get(EXPORTS_KEY)))

    @cache
    def rendered(format: Format) -> set[str]:
        texts = (render(own, format, "", url) for own in target.speech for url in (None, "a"))
        return set(map(_comparable, texts))

    for path in vault.files:
        suffix = path.rpartition(".")[2].lower()
        format = cast("Format", suffix if suffix in get_args(Format) else "txt")
        if suffix in (*get_args(Format), "md", "docx", "pdf") and path not in target.recordings:
            with suppress(EchoNotesError, OSError):
                is_ours = bool(noted) and export_code(read_bytes(vault.path(path))) in noted
                if not is_ours and suffix not in ("docx", "pdf"):
                    text = as_typed(read_text(vault.path(path)))
                    is_ours = bool(text.strip()) and _comparable(text) in rendered(format)
                if is_ours and not _is_a_source(target, path):
                    yield deletion(vault.path(path))


def _comparable(text: str) -> str:
    return _NAMING.sub("", text).strip()


def _is_a_source(target: Target, path: str) -> bool:
    """Say whether a file was itself processed, as subtitles can be, and so is a recording."""
    others = (TranscriptFile(target.vault, own) for own in find_all_transcripts(target.vault))
    return any(own.recording_path() == path for own in others)
