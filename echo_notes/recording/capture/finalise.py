"""What follows the last sample, after a stop or a crash alike."""

from contextlib import suppress

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.strings import clock
from echo_notes.recording.capture.file_tracking import follow_links, follow_renames, link_both
from echo_notes.recording.capture.live_transcript import Page
from echo_notes.recording.capture.session import Session
from echo_notes.recording.capture.webm import make_seekable
from echo_notes.vault.folder import Vault
from echo_notes.vault.recording import Recording


def close_recording(session: Session, vault: Vault) -> None:
    """Make the audio seekable, and give the transcript its real id. The caller owns the session."""
    if session.recording_id:
        return
    follow_renames(session, vault)
    with about(session.audio):
        session.duration_s = make_seekable(vault.path(session.audio))
    session.recording_id = Recording.read(vault, session.audio).id
    with suppress(EchoNotesError, OSError):
        follow_links(session, vault)
    session.save()
    # The flow run writes both files again, and reports what stands in its way.
    with suppress(EchoNotesError, OSError):
        page = Page(session, vault)
        elapsed = page.labels["live_recording"].format(elapsed=clock(session.duration_s))
        page.show([elapsed + page.labels["live_finishing"]])
        link_both(session, page.recording())
