"""Shows and sounds that a dictation runs: `python -m live.indicator [tones] [window]`.

It reads a line of text to show at a time, prints a line for a click, and ends with its input.
It is a process of its own, so a missing display or loudspeaker cannot touch the recording.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import compress
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING

from echo_notes.core.system import start_module

if TYPE_CHECKING:
    from echo_notes.core.settings.features import DictationSettings

_RATE = 48_000
_RISING, _FALLING = (440, 660), (660, 440)
_NOTE_S = 0.08


class Indicator:
    """Starts the indicator's process, and sends it the text to show."""

    def __init__(self, settings: "DictationSettings", on_click: Callable[[], None]) -> None:
        parts = list(compress(["tones", "window"], [settings.tones, settings.sign]))
        self._shown, self._pipe = "", None
        if parts:
            pipe = subprocess.PIPE
            child = start_module(__name__, parts, os.environ, bufsize=0, stdin=pipe, stdout=pipe)
            self._pipe = child.stdin

            def await_click() -> None:
                if child.stdout and child.stdout.readline().startswith(b"click"):
                    on_click()

            Thread(target=await_click, daemon=True).start()

    def show(self, text: str) -> None:
        """Show a text. The first one also sounds the tone for the start."""
        if self._pipe and text != self._shown:
            self._shown = text
            with suppress(OSError):
                self._pipe.write(f"{text}\n".encode())

    def close(self) -> None:
        if self._pipe:
            self._pipe.close()


def main(*parts: str) -> None:
    play: Callable[[tuple[int, int]], None] = lambda notes: None  # noqa: E731
    if "tones" in parts:
        with suppress(Exception):
            play = _player()
    lines: SimpleQueue[str] = SimpleQueue()
    if not (first := sys.stdin.buffer.readline().decode()):
        return

    def follow() -> None:
        play(_RISING)
        for line in sys.stdin.buffer:
            lines.put(line.decode())
        lines.put("")
        play(_FALLING)

    following = Thread(target=follow)
    following.start()
    if "window" in parts:
        with suppress(Exception):  # no Tk, or no display
            _show_window(first, lines)
    following.join()


def _player() -> Callable[[tuple[int, int]], None]:
    import numpy as np
    import sounddevice

    has_pulse = any(device["name"] == "pulse" for device in sounddevice.query_devices())
    times = np.arange(int(_NOTE_S * _RATE)) / _RATE
    swell = 0.2 * np.sin(np.pi * times / _NOTE_S)

    def play(notes: tuple[int, int]) -> None:
        # The silence is for outputs that drop the end of a sound when they are closed.
        sound = [swell * np.sin(2 * np.pi * hertz * times) for hertz in (*notes, 0, 0, 0)]
        with suppress(sounddevice.PortAudioError):
            device = "pulse" if has_pulse else None
            sounddevice.play(np.concatenate(sound), _RATE, device=device, blocking=True)

    return play


def _show_window(first: str, lines: SimpleQueue[str]) -> None:
    import tkinter

    window = tkinter.Tk(className="echo-notes-dictation")
    window.overrideredirect(True)  # no frame, and it never takes the keyboard
    window.attributes("-topmost", True)
    label = tkinter.Label(window, fg="white", bg="#b3261e", font=("", 14), padx=16, pady=6)
    label.pack()
    label.bind("<Button-1>", lambda _: print("click", flush=True))

    def refresh(line: str | None = None) -> None:
        while not lines.empty():
            line = lines.get()
        if line == "":
            window.destroy()
            return
        if line:
            label.configure(text=f"● {line.strip()}")
            window.geometry(f"+{(window.winfo_screenwidth() - label.winfo_reqwidth()) // 2}+40")
        window.after(50, refresh)

    refresh(first)
    window.mainloop()


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # PortAudio's exit hook can hang
