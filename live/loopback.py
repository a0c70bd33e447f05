"""What Windows plays, through WASAPI loopback, which sounddevice's PortAudio lacks."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Event, Thread
from typing import Any

from echo_notes.audio.decode import Samples
from echo_notes.recording.capture.webm import RATE
from live.recorder import BLOCK_S

_BUFFER_S = 1.0
_FOLLOW_S = 1.0


def outputs() -> list[str]:
    """The loudspeakers and headphones that can be recorded, the default one first."""
    with suppress(RuntimeError):  # there is none
        default = _soundcard().default_speaker().name
        return sorted((own.name for own in _soundcard().all_speakers()), key=default.__ne__)
    return []


class LoopbackStream:
    """Records an output. Without a name, it follows the default one when headphones come or go."""

    def __init__(self, output: str | None, receive: Callable[[Samples], None]) -> None:
        self._output, self._receive, self._closed = output, receive, Event()

    def start(self) -> None:
        """Return once it records, or raise `OSError`."""
        opened: Future[bool] = Future()
        Thread(target=self._run, args=[opened], daemon=True).start()
        if not opened.result():
            raise OSError

    def close(self) -> None:
        self._closed.set()

    def _run(self, opened: Future[bool]) -> None:
        try:
            while not self._closed.is_set():
                self._record(opened)
        except Exception:  # soundcard has no errors of its own. A lost input is opened again.
            if not opened.done():
                opened.set_result(False)

    def _record(self, opened: Future[bool]) -> None:
        """Until it is closed, or the default output is another."""
        speaker = self._speaker()
        device = _soundcard().get_microphone(speaker.id, include_loopback=True)
        with device.recorder(RATE, channels=2, blocksize=int(_BUFFER_S * RATE)) as recorder:
            if not opened.done():
                opened.set_result(True)
            while not self._closed.is_set() and self._speaker().id == speaker.id:
                until = time.monotonic() + _FOLLOW_S
                while time.monotonic() < until:
                    # Windows gives nothing while nothing plays, and soundcard fills in silence.
                    self._receive(recorder.record(int(BLOCK_S * RATE)))

    def _speaker(self) -> Any:
        library = _soundcard()
        return library.get_speaker(self._output) if self._output else library.default_speaker()


def _soundcard() -> Any:
    import soundcard

    if sys.platform == "win32":
        import ctypes

        # Each thread must do this, and only after the import, which fails if it has been done.
        ctypes.windll.ole32.CoInitializeEx(None, 0)
    return soundcard
