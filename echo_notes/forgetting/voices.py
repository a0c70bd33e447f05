"""What forgetting removes of voices: the prints and clips that were taken from the recording."""

from collections.abc import Iterator

from echo_notes.forgetting.target import Removal, Target, folder_deletions
from echo_notes.speech.speakers.places import voices_folder


def voices(target: Target) -> Iterator[Removal]:
    yield from folder_deletions(map(voices_folder, sorted(target.recording_ids)))
