"""Finds a live recording's audio, transcript and note after the user renames or moves them."""

from contextlib import suppress

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.files import content_hash
from echo_notes.core.writer import is_revision, read_text, update
from echo_notes.recording.capture.session import Session
from echo_notes.vault.blocks import appended
from echo_notes.vault.finding import ID_LENGTH, find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, format_link, leads_to
from echo_notes.vault.placement import link_from_note
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import TRANSCRIPT_BLOCK


def follow_renames(session: Session, vault: Vault) -> None:
    """Update the session's paths. A deleted transcript keeps its place, and is written again."""
    known = session.audio, session.transcript, session.note
    if all(vault.path(path).exists() for path in known if path):
        return
    vault.clear_listing()
    if not vault.path(session.audio).exists():
        moved = (path for path in vault.files if _is_audio(session, vault, path))
        session.audio = next(moved, session.audio)
    if not vault.path(session.transcript).exists():
        ids = {session.placeholder[:ID_LENGTH], session.recording_id} - {""}
        moved = (path for path, own in find_all_transcripts(vault).items() if own in ids)
        session.transcript = next(moved, session.transcript)
    if session.note and not vault.path(session.note).exists():
        session.note = _linking_note(session, vault)


def link_both(session: Session, recording: Recording) -> None:
    """Add the audio and the transcript to the end of the note, unless a note has them."""
    vault = recording.vault
    if not (note := session.note):
        return

    def append(text: str) -> str:
        if _links_to_audio(session, vault, note, text):
            return text
        return appended(text, f"!{format_link(vault, session.audio, note)}\n")

    vault.clear_listing()
    update(vault.path(note), append)
    link_from_note(TranscriptFile(vault, session.transcript), recording)


def follow_links(session: Session, vault: Vault) -> None:
    """Change the session's note if the user has moved the links to another one."""
    if note := session.note:
        vault.clear_listing()
        if not _links_to_audio(session, vault, note, read_text(vault.path(note))):
            session.note = _linking_note(session, vault) or note


def _is_audio(session: Session, vault: Vault, path: str) -> bool:
    file = vault.path(path)
    if not (path.endswith(".webm") and file.is_file()):
        return False
    if session.recording_id:
        return content_hash(file).startswith(session.recording_id)
    return file.stat().st_ino == session.inode


def _linking_note(session: Session, vault: Vault) -> str | None:
    for path in (path for path in vault.files if path.lower().endswith(".md")):
        with suppress(EchoNotesError, OSError):
            text = "" if is_revision(path) else read_text(vault.path(path))
            is_candidate = ".webm" in text and TRANSCRIPT_BLOCK.marker("start") not in text
            if is_candidate and _links_to_audio(session, vault, path, text):
                return path
    return None


def _links_to_audio(session: Session, vault: Vault, note: str, text: str) -> bool:
    return any(leads_to(vault, link, note, session.audio) for link in find_links(text))
