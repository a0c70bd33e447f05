"""Finds the device behind an input's name: the microphone, or what the system plays."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from echo_notes.core.errors import EchoNotesError, UsageError
from live import loopback

SETTINGS = ("live.microphone", "live.system_audio")
SEE_DEVICES = "`echo-notes live devices` lists the inputs."
_CHOSEN_SOURCE = os.environ.get("PULSE_SOURCE") or "@DEFAULT_SOURCE@"
_VIRTUAL = re.compile(r"(?i)blackhole|loopback audio|soundflower|background music")
"""The drivers by which macOS offers its sound as an input."""


class NoSystemAudioError(UsageError):
    """This machine offers nothing that `default` could stand for."""


class Found(NamedTuple):
    name: str
    device: dict[str, Any] | None = None
    """PortAudio's. Without one, it is an output of Windows."""
    pulse_source: str | None = None
    """What to ask PulseAudio or PipeWire for."""
    output: str | None = None
    """The output of Windows, unless it is whichever is the default."""

    @property
    def is_system_audio(self) -> bool:
        return not self.device or self.name.endswith(".monitor") or bool(_VIRTUAL.match(self.name))


def list_devices() -> list[dict[str, Any]]:
    default = portaudio().default.device[0]
    return [
        {
            "name": own.name,
            "default": bool(own.device and not own.pulse_source and own.device["index"] == default),
            "system_audio": own.is_system_audio,
        }
        for own in _choices()
    ]


def name_inputs(names: list[str]) -> list[str]:
    """What each side would be recorded from. Nothing is opened."""
    return [find_input(name, side).name for side, name in enumerate(names)]


def find_input(name: str, side: int) -> Found:
    if not _devices():
        raise EchoNotesError(
            "No microphone was found. Plug one in, allow this program to use it, and try again."
        )
    if name.lower() == "default":
        return _default_system_audio() if side else _default_microphone()
    choices = {own.name: own for own in _choices()}
    matches = [choice for choice in choices if name.casefold() in choice.casefold()]
    matches = [match for match in matches if match.casefold() == name.casefold()] or matches
    if len(matches) != 1:
        found = f"fits {', '.join(matches)}" if matches else "is no input of this machine"
        raise UsageError(f"{SETTINGS[side]}: {name!r} {found}. {SEE_DEVICES}")
    return choices[matches[0]]


def _default_microphone() -> Found:
    if pulse := _pulse():
        return Found(_CHOSEN_SOURCE, pulse, _CHOSEN_SOURCE)
    devices, default = _devices(), portaudio().default.device[0]
    device = next((device for device in devices if device["index"] == default), devices[0])
    return Found(device["name"], device)


def _default_system_audio() -> Found:
    if pulse := _pulse():
        return Found("@DEFAULT_MONITOR@", pulse, "@DEFAULT_MONITOR@")
    if found := next((own for own in _choices() if own.is_system_audio), None):
        return found._replace(output=None)
    if sys.platform == "win32":
        raise NoSystemAudioError("No loudspeaker or headphone was found. Plug one in.")
    if sys.platform == "darwin":
        raise NoSystemAudioError(
            "macOS offers its sound only through a virtual device. Install BlackHole, and join it "
            "with your speakers in a Multi-Output Device in Audio MIDI Setup."
        )
    raise NoSystemAudioError(
        "Without PulseAudio or PipeWire there is no default system audio. Start one of them, or "
        f"set {SETTINGS[1]} to a loopback device."
    )


def _choices() -> list[Found]:
    outputs = loopback.outputs() if sys.platform == "win32" else []
    pulse = _pulse()
    return [
        *(Found(f"{output} (loopback)", output=output) for output in outputs),
        *(Found(device["name"], device) for device in _devices()),
        *(Found(source, pulse, source) for source in (_pulse_sources() if pulse else ())),
    ]


def _devices() -> list[dict[str, Any]]:
    devices = [device for device in portaudio().query_devices() if device["max_input_channels"]]
    if sys.platform == "win32":  # each is listed once for each of four interfaces
        return [device for device in devices if device["hostapi"] == portaudio().default.hostapi]
    return devices


def _pulse() -> dict[str, Any] | None:
    return next((device for device in _devices() if device["name"] == "pulse"), None)


def _pulse_sources() -> list[str]:
    if shutil.which("pactl"):
        with suppress(subprocess.SubprocessError):
            command = ["pactl", "list", "short", "sources"]
            listed = subprocess.run(command, capture_output=True, text=True, timeout=10).stdout
            return [line.split("\t")[1] for line in listed.splitlines() if "\t" in line]
    return []


def portaudio() -> Any:
    try:
        import sounddevice
    except Exception:
        raise EchoNotesError(
            "Recording needs the PortAudio library, which is missing or did not start. On Debian "
            "or Ubuntu, install libportaudio2 and libasound2-plugins."
        ) from None
    return sounddevice
