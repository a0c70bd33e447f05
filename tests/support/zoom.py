"""A short meeting as Zoom's cloud delivers it."""

import numpy as np

from tests.support.notes import vtt
from tests.support.speech import RATE, speak, write_audio

STEM = "GMT20260610-150003_Recording"
SAID = [
    "Ana: We decided to move the launch to September this morning.",
    "Ben: I will send the new budget to the team by Friday.",
    "Ana: Thank you, and then we can talk about the Prism release next week.",
]
CHAT = (
    "00:00:12\tChen:\tI will pay the printer's invoice by Monday.\r\n"
    '00:00:14\tAna:\tReacted to "I will pay the pri..." with 👍\r\n'
)


def zoom_audio(path, **options):
    """Each line of `SAID` starts ten seconds after the one before, as in `vtt`."""
    parts = [speak(line.partition(": ")[2]) for line in SAID]
    padded = [np.pad(part, (0, 10 * RATE - len(part))) for part in parts]
    return write_audio(path, np.concatenate(padded), **options)


def zoom_folder(folder):
    folder.mkdir()
    zoom_audio(folder / f"{STEM}.m4a")
    zoom_audio(folder / f"{STEM}_1920x1080.mp4", video=True)
    (folder / f"{STEM}.transcript.vtt").write_text(vtt(*SAID))
    (folder / f"{STEM}newChat.txt").write_bytes(CHAT.encode())
    return folder
