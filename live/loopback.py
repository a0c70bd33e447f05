"""What Windows plays, through WASAPI loopback, which sounddevice's build of PortAudio lacks."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

import numpy as np

from echo_notes.audio.decode import Samples
from echo_notes.recording.capture.webm import RATE, Resampler
from live.recorder import BLOCK_S

_FOLLOW_S, _CLOSE_LIMIT_S = 0.5, 2
_SAMPLE_BYTES = 4


def outputs() -> list[str]:
    """The loudspeakers and headphones that can be recorded, the default one first."""
    import pyaudiowpatch

    with suppress(OSError), pyaudiowpatch.PyAudio() as audio:
        return [device["name"] for device in _outputs(audio)]
    return []


class LoopbackStream:
    """Records an output at `RATE`. Without a name, it follows the default one when that changes."""

    def __init__(self, output: str | None, receive: Callable[[Samples], None]) -> None:
        self._output, self._receive = output, receive
        self._opened, self._closed = Future[bool](), Event()
        # One thread opens and closes all, as COM requires.
        self._thread = Thread(target=self._run, daemon=True)

    def start(self) -> None:
        """Return once it records, or raise `OSError`."""
        self._thread.start()
        if not self._opened.result():
            raise OSError

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_CLOSE_LIMIT_S)

    def _run(self) -> None:
        try:
            while not self._closed.is_set():
                default = _default_output()
                with self._recording():
                    if not self._opened.done():
                        self._opened.set_result(True)
                    while not self._closed.wait(_FOLLOW_S):
                        if not self._output and _default_output() != default:
                            break
        except Exception:  # an input that gives nothing is reported, and opened again
            if not self._opened.done():
                self._opened.set_result(False)

    @contextmanager
    def _recording(self) -> Iterator[None]:
        from pyaudiowpatch import PyAudio, paContinue, paFloat32

        with PyAudio() as audio:
            output = next(own for own in _outputs(audio) if self._output in (None, own["name"]))
            device = audio.get_wasapi_loopback_analogue_by_dict(output)
            rate, channels = int(device["defaultSampleRate"]), device["maxInputChannels"]
            resample = Resampler(1, rate, RATE)

            def take(data: bytes, *_: object) -> tuple[None, int]:
                # Of surround sound, speech is in the left, right and centre channels.
                front = np.frombuffer(data, np.float32).reshape(-1, channels)[:, :3]
                self._receive(resample(front.mean(axis=1, keepdims=True)))
                return None, paContinue

            def silence(_: None, frames: int, *__: object) -> tuple[bytes, int]:
                return bytes(frames * channels * _SAMPLE_BYTES), paContinue

            form = {"rate": rate, "channels": channels, "format": paFloat32}
            form["frames_per_buffer"] = int(BLOCK_S * rate)
            # Windows gives no samples while nothing plays, so silence is played.
            audio.open(
                **form, output=True, output_device_index=output["index"], stream_callback=silence
            )
            audio.open(**form, input=True, input_device_index=device["index"], stream_callback=take)
            yield


def _outputs(audio: Any) -> list[dict[str, Any]]:
    from pyaudiowpatch import paWASAPI

    wasapi = audio.get_host_api_info_by_type(paWASAPI)
    devices = audio.get_device_info_generator_by_host_api(host_api_index=wasapi["index"])
    playing = (device for device in devices if device["maxOutputChannels"])
    return sorted(playing, key=lambda device: device["index"] != wasapi["defaultOutputDevice"])


def _default_output() -> bytes:
    """Describes the first wave device, which is the default. PortAudio looks only at its start."""
    description = ctypes.create_string_buffer(84)  # WAVEOUTCAPSW
    if sys.platform == "win32":
        ctypes.windll.winmm.waveOutGetDevCapsW(ctypes.c_size_t(0), description, len(description))
    return description.raw
