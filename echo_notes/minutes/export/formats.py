"""Chooses the form of an export, and writes it."""

import os
from functools import partial
from pathlib import Path
from typing import Literal, cast, get_args
from urllib.parse import quote

from echo_notes.audio.formats import is_text
from echo_notes.core.errors import UsageError
from echo_notes.core.strings import as_list
from echo_notes.core.writer import replacing, update, without_commands
from echo_notes.minutes.export.document import Part, make_document
from echo_notes.minutes.export.page import as_page, cut_clips
from echo_notes.minutes.export.text import as_markdown, as_text
from echo_notes.minutes.page import shown_minutes
from echo_notes.speech import export as transcripts
from echo_notes.speech.export import EXPORTS_KEY, export_code, is_export
from echo_notes.vault.properties import read_properties, write_properties
from echo_notes.vault.transcript_file import TranscriptFile

Format = Literal["md", "docx", "pdf", "html", "txt", "json", "srt", "vtt"]


def exported(
    file: TranscriptFile,
    format: str,
    part: str | None = None,
    template: str | None = None,
    clips: bool = False,
    target: Path | None = None,
) -> str | bytes:
    """Word and PDF are bytes. Without a `part`, the formats of a transcript give just that."""
    for given, kind, choices in (format, "format", Format), (part or "all", "part", Part):
        if given not in get_args(choices):
            raise UsageError(
                f"There is no {kind} {given!r}. Choose from {', '.join(get_args(choices))}."
            )
    if clips and format != "html":
        raise UsageError("Only a web page can carry clips. Choose the format html.")
    is_data = format in ("json", "srt", "vtt")
    if is_data and (template or part not in (None, "transcript")):
        raise UsageError(
            f"The format {format} holds only the transcript. Choose md, docx, pdf, html or txt."
        )
    if is_data or (format in ("txt", "html") and not (part or template or clips)):
        bare = cast("transcripts.Format", format)
        return transcripts.render(file.read(), bare, file.title, _audio_url(file, target))
    usual = "minutes" if template or clips or shown_minutes(file) else "transcript"
    document = make_document(file, cast("Part", part or usual), template)
    if format == "docx":
        from echo_notes.minutes.export.word import as_word

        return as_word(document)
    if format == "pdf":
        from echo_notes.minutes.export.pdf import as_pdf

        return as_pdf(document)
    if format == "html":
        return as_page(document, cut_clips(file, _audio(file), document) if clips else None)
    return without_commands((as_markdown if format == "md" else as_text)(document), f".{format}")


def save_export(file: TranscriptFile, content: str | bytes, target: Path) -> None:
    sources = (file.vault.root / path for path in (file.recording_path(), *file.companions()))
    own = file.file, file.raw_file, file.digest_file, file.analysis_file, *sources
    if target.resolve() in [path.resolve() for path in own]:
        raise UsageError(f"{target}: The export would replace its source. Choose another name.")
    encoded = content if isinstance(content, bytes) else content.encode()
    if inside := file.vault.relative(target):
        if target.suffix.lower() == ".md" and target.exists() and not is_export(file.vault, inside):
            raise UsageError(f"{target}: The export would replace a note. Choose another name.")
        update(file.file, partial(_with_export, export_code(encoded)), create=False)
    with replacing(target.resolve()) as staged:
        staged.write_bytes(encoded)


def _with_export(code: str, text: str) -> str:
    codes = dict.fromkeys([*as_list(read_properties(text).get(EXPORTS_KEY)), code])
    return write_properties(text, {EXPORTS_KEY: list(codes)})


def _audio(file: TranscriptFile) -> Path:
    if not (path := file.find_recording()) or is_text(path):
        raise UsageError(
            "This meeting has no audio to cut clips from. Add it, or leave the clips out."
        )
    return file.vault.path(path)


def _audio_url(file: TranscriptFile, page: Path | None) -> str | None:
    """A page outside the vault may be sent on, so it names no folder of this machine."""
    if not (path := file.recording_path()) or is_text(path):
        return None
    audio = file.vault.path(path)
    is_inside = page and file.vault.relative(page)
    address = os.path.relpath(audio, page.parent) if page and is_inside else audio.name
    return quote(os.fsencode(address.replace(os.sep, "/")))
