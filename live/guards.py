"""What can go wrong with a recording unnoticed, as warnings that last while their cause does."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from live.recorder import Recorder

# A microphone in a quiet room still hisses. The other side of a call can be wholly silent.
_SILENT_AFTER_S = (10, 120)
_INPUTS = ("microphone", "system audio")


def warnings(recorder: Recorder, folder: Path, min_free_mb: int) -> Iterator[str]:
    lost = recorder.source.lost()
    for side, sounded_at_s in enumerate(recorder.sounded_at_s):
        if side in lost:
            yield (
                f"The {_INPUTS[side]} has vanished. Reconnect it: the recording goes on, and "
                "takes it up again by itself."
            )
        elif recorder.duration_s - sounded_at_s > _SILENT_AFTER_S[side] and not recorder.paused:
            yield f"The {_INPUTS[side]} is silent. Check that it is the right input, and not muted."
    if recorder.spool.is_refused:
        yield "The disk takes no more. The audio is held in memory: free some space now."
    else:
        with suppress(OSError):
            if shutil.disk_usage(folder).free < min_free_mb * 10**6:
                yield f"The disk has less than {min_free_mb} MB left. Free some space."
    if recorder.problem:
        yield recorder.problem
