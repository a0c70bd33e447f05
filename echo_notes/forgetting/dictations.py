"""What forgetting removes of a dictation: each entry that was made from the audio."""

from collections.abc import Iterator

from echo_notes.forgetting.target import Removal, Target
from echo_notes.recording.dictation.markers import marked_entries
from echo_notes.recording.dictation.session import dictations


def traces(target: Target) -> Iterator[Removal]:
    for entry in marked_entries(target.vault, target.recording_ids):
        yield Removal("edit", target.vault.path(entry.note), entry.remove)
    for last in dictations():
        if last.vault == target.vault.id and last.result.audio in target.recordings:
            yield Removal("delete", last.folder, last.remove)
