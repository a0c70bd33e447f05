"""What forgetting removes of exports in the vault: those whose content shows that they are ours."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import cast, get_args

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import fingerprint
from echo_notes.core.writer import as_typed, read_text
from echo_notes.forgetting.target import Removal, Target, deletion
from echo_notes.speech.export import EXPORTS_KEY, Format, render
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.properties import as_list
from echo_notes.vault.transcript_file import TranscriptFile

# The parts of a page that depend on the names of files.
_NAMING = re.compile(r"(?s)<(title|h1|audio)\b.*?</\1>")


def removals(target: Target) -> Iterator[Removal]:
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
        if suffix in (*get_args(Format), "md") and path not in target.recordings:
            with suppress(EchoNotesError, OSError):
                text = as_typed(read_text(vault.path(path)))
                is_ours = fingerprint(text) in noted or (
                    text.strip() and _comparable(text) in rendered(format)
                )
                if is_ours and not _is_a_source(target, path):
                    yield deletion(vault.path(path))


def _comparable(text: str) -> str:
    return _NAMING.sub("", text).strip()


def _is_a_source(target: Target, path: str) -> bool:
    """Say whether a file was itself processed, as subtitles can be, and so is a recording."""
    others = (TranscriptFile(target.vault, own) for own in find_all_transcripts(target.vault))
    return any(own.recording_path() == path for own in others)
