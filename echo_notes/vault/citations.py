"""The link that cites a moment of speech, on whichever page."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import clock, earliest_rounded_to
from echo_notes.core.transcript import Utterance
from echo_notes.core.writer import read_text
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link, second_link
from echo_notes.vault.turns import block_ids


class Moment(NamedTuple):
    transcript: str | None
    turn: str | None
    recording: str | None
    start_s: float


def moment_link(vault: Vault, note: str, moment: Moment) -> str:
    """Link to the turn, which Obsidian previews, or to the audio if the turn has no id."""
    transcript, turn, recording, start_s = moment
    time = clock(start_s)
    if not (transcript and turn and _has_block(vault, transcript, turn)):
        return second_link(vault, recording, note, start_s) if recording else time
    if transcript != note:
        return format_link(vault, transcript, note, time, f"#^{turn}")
    return f"[{time}](#^{turn})" if vault.uses_markdown_links else f"[[#^{turn}|{time}]]"


def cited_start(turn: Utterance | None, shown: float) -> float:
    """The second that a citation shows, or the start of the word that was rounded up to it."""
    starts = (word.start_s for word in turn.words) if turn else ()
    return next((own for own in starts if earliest_rounded_to(shown) <= own < shown), shown)


def _has_block(vault: Vault, transcript: str, turn: str) -> bool:
    with suppress(EchoNotesError, OSError):
        status = (file := vault.path(transcript)).stat()
        return turn in _blocks(file, (status.st_mtime_ns, status.st_size))
    return False


@lru_cache(maxsize=64)
def _blocks(file: Path, revision: tuple[int, int]) -> frozenset[str]:
    return block_ids(read_text(file))
