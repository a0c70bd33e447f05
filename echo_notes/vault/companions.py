"""The platform's transcript and chat that belong to a meeting beside its recording."""

import posixpath
from collections.abc import Iterable
from typing import Literal

from echo_notes.audio.formats import PLAYABLE_SUFFIX, may_be_source
from echo_notes.core.strings import as_list
from echo_notes.core.writer import update
from echo_notes.vault.finding import find_all_transcripts, frontmatter_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link
from echo_notes.vault.platform_names import are_of_one_meeting, is_from_zoom, platform_title
from echo_notes.vault.properties import Value, read_properties, write_properties
from echo_notes.vault.recording import Recording, content_id, import_folder
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import COMPANION_IDS


def note_companion(
    file: TranscriptFile, role: Literal["transcript", "chat"], own: Recording
) -> None:
    def change(text: str) -> str:
        ids = dict.fromkeys([*as_list(read_properties(text).get(COMPANION_IDS)), own.id])
        link = format_link(file.vault, own.path, file.path)
        values: dict[str, Value] = {f"source_{role}": link, COMPANION_IDS: list(ids)}
        return write_properties(text, values)

    update(file.file, change, create=False)


def meeting_with(vault: Vault, recording_id: str) -> TranscriptFile | None:
    """Find the transcript that a file is part of, as its recording or as a companion."""
    for path in find_all_transcripts(vault):
        is_named = recording_id.encode() in frontmatter_of(vault, path)
        if is_named and recording_id in (file := TranscriptFile(vault, path)).recording_ids():
            return file
    return None


def namesakes(vault: Vault, path: str) -> list[str]:
    """List the files that are named like another part of this file's meeting."""
    folder, imports = posixpath.dirname(path), import_folder(vault)
    is_dated = is_from_zoom(path) or platform_title(path)
    return [
        other
        for other in vault.files
        if other != path and not other.lower().endswith((".md", ".json", PLAYABLE_SUFFIX))
        if is_dated or folder == imports or posixpath.dirname(other) in (folder, imports)
        if may_be_source(other) and are_of_one_meeting(path, other)
    ]


def meetings_with(vault: Vault, paths: Iterable[str]) -> list[TranscriptFile]:
    found = (meeting_with(vault, content_id(vault, path)) for path in paths)
    return list({own.path: own for own in found if own}.values())


def several_meetings(chat: str) -> str:
    return f"{chat} could be the chat of several meetings. Add it to the right one."
