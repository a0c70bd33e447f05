"""What forgetting removes of voices: the prints and clips that were taken from the recording."""

import shutil
from collections.abc import Iterator
from functools import partial

from echo_notes.forgetting.target import Removal, Target
from echo_notes.speech.speakers.places import voices_folder


def voices(target: Target) -> Iterator[Removal]:
    for folder in map(voices_folder, sorted(target.recording_ids)):
        if folder.exists():
            yield Removal("delete", folder, partial(shutil.rmtree, folder))
