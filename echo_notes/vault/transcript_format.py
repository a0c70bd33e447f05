"""The stored form of a transcript: the parts of its note, and the JSON beside it. No I/O."""

import re
from typing import Any

from echo_notes.core.stored import Stored
from echo_notes.core.strings import as_list, one_line
from echo_notes.core.transcript import Change, Transcript
from echo_notes.core.wording import LABELS
from echo_notes.vault.blocks import Block, is_edited, resealed
from echo_notes.vault.chat import CHAT_BLOCK
from echo_notes.vault.finding import EMPTIED_TYPE, TRANSCRIPT_SUFFIX, title_of
from echo_notes.vault.privacy import PRIVATE_KEY
from echo_notes.vault.properties import Bare, body_start, read_properties, write_properties
from echo_notes.vault.turns import with_ids_last

TRANSCRIPT_BLOCK = Block("echo-notes-transcript")
ANALYSIS_BLOCK = Block("echo-notes-analysis")
SPEECH_BLOCKS = Block("echo-notes-proofreading-reading"), TRANSCRIPT_BLOCK
"""The plugin's proofread text wins over the transcript that it was made from."""
FORMER_IDS = "echo_former_recording_ids"
COMPANION_IDS = "echo_companion_ids"
IMPORT_PROVIDER = "subtitles"
"""The provider of a transcript whose words were imported, from whichever kind of file."""
_OUR_PROPERTY = re.compile(
    r"type|provider|model|status|error|trace_id|title|attendees|project|(?:recorded|transcribed)_at"
    r"|(?:source|analysis)_\w+|echo_(?!notes_(?:private|disable))\w+"
)
_NOT_SPEECH = [
    ANALYSIS_BLOCK,
    CHAT_BLOCK,
    Block("echo-notes-analysis-links"),
    Block("echo-notes-transcript-technical"),
]


class RawTranscript(Stored):
    """The recogniser's output as it was written into the note, before any edit there."""

    audio_sha256: str
    text_sha256: str = ""
    """Of the platform's transcript that gave this audio its words or its speakers."""
    provider: str
    model: str
    language: str = "auto"
    trace_ids: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    damage: str | None = None
    """Why part of the recording is missing from the transcript."""
    replacements: tuple[Change, ...] = ()
    """Glossary terms that stand in `transcript`."""
    corrections: tuple[Change, ...] = ()
    """The user's words, carried over into `transcript` from an earlier one."""
    given_names: tuple[str, ...] = ()
    """The speakers' names in `transcript` that the user gave."""
    moved_turns: tuple[tuple[float, float], ...] = ()
    """The times of turns that the user gave to another speaker."""
    transcript: Transcript


def is_transcript(path: str, properties: dict[str, Any]) -> bool:
    is_named = path.lower().endswith(TRANSCRIPT_SUFFIX) and properties.get("type") != EMPTIED_TYPE
    return is_named or properties.get("type") == "audio-transcript"


def shown_title(path: str, properties: dict[str, Any]) -> str:
    title = properties.get("title")
    return (one_line(title) if isinstance(title, str) else "") or title_of(path)


def is_unfinished(properties: dict[str, Any]) -> bool:
    return str(properties.get("status", "done")).lower() != "done"


def recording_ids_in(properties: dict[str, Any]) -> list[str]:
    """List the recording's id, those that it had before, and those of its companion files."""
    keys = "echo_recording_id", FORMER_IDS, COMPANION_IDS
    return list(dict.fromkeys(own for key in keys for own in as_list(properties.get(key))))


def is_edited_transcript(text: str) -> bool:
    body = TRANSCRIPT_BLOCK.read(text)
    return body is not None and is_edited(without_sources(body))


def is_legacy(text: str) -> bool:
    ANALYSIS_BLOCK.span(text)
    properties = read_properties(text)
    return (
        not (TRANSCRIPT_BLOCK.span(text) and properties) and properties.get("type") != EMPTIED_TYPE
    )


def spoken_part(text: str) -> str:
    for block in SPEECH_BLOCKS:
        if (body := block.read(text)) is not None:
            return body
    for block in _NOT_SPEECH:
        text = block.remove(text)
    return text[body_start(text) :].replace("\r\n", "\n")


def with_quotable_turns(text: str) -> str:
    """Move turn ids to where a link to one previews its words. That does not count as an edit."""
    if not (span := TRANSCRIPT_BLOCK.span(text)):
        return text
    moved = text[: span[0]] + with_ids_last(text[slice(*span)]) + text[span[1] :]
    body = TRANSCRIPT_BLOCK.read(moved) or ""
    before, after = without_sources(TRANSCRIPT_BLOCK.read(text) or ""), without_sources(body)
    return TRANSCRIPT_BLOCK.write(moved, body.replace(after, resealed(before, after)))


def without_sources(body: str) -> str:
    """Drop a block's two link lines, which change whenever a file moves."""
    openings = tuple(
        f"{labels[name]}{link}"
        for labels in LABELS.values()
        for name, link in (("recording", "!["), ("source_note", "["))
    )
    lines = body.split("\n")
    head = [line for line in lines[:2] if not (line.startswith(openings) and line[-1] in "])")]
    return "\n".join(head + lines[2:])


def users_part(text: str) -> str:
    """Strip all that we or the plugin wrote from a transcript's note. The result may be empty."""
    properties = read_properties(text)
    if not TRANSCRIPT_BLOCK.span(text):
        return text if properties.get("type") == EMPTIED_TYPE else ""
    for block in *_NOT_SPEECH, *SPEECH_BLOCKS:
        if span := block.span(text):
            text = text[: span[0]] + text[span[1] :].lstrip("\r\n")
    text = write_properties(text, dict.fromkeys(filter(_OUR_PROPERTY.fullmatch, properties)))
    if not (text[body_start(text) :].strip() or read_properties(text).keys() - {PRIVATE_KEY}):
        return ""
    return write_properties(text, {"type": Bare(EMPTIED_TYPE)})
