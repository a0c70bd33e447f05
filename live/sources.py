"""The sources of a recording: the machine's inputs, or a file that is played in their place."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

import numpy as np

from echo_notes.audio.decode import SAMPLE_RATE, Decoding, Samples, in_blocks, probe
from echo_notes.core.errors import EchoNotesError, about
from echo_notes.recording.capture.webm import RATE, Resampler
from live.inputs import SEE_DEVICES, SETTINGS, find_input, portaudio
from live.loopback import LoopbackStream
from live.recorder import BLOCK_S

_LOST_AFTER_S = 2.0
_MAX_SKEW = int(0.4 * RATE)
"""Two devices' clocks drift apart. The echo filter allows for this much."""


class Devices:
    """The microphone and the system audio as one stream, which goes on when either vanishes."""

    def __init__(self, names: list[str]) -> None:
        self._inputs = [_Input(name, side) for side, name in enumerate(names)]
        self._closed = Event()
        with ExitStack() as opened:
            for device in self._inputs:
                opened.callback(device.close)
                device.open()
            opened.pop_all()
        Thread(target=self._reopen_lost, daemon=True).start()

    def blocks(self) -> Iterator[Samples]:
        """Yield every sample, and silence for an input that has nothing to give."""
        while not self._closed.wait(BLOCK_S):
            lengths = [device.collect() for device in self._inputs]
            present = [n for side, n in enumerate(lengths) if side not in self.lost()]
            if not present:
                length = max(*lengths, int(BLOCK_S * RATE))
            else:
                length = max(lengths) if max(lengths) - min(present) > _MAX_SKEW else min(present)
            if length:
                yield np.column_stack([device.take(length) for device in self._inputs])
        if length := max(device.collect() for device in self._inputs):
            yield np.column_stack([device.take(length) for device in self._inputs])

    def lost(self) -> list[int]:
        since = time.monotonic() - _LOST_AFTER_S
        return [side for side, device in enumerate(self._inputs) if device.heard_at < since]

    def close(self) -> None:
        self._closed.set()

    def _reopen_lost(self) -> None:
        """Reopen lost inputs. It has its own thread, since a broken device may hang."""
        while not self._closed.wait(2 * _LOST_AFTER_S):
            lost = [self._inputs[side] for side in self.lost()]
            for device in lost:
                device.close()
            with suppress(Exception):
                if lost and not any(device.holds_portaudio for device in self._inputs):
                    # PortAudio looks for devices only when it starts.
                    portaudio()._terminate()
                    portaudio()._initialize()
            for device in lost:
                with suppress(EchoNotesError):
                    device.open()
        for device in self._inputs:
            device.close()


class _Input:
    def __init__(self, name: str, side: int) -> None:
        self._name, self._side = name, side
        self._arrived: deque[tuple[Resampler, Samples]] = deque()
        self._held = np.zeros(0, np.float32)
        self._stream: Any = None
        self.heard_at = 0.0

    def open(self) -> None:
        found = find_input(self._name, self._side)
        device, pulse_source = found.device, found.pulse_source
        rate = int(device["default_samplerate"]) if device and not pulse_source else RATE
        resample = Resampler(1, rate, RATE)

        def receive(samples: Samples, *_: object) -> None:
            self._arrived.append((resample, samples.mean(axis=1, keepdims=True)))
            self.heard_at = time.monotonic()

        try:
            # ALSA's PulseAudio device has no other way to choose its source.
            os.environ.update({"PULSE_SOURCE": pulse_source} if pulse_source else {})
            if device:
                channels = min(2, device["max_input_channels"])
                self._stream = portaudio().InputStream(
                    rate, device=device["index"], channels=channels, latency=0.2, callback=receive
                )
            else:
                self._stream = LoopbackStream(found.output, receive)
            self._stream.start()
        except (portaudio().PortAudioError, OSError):
            raise EchoNotesError(
                f"The input {self._name!r} cannot be opened. Check that it is plugged in and that "
                f"this program may use it, or change {SETTINGS[self._side]}. {SEE_DEVICES}"
            ) from None
        finally:
            os.environ.pop("PULSE_SOURCE", None)
        self.heard_at = self.heard_at or time.monotonic()

    @property
    def holds_portaudio(self) -> bool:
        return self._stream is not None and not isinstance(self._stream, LoopbackStream)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def collect(self) -> int:
        """Resample what has arrived, and return how many samples are waiting."""
        arrived = [self._arrived.popleft() for _ in range(len(self._arrived))]
        fresh = [resample(samples)[:, 0] for resample, samples in arrived]
        self._held = np.concatenate([self._held, *fresh])
        return len(self._held)

    def take(self, length: int) -> Samples:
        taken, self._held = self._held[:length], self._held[length:]
        return np.pad(taken, (0, length - len(taken)))


class Playback:
    """A file as the microphone. In a call, its right channel is the system audio."""

    def __init__(self, file: str, sides: int) -> None:
        with about(file):
            media = probe(Path(file))
        self._sides = [Decoding(media, side if sides == 2 else None) for side in range(sides)]

    def blocks(self) -> Iterator[Samples]:
        resample, due = Resampler(len(self._sides), SAMPLE_RATE, RATE), time.monotonic()
        decoded = map(np.column_stack, zip(*self._sides, strict=True))
        for block in in_blocks(decoded, int(BLOCK_S * SAMPLE_RATE)):
            due += len(block) / SAMPLE_RATE
            time.sleep(max(0, due - time.monotonic()))
            yield resample(block)

    def lost(self) -> list[int]:
        return []

    def close(self) -> None:
        pass
