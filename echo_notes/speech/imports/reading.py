"""Reads a subtitle, text or Word file as a transcript or a chat."""

import zipfile
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from echo_notes.audio.formats import extension_of, is_document, require_duration
from echo_notes.core.decoding import decode
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import without_controls
from echo_notes.core.transcript import Phrase
from echo_notes.core.writer import MAX_TEXT_BYTES, read_bytes
from echo_notes.speech.imports.chat import Chat, parse_chat
from echo_notes.speech.imports.dialogue import parse_dialogue, phrases_of
from echo_notes.speech.imports.subtitles import has_cues, parse_subtitles
from echo_notes.vault.folder import as_text

_INSTEAD = {
    "doc rtf odt pages wps": "Save it as .docx or .txt.",
    "pdf html htm json csv tsv xlsx xls": "Export the transcript as .vtt, .srt, .txt or .docx.",
    "ass ssa sbv ttml dfxp sub lrc smi": "Export the subtitles as .vtt or .srt.",
    "zip rar 7z gz tar": "Unpack it, and add the folder.",
    "zoom": "Let Zoom convert it with a double click, and add the folder.",
    "arf wrf": "Convert it to .mp4 in Webex.",
    "png jpg jpeg gif heic pptx ppt": "Add the meeting's audio, video or transcript.",
}
_USUAL = "Add audio, video, or a transcript as .vtt, .srt, .txt or .docx."


class UnsupportedError(EchoNotesError):
    """The file is sound, but holds no meeting in a form that we read."""


class ImportedText(NamedTuple):
    phrases: list[Phrase]
    is_timed: bool = True
    heading: str = ""


def has_unsupported_extension(name: str) -> bool:
    return any(extension_of(name) in kinds.split() for kinds in _INSTEAD)


def unsupported(name: str) -> UnsupportedError:
    advice = (own for kinds, own in _INSTEAD.items() if extension_of(name) in kinds.split())
    return UnsupportedError(f"This kind of file is unsupported. {next(advice, _USUAL)}")


def read_export(file: Path) -> ImportedText | Chat:
    status = file.stat()
    return _read(file, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


def read_imported(file: Path) -> ImportedText:
    if isinstance(found := read_export(file), Chat):
        raise EchoNotesError("This is a meeting's chat. Process its recording or its transcript.")
    return found


def parse_text(text: str) -> ImportedText:
    if has_cues(text):
        return ImportedText(parse_subtitles(text))
    if not (dialogue := parse_dialogue(text)):
        raise UnsupportedError(
            "This document is unsupported, since it is not laid out as a transcript. Export the "
            "transcript with its speakers and times, or start each turn with “Name: ”."
        )
    phrases = phrases_of(dialogue)
    require_duration(max(phrase.words[-1].end_s for phrase in phrases))
    return ImportedText(phrases, dialogue.is_timed, dialogue.heading)


@lru_cache(maxsize=8)
def _read(file: Path, *_revision: int) -> ImportedText | Chat:
    is_word = extension_of(file.name) == "docx"
    text = without_controls(_word_text(file) if is_word else decode(read_bytes(file)))
    if not is_document(file.name):
        return ImportedText(parse_subtitles(text))
    return parse_chat(as_text(file.as_posix()), text) or parse_text(text)


def _word_text(file: Path) -> str:
    import docx
    from docx.opc.exceptions import OpcError

    with file.open("rb") as opened:
        try:
            if (
                sum(part.file_size for part in zipfile.ZipFile(opened).infolist())
                > 4 * MAX_TEXT_BYTES
            ):
                raise EchoNotesError(
                    "This Word file is too large for a transcript. Save it as .txt."
                )
            body = docx.Document(opened).element.body
        except (zipfile.BadZipFile, OpcError, KeyError, ValueError, SyntaxError, EOFError):
            raise EchoNotesError(
                "This Word file is damaged, or has a password. Save it again without one."
            ) from None
    return "\n".join(paragraph.text for paragraph in body.xpath(".//w:p"))
