"""What forgetting removes of a live recording: its journal of confirmed speech."""

from collections.abc import Iterator

from echo_notes.forgetting.target import Removal, Target
from echo_notes.recording.capture.session import require_closed, sessions


def journals(target: Target) -> Iterator[Removal]:
    for recording in target.recordings:
        require_closed(target.vault.id, recording)
    for session in sessions():
        is_named = session.audio in target.recordings or session.transcript in target.transcripts
        if session.vault == target.vault.id and (
            is_named or session.recording_id in target.recording_ids
        ):
            yield Removal("delete", session.folder, session.remove)
