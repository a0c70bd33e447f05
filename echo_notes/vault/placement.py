"""Ties a recording, its transcript and its source note together, also after a move."""

import posixpath
import re
from contextlib import suppress
from typing import Any

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.files import content_hash
from echo_notes.core.progress import report
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import read_text, update
from echo_notes.vault.finding import (
    TRANSCRIPT_SUFFIX,
    find_all_transcripts,
    frontmatter_of,
    reattach_json_files,
)
from echo_notes.vault.links import format_link, insert_below
from echo_notes.vault.privacy import PRIVATE_KEY, is_private
from echo_notes.vault.properties import Bare, read_properties, write_properties
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import ANALYSIS_BLOCK, TRANSCRIPT_BLOCK
from echo_notes.vault.transcript_writer import source_properties


def locate_transcript(recording: Recording) -> TranscriptFile:
    """Find the recording's transcript wherever it is, or else the place for a new one."""
    reattach_json_files(vault := recording.vault)
    places = [TranscriptFile(vault, path) for path in recording.transcript_paths()]
    for place in places:
        if _describes(place.properties(), recording):
            return place
    known = find_all_transcripts(vault)
    if elsewhere := [path for path, own in known.items() if own == recording.id]:
        return TranscriptFile(vault, elsewhere[0])
    if partial := _cut_off_transcript(recording, known):
        return partial
    if vault.notes.output_strategy == "custom-folder":
        folder = posixpath.dirname(places[0].path)
        unhashed = TranscriptFile(vault, f"{folder}/{recording.base}.transcript.md")
        if unhashed.path in vault.files and is_finished(unhashed, recording):
            return unhashed
    for place in places:
        is_its = place.former_recording_path() == recording.path
        if is_its and _is_whole(place):
            report(f"{place.path} is of an earlier file with that name, and is kept.")
            stem = place.path.removesuffix(TRANSCRIPT_SUFFIX)
            return TranscriptFile(vault, f"{stem}-{recording.id[:8]}{TRANSCRIPT_SUFFIX}")
        if is_its or not place.former_recording_path():
            return place
    raise EchoNotesError(
        f"Its transcript's place, {places[-1].path}, belongs to another recording. "
        "Rename the recording and try again."
    )


def is_finished(transcript: TranscriptFile, recording: Recording) -> bool:
    properties = transcript.properties()
    done = str(properties.get("status")).lower() == "done"
    return done and _describes(properties, recording) and not transcript.is_legacy()


def follow_move(transcript: TranscriptFile, recording: Recording) -> None:
    """Point the transcript's links at the recording, if their path no longer holds it."""
    vault, former = recording.vault, transcript.former_recording_path()
    if not former or former == recording.path or _holds(former, recording):
        return
    whole, timed = (
        [format_link(vault, path, transcript.path, *extra) for path in (former, recording.path)]
        for extra in ((), ("\0", "#t=\0"))
    )
    parts = re.escape(timed[0]).split("\0")
    # The second and the link's text come in either order, depending on the link style.
    slots = ("second", "text") if timed[0].startswith("[[") else ("text", "second")
    pattern = (
        rf"{parts[0]}(?P<{slots[0]}>[^\[\]|\n]+){parts[1]}(?P<{slots[1]}>[^\[\]|)\n]+){parts[2]}"
    )

    def relink(match: re.Match[str]) -> str:
        fragment = f"#t={match['second']}"
        return format_link(vault, recording.path, transcript.path, match["text"], fragment)

    def change(text: str) -> str:
        for block in TRANSCRIPT_BLOCK, ANALYSIS_BLOCK:
            if body := block.read(text):
                text = block.write(text, re.sub(pattern, relink, body).replace(whole[0], whole[1]))
        source = source_properties(recording, transcript.path)
        source["source_note"] = read_properties(text).get("source_note") or source["source_note"]
        return write_properties(text, source)

    update(transcript.file, change, create=False)


def link_from_note(transcript: TranscriptFile, recording: Recording) -> None:
    """Put one link to the transcript below the recording in its source note."""
    vault, note = recording.vault, recording.note
    _keep_private(transcript)
    if not note:
        return
    labels = LABELS[vault.notes.label_language]
    link = format_link(vault, transcript.path, note, labels["view_transcript"])
    if vault.notes.insert_style == "callout":
        link = f"> [!note] {labels['callout_title']}\n> {link}"
    update(
        vault.path(note),
        lambda text: insert_below(vault, text, note, recording.path, transcript.path, link),
        create=False,
    )


def _keep_private(transcript: TranscriptFile) -> None:
    """Write down that it is private, so that it stays so if its note is changed or deleted."""
    transcript.vault.clear_listing()
    if not is_private(read_text(transcript.file)) and transcript.is_private():
        flag = {PRIVATE_KEY: Bare("true")}
        update(transcript.file, lambda text: write_properties(text, flag), create=False)


def _cut_off_transcript(recording: Recording, known: dict[str, str]) -> TranscriptFile | None:
    """Find a transcript that was made before this file had arrived in full."""
    vault, name = recording.vault, recording.name.encode(errors="ignore")
    for path, own in known.items():
        if own and name in frontmatter_of(vault, path):
            with suppress(EchoNotesError):
                if (file := TranscriptFile(vault, path)).covers_start_of(recording.file, own):
                    return file
    return None


def _describes(properties: dict[str, Any], recording: Recording) -> bool:
    if "echo_recording_id" in properties:
        return bool(properties["echo_recording_id"] == recording.id)
    # The plugin keeps no hash. Its modification time is left out, as syncing changes that.
    stored = properties.get("source_audio_path"), properties.get("source_audio_size")
    return stored == (recording.path, str(recording.size))


def _is_whole(transcript: TranscriptFile) -> bool:
    """Say whether we finished it from an undamaged file, so that no other may replace it."""
    properties = transcript.properties()
    if "echo_recording_id" not in properties or str(properties.get("status")).lower() != "done":
        return False
    raw = transcript.raw()
    return not (raw and raw.damage)


def _holds(path: str, recording: Recording) -> bool:
    vault = recording.vault
    file = vault.path(path) if path in vault.files else vault.root / path
    return posixpath.isfile(file) and content_hash(file) == recording.sha256
